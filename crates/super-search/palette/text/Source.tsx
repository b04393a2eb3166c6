import { Fragment, type ReactNode } from 'react'
import type { Span } from '../search/routes.ts'
import { Marked } from './Marked.tsx'
import { lineStarts } from './parser.ts'

/** Attributes that say which stretch of the message an element shows, for quoting a selection. */
export interface Place {
  'data-from': number
  'data-to': number
}

/**
 * The engine gives matches as places in the source, and the parser gives text without places. So each piece of text is
 * looked up in the source, in order, to learn which matches lie in it.
 */
export class Source {
  readonly #text: string
  readonly #spans: Span[]
  readonly #from: number
  #lineStarts: number[] | undefined
  #at = 0

  /** `from` is where `text` starts in the message that the spans refer to. */
  constructor(text: string, spans: Span[], from = 0) {
    this.#text = text
    this.#from = from
    this.#spans = spans
      .map(([start, end]): Span => [start - from, end - from])
      .filter(([start, end]) => end > 0 && start < text.length)
  }

  /** For a block's first line and the one after its last. */
  placeOf(lines: [number, number] | null): Place | undefined {
    if (!lines) return undefined
    this.#lineStarts ??= lineStarts(this.#text)
    const startOf = (line: number): number => this.#from + (this.#lineStarts?.[line] ?? this.#text.length)
    return { 'data-from': startOf(lines[0]), 'data-to': startOf(lines[1]) }
  }

  /** Moves past the next occurrence of `piece`, and returns its place. */
  pass(piece: string): Span | undefined {
    const start = this.#text.indexOf(piece, this.#at)
    if (start < 0) return undefined
    this.#at = start + piece.length
    return [start, this.#at]
  }

  /** Whether the source goes on with this, apart from the marks that close a link's label. */
  continuesWithAddress(address: string): boolean {
    const ahead = this.#text.slice(this.#at, this.#at + address.length + 12)
    return ahead.replace(/^[*_~` ]*\]\(<?/, '').startsWith(address)
  }

  hasMatchIn([from, to]: Span): boolean {
    return this.#spans.some(([start, end]) => start < to && end > from)
  }

  drawPlace(place: Span): ReactNode {
    return <Marked text={this.#text} spans={this.#spans} part={place} />
  }

  /** The next piece of text, with its matches marked. */
  draw(piece: string): ReactNode {
    if (this.#spans.length === 0) return piece
    const place = this.pass(piece)
    return place ? this.drawPlace(place) : piece
  }

  /** For text whose lines may be indented or quoted in the source. */
  drawLines(text: string): ReactNode {
    if (this.#spans.length === 0) return text
    return text.split('\n').map((line, index) => (
      <Fragment key={index}>
        {index > 0 && '\n'}
        {this.draw(line)}
      </Fragment>
    ))
  }
}
