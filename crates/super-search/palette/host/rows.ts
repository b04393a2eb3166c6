// Finds a message's row in the host's chat, which holds only the latest pages of a conversation at first.

import { pause } from '../tasks.ts'
import type { Session } from './types.ts'

/** A message. A host renumbers an older log as it reads it, so `seq` is only a hint of how far back it lies. */
export interface Place {
  seq: number
  /** What a person wrote is known by its id. */
  messageId?: string
  /** What the model said or did is known by its turn and step. */
  turn?: number
  step?: number
  /** True for a file, a command or an error. */
  inToolCall: boolean
  /** The matched words, as the message spells them. */
  words: string[]
}

/** The host draws a page a moment after it has loaded it. */
const DRAWING_MS = 50
/** How many rounds in a row may bring no new rows. */
const MAX_STALLS = 20

/** Pages back until the chat shows the message. */
export async function loadRow(session: Session, place: Place, signal: AbortSignal): Promise<Element | undefined> {
  let rowCount = 0
  for (let stalls = 0; stalls < MAX_STALLS; ) {
    showChatTab()
    const row = findRow(place)
    if (row) return row

    await session.loadThrough?.(place.seq)
    await pause(DRAWING_MS, signal)
    if (!findRow(place) && session.getSnapshot().hasMore) await session.loadOlder?.()

    const rowsNow = document.querySelectorAll('[data-chat-anchor-key]').length
    stalls = rowsNow > rowCount ? 0 : stalls + 1
    rowCount = rowsNow
  }
  return undefined
}

/** A conversation opens on the tab that it was left on. No service changes that, and the chat's tab is the first. */
function showChatTab(): void {
  const first = document.querySelector<HTMLElement>(':is([data-conversation-tabs], header) [role=tab]')
  if (first?.ariaSelected === 'false') first.click()
}

function findRow({ messageId, turn, step, inToolCall, words }: Place): Element | undefined {
  const own = turn === undefined ? `13:input-message${messageId}` : `14:assistant-step${turn}:${step}`
  const row = document.querySelector(`[data-chat-anchor-key="${CSS.escape(own)}"]:not(:empty)`)
  if (!inToolCall) return row ?? undefined
  // A tool call's row is somewhere in that turn.
  const inTurn = [...document.querySelectorAll(`[data-chat-node-key][data-chat-turn="${turn}"]:not(:empty)`)]
  const calls = inTurn.filter(candidate => candidate.getAttribute('data-chat-flow-kind')?.includes('tool'))
  return calls.find(call => words.some(word => call.textContent?.includes(word))) ?? calls[0] ?? row ?? undefined
}
