// Cuts a message into parts that can each be drawn alone, so that a long one need not be drawn at once.

import type { Env } from 'markdown-it'
import { codeOf, lineStarts, parseBlocks } from './parser.ts'

/** A stretch of the message, in UTF-16 units. */
export type Part = { from: number; to: number } & (
  | { kind: 'plain' }
  | { kind: 'markdown'; definitions: Env }
  /** The first part of a very long code block has all of its `code`, to copy. */
  | { kind: 'code'; code?: string }
)

const SHORTEST_PART = 400
const LONGEST_PLAIN_PART = 2000
/** One list, table or paragraph longer than this is shown as written. Drawing it would hold up typing. */
const LONGEST_BLOCK = 20_000

export function plainParts(text: string, from = 0, to = text.length): Part[] {
  const parts: Part[] = []
  while (from < to) {
    const end = Math.min(to, endOfPlainPart(text, from))
    parts.push({ kind: 'plain', from, to: end })
    from = end
  }
  return parts
}

/** At the end of a line if there is one, else after a space, and never inside a character. */
function endOfPlainPart(text: string, from: number): number {
  const longest = text.slice(from, from + LONGEST_PLAIN_PART)
  if (longest.length < LONGEST_PLAIN_PART && !longest.includes('\n', SHORTEST_PART)) return text.length
  const length = longest.indexOf('\n', SHORTEST_PART) + 1 || longest.lastIndexOf(' ') + 1
  return from + (length || longest.replace(/[\ud800-\udbff]$/, '').length)
}

export function markdownParts(text: string): Part[] {
  const definitions: Env = {}
  const starts = lineStarts(text)
  const startOf = (line = 0): number => starts[line] ?? text.length
  const parts: Part[] = []
  for (const block of parseBlocks(text, definitions)) {
    const from = startOf(block.map?.[0])
    const to = startOf(block.map?.[1])
    const last = parts.at(-1)
    if (to - from > LONGEST_BLOCK) {
      parts.push(...partsOfLongBlock(text, from, to, block.tag === 'code' ? codeOf(block) : undefined))
    } else if (last?.kind === 'markdown' && last.to - last.from < SHORTEST_PART) {
      last.to = to
    } else {
      parts.push({ kind: 'markdown', from, to, definitions })
    }
  }
  return parts
}

function partsOfLongBlock(text: string, from: number, to: number, code: string | undefined): Part[] {
  const parts = plainParts(text, from, to)
  if (code === undefined) return parts
  return parts.map((part, index) => ({ ...part, kind: 'code', code: index === 0 ? code : undefined }))
}
