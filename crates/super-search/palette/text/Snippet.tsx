// A row's few words of an answer, without Markdown's marks.

import { Fragment, type ReactNode } from 'react'
import type { Span } from '../search/routes.ts'
import { Marked } from './Marked.tsx'
import { parseInline } from './parser.ts'
import { Source } from './Source.tsx'

/** A snippet starts anywhere, so it is not parsed into blocks. These are the marks of those, in any line. */
const BLOCK_MARKS = new RegExp(
  [
    /`{3,}[\w+-]*/, // a fence
    /^ *(?:#{1,6}|[-*>]) /, // a heading, a bullet or a quotation
    /[|:-]*--[|:-]*\|[|:-]*|^-{3,}$/, // a table's rule, or a line
    /(?<=^|[\s…])\|(?=$|[\s…])/, // a table's bar
  ]
    .map(mark => mark.source)
    .join('|'),
  'gm',
)
/** Marks whose other half was cut off. */
const HALF_MARKS = /`+|(?<=\S)\*\*|\*\*(?=\S)/

export function Snippet({ text, spans = [] }: { text: string; spans?: Span[] }): ReactNode {
  const isMatched = (from: number, to: number): boolean => spans.some(([start, end]) => start < to && end > from)
  // Spaces keep every match in its place.
  const blank = (mark: string, at: number): string => (isMatched(at, at + mark.length) ? mark : ' '.repeat(mark.length))
  const blanked = text.replace(BLOCK_MARKS, blank).replace(/\s/g, ' ')

  const source = new Source(blanked, spans)
  const places = parseInline(blanked)
    .flatMap(({ type, content }) => (type === 'text' ? content.split(HALF_MARKS) : [content]))
    .filter(piece => piece !== '')
    .map(piece => source.pass(piece))
    .filter(place => place !== undefined)
  // If the only match is inside a link's address, dropping the marks would hide why the row is there.
  const hidesEveryMatch = spans.length > 0 && !places.some(([from, to]) => isMatched(from, to))
  if (hidesEveryMatch) return <Marked text={text} spans={spans} />
  return places.map(place => <Fragment key={place[0]}>{source.drawPlace(place)}</Fragment>)
}
