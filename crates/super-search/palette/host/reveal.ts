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
const SETTLE_MS = 50
const SETTLE_ROUNDS = 10
const MAX_MARKS = 500

/** Returns what stops it and removes the marks. The user's next key or click does so too. */
export function reveal(key: string, words: string[]): () => void {
  const abort = startTask(
    signal => scrollToRow(key, words, signal),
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

async function scrollToRow(key: string, words: string[], signal: AbortSignal): Promise<void> {
  // While a conversation is still being laid out, the host pulls the view back to its end.
  for (let round = 0; round < SETTLE_ROUNDS; round++) {
    const row = document.querySelector(`[data-chat-anchor-key="${CSS.escape(key)}"]`)
    if (row) show(row, words)
    await pause(SETTLE_MS, signal)
  }
}

/** Pages back until the host holds the message, and returns the key of its row. */
export async function loadRow(session: Session, seq: number, signal: AbortSignal): Promise<string | undefined> {
  for (let oldest = Number.POSITIVE_INFINITY; ; ) {
    const { chat, hasMore } = session.getSnapshot()
    if (!chat) return undefined
    const seqs = chat.order.map(key => chat.nodes.get(key)?.anchorSeq)
    if (seqs.includes(seq)) return chat.order[seqs.indexOf(seq)]
    const first = seqs[0] ?? oldest
    if (!hasMore || first < seq || first >= oldest) return undefined
    oldest = first
    await session.loadOlder?.()
    await pause(0, signal)
  }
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
