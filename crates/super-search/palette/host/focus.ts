// Who has the keyboard, before and after the palette.

import { type Caret, caretIn, focusAt } from './caret.ts'
import { composerBox, typeInDraft } from './composer.ts'
import type { HostContext } from './types.ts'

const SETTLING_MS = 2000
const SECOND_ENTER_MS = 2000
/** Leaving a hit that is opening goes back to the last conversation, whose draft the host has yet to fill in. */
const GOING_BACK_MS = 100

/** The host's dialogs and menus trap the focus, and would take it from ours. */
export function isHostDialogOpen(): boolean {
  return document.querySelector('[role=dialog][aria-modal=true], [role=menu]') !== null
}

/** `done` after a hit was opened or quoted, and else `left`. */
export type Ending = 'done' | 'left'

/**
 * Returns what gives the keyboard back: to the text box that had it if the palette is left, and else to the draft,
 * together with what was typed ahead.
 */
export function rememberFocus(ctx: HostContext): (ending: Ending, typedAhead: string) => void {
  const active = document.activeElement instanceof HTMLElement ? document.activeElement : undefined
  const composer = composerBox()
  const otherBox = active !== composer && active?.matches(':read-write') ? active : undefined
  const box = otherBox ?? composer
  const caret = box && caretIn(box)
  return (ending, typedAhead) => {
    if (ending === 'left' && otherBox?.isConnected) return focusAt(otherBox, caret)
    if (ending === 'done') holdBackEnter()
    if (!composerBox()) active?.focus()
    const stopSettling = focusComposer(caret)
    if (!typedAhead) return
    const type = (): void => {
      stopSettling()
      typeInDraft(ctx, typedAhead)
    }
    if (ending === 'done') type()
    else setTimeout(type, GOING_BACK_MS)
  }
}

/** After a change of conversation the host draws the box, and fills in its draft, a moment later. Returns what stops it. */
function focusComposer(caret: Caret | undefined): () => void {
  let last: { box: HTMLElement; text: string | null } | undefined
  const settle = (): void => {
    const box = composerBox()
    if (!box || (box === last?.box && box.textContent === last.text && box === document.activeElement)) return
    last = { box, text: box.textContent }
    focusAt(box, caret)
  }
  settle()
  const watcher = new MutationObserver(settle)
  watcher.observe(document.body, { childList: true, subtree: true, attributeFilter: ['contenteditable'] })
  untilUserActs(SETTLING_MS).addEventListener('abort', () => watcher.disconnect())
  return () => watcher.disconnect()
}

/** An Enter that comes on the heels of the palette's own would send a half-typed draft. */
function holdBackEnter(): void {
  const signal = untilUserActs(SECOND_ENTER_MS)
  const swallow = (event: KeyboardEvent): void => {
    if (event.key !== 'Enter') return
    event.preventDefault()
    event.stopImmediatePropagation()
    if (event.repeat) holdBackEnter()
  }
  window.addEventListener('keydown', swallow, { capture: true, signal })
}

/** Aborted after that time, or as soon as the user types or points. */
function untilUserActs(ms: number): AbortSignal {
  const acted = new AbortController()
  const signal = AbortSignal.any([acted.signal, AbortSignal.timeout(ms)])
  const options = { capture: true, signal }
  window.addEventListener('keydown', ({ key }) => key === 'Enter' || key === 'Alt' || acted.abort(), options)
  for (const type of ['pointerdown', 'beforeinput']) window.addEventListener(type, () => acted.abort(), options)
  return signal
}
