import type { ReactNode } from 'react'
import type { Span } from '../search/routes.ts'

interface Props {
  text: string
  spans?: Span[]
  /** The part of the text to show; all of it by default. */
  part?: Span
}

/** Conversation text with its matches marked. It only ever becomes text nodes. */
export function Marked({ text, spans = [], part: [from, to] = [0, text.length] }: Props): ReactNode {
  const nodes: ReactNode[] = []
  let at = from
  for (const span of spans) {
    const start = Math.max(span[0], at)
    const end = Math.min(span[1], to)
    if (start >= end) continue
    nodes.push(text.slice(at, start), <mark key={start}>{text.slice(start, end)}</mark>)
    at = end
  }
  return [...nodes, text.slice(at, to)]
}
