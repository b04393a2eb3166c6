// Scrolls the host's chat to one message and marks the words that matched.

import { pause, startTask } from '../tasks.ts'
import type { Session } from './types.ts'

export interface Place {
  seq: number
  /** The matched words, as the message spells them. */
  words: string[]
}

/** Styled by `::highlight()`, which paints over the host's text without touching its DOM. */
const HIGHLIGHT = 'super-search'
const ROUND_MS = 50
const SETTLE_ROUNDS = 10
const WATCH_ROUNDS = 200
const MAX_STALLS = 5
const MAX_MARKS = 500

/** Returns what stops it and removes the marks. The user's next key or click does so too. */
export function reveal(session: Session, place: Place): () => void {
  const abort = startTask(
    signal => holdInView(session, place, signal),
    reason => console.warn(`dsh-super-search: cannot scroll to the message: ${reason}`),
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
async function holdInView(session: Session, { seq, words }: Place, signal: AbortSignal): Promise<void> {
  let shown: Element | null = null
  for (let round = 0, settledAt = 0; round < WATCH_ROUNDS; round++) {
    const key = await loadRow(session, seq, signal)
    if (key === undefined) return
    const row = document.querySelector(`[data-chat-anchor-key="${CSS.escape(key)}"]`)
    if (row !== shown) settledAt = round + SETTLE_ROUNDS
    if (row && round < settledAt) show(row, words)
    shown = row
    await pause(ROUND_MS, signal)
  }
}

/** Pages back until the host holds the message, and returns the key of its row. */
export async function loadRow(session: Session, seq: number, signal: AbortSignal): Promise<string | undefined> {
  for (let stalls = 0, previous = Number.POSITIVE_INFINITY; stalls < MAX_STALLS; ) {
    const { chat, hasMore } = session.getSnapshot()
    if (!chat) break
    const seqs = chat.order.map(key => chat.nodes.get(key)?.anchorSeq)
    if (seqs.includes(seq)) return chat.order[seqs.indexOf(seq)]
    const first = seqs[0] ?? previous
    if (!hasMore || first < seq) break
    stalls = first < previous ? 0 : stalls + 1
    previous = first
    await session.loadOlder?.()
    await pause(stalls * ROUND_MS, signal)
  }
  return undefined
}

function show(row: Element, words: string[]): void {
  const ranges = findWords(row, words)
  CSS.highlights?.set(HIGHLIGHT, new Highlight(...ranges))
  const first = ranges.find(range => range.getBoundingClientRect().height > 0)
  const scroller = row.closest('[data-conversation-scroll]')
  if (!scroller) return
  const offset = (first ?? row).getBoundingClientRect().top - scroller.getBoundingClientRect().top
  scroller.scrollTop += offset - scroller.clientHeight / 3
}

function findWords(row: Element, words: string[]): Range[] {
  const ranges: Range[] = []
  const walker = document.createTreeWalker(row, NodeFilter.SHOW_TEXT)
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    const text = node.textContent ?? ''
    for (const word of words) {
      let at = text.indexOf(word)
      for (; at >= 0 && ranges.length < MAX_MARKS; at = text.indexOf(word, at + word.length)) {
        const range = new Range()
        range.setStart(node, at)
        range.setEnd(node, at + word.length)
        ranges.push(range)
      }
    }
  }
  return ranges
}
