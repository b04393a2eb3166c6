// Scrolls the host's chat to one message and marks the words that matched.

import { pause, startTask } from '../tasks.ts'
import { loadRow, type Place } from './rows.ts'
import type { Session } from './types.ts'

/** Styled by `::highlight()`, which paints over the host's text without touching its DOM. */
const HIGHLIGHT = 'super-search'
const ROUND_MS = 50
/** Long enough for a folded turn to open. */
const SETTLE_ROUNDS = 16
const WATCH_ROUNDS = 200
const MAX_MARKS_OF_A_WORD = 200

/** Returns what stops it and removes the marks. The user's next key or click does so too. */
export function reveal(session: Session, place: Place): () => void {
  const abort = startTask(
    signal => holdInView(session, place, signal),
    error => console.warn('dsh-super-search: cannot scroll to the message.', error),
  )
  const listening = new AbortController()
  const stop = (): void => {
    abort()
    listening.abort()
    CSS.highlights?.delete(HIGHLIGHT)
  }
  const options = { capture: true, passive: true, signal: listening.signal }
  window.addEventListener('wheel', abort, options)
  window.addEventListener('pointerdown', stop, options)
  window.addEventListener('keydown', event => event.repeat || stop(), options)
  return stop
}

/**
 * While a conversation is being laid out, the host pulls the view back to its end. And when it has woken a stored
 * conversation's agent, which can be seconds later, it drops all but the last page.
 */
async function holdInView(session: Session, place: Place, signal: AbortSignal): Promise<void> {
  let shown: Element | undefined
  let settledAt = 0
  for (let round = 0; round < WATCH_ROUNDS; round++) {
    const row = await loadRow(session, place, signal)
    if (!row) return
    if (row !== shown) settledAt = round + SETTLE_ROUNDS
    if (round < settledAt) show(row, place.words)
    // The host colours code when it gets to it, and the marks go with the nodes that it replaces.
    else if ([...(CSS.highlights?.get(HIGHLIGHT) ?? [])].some(range => range.collapsed)) mark(row, place.words)
    shown = row
    await pause(ROUND_MS, signal)
  }
}

function mark(row: Element, words: string[]): Range[][] {
  const rangesOfWords = findWords(row, words)
  CSS.highlights?.set(HIGHLIGHT, new Highlight(...rangesOfWords.flat()))
  return rangesOfWords
}

function show(row: Element, words: string[]): void {
  unfold(row)
  const rangesOfWords = mark(row, words)

  // A common word is all over a long answer. The rarest one says where the match is.
  const rarestFirst = rangesOfWords.toSorted((a, b) => a.length - b.length).flat()
  const target = rarestFirst.find(range => range.getBoundingClientRect().height > 0) ?? row
  const scroller = row.closest('[data-conversation-scroll]')
  if (!scroller) return
  // A turn's steps, a table and a code block each scroll in a box of their own.
  const inner = target instanceof Range ? target.startContainer : target
  for (let box = inner.parentElement; box && scroller.contains(box); box = box.parentElement) {
    if (!/auto|scroll/.test(getComputedStyle(box).overflowY)) continue
    const { top, left, right } = target.getBoundingClientRect()
    const frame = box.getBoundingClientRect()
    box.scrollTop += top - frame.top - box.clientHeight / 3
    if (right > frame.right) box.scrollLeft += left - frame.left - box.clientWidth / 3
  }
}

/** The host opens a folded turn on the event that the browser's own find sends, and stops following the end. */
function unfold(row: Element): void {
  for (let part: Element | null = row; part; part = part.parentElement) {
    if (part === row || part.hasAttribute('hidden')) part.dispatchEvent(new Event('beforematch'))
  }
}

/** In the row's whole text, since colouring cuts a name such as `os.path.join` into several nodes. */
function findWords(row: Element, words: string[]): Range[][] {
  const nodes: { node: Node; start: number }[] = []
  let text = ''
  const walker = document.createTreeWalker(row, NodeFilter.SHOW_TEXT)
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    nodes.push({ node, start: text.length })
    text += node.textContent
  }
  const rangeOf = (from: number, to: number): Range => {
    const range = new Range()
    const first = nodes.findLast(({ start }) => start <= from)
    const last = nodes.findLast(({ start }) => start < to)
    if (first) range.setStart(first.node, from - first.start)
    if (last) range.setEnd(last.node, to - last.start)
    return range
  }
  return words.map(word => {
    const ranges: Range[] = []
    let at = text.indexOf(word)
    while (at >= 0 && ranges.length < MAX_MARKS_OF_A_WORD) {
      ranges.push(rangeOf(at, at + word.length))
      at = text.indexOf(word, at + word.length)
    }
    return ranges
  })
}
