// The box in which the user writes to the conversation that is open.

import { refocus } from './focus.ts'
import { currentSessionId } from './navigation.ts'
import type { Composer, HostContext } from './types.ts'

const COMPOSER = '[data-composer-card] :is(textarea, [data-composer-input])'
/** In these phases the draft is on its way to the model. */
const SENDING = ['adjudicating', 'submitting']

/** Adds a paragraph to the end of the draft. False if there is no composer that can take it. */
export function addToDraft(ctx: HostContext, addition: string): boolean {
  const composer = currentComposer(ctx)
  if (!composer) return false
  const { draft, phase } = composer.state.getSnapshot()
  if (SENDING.includes(phase)) return false
  const text = draft ? `${draft}\n\n${addition}` : addition
  composer.setDraft(composer.draftSnapshot ? { ...composer.draftSnapshot, text } : text)
  return true
}

/** The host does this when it switches conversations, but in vain while a modal dialog is up. */
export function focusComposer(ctx: HostContext): void {
  const box = document.querySelector<HTMLElement>(COMPOSER)
  if (box) refocus(box)
  // Where the composer is a rich editor, only this puts the caret back.
  currentComposer(ctx)?.focus?.()
}

function currentComposer(ctx: HostContext): Composer | undefined {
  const sessionId = currentSessionId(ctx)
  // A conversation stays current behind the host's other pages, and a subagent's cannot be written to.
  if (!sessionId || !document.querySelector(COMPOSER)?.checkVisibility()) return undefined
  const scope = ctx.get('sessions')?.scope?.(sessionId)
  return scope && ctx.get('conversation')?.input?.for(scope)
}
