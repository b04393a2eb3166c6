// The box in which the user writes to the conversation that is open.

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
  const next = composer.draftSnapshot ? { ...composer.draftSnapshot, text } : text
  // The host merges a new draft into the last step to undo. An insertion begins a step, so the typing stays out of it.
  const caret = composer.actions?.captureInsertion?.()
  if (caret) composer.actions?.insertText?.(' ', { ...caret, start: caret.end })
  composer.setDraft(next)
  return true
}

/** Puts the text where the draft's caret is, or on an older host at its end. */
export function typeInDraft(ctx: HostContext, text: string): void {
  const composer = currentComposer(ctx)
  const caret = composer?.actions?.captureInsertion?.()
  if (caret) composer?.actions?.insertText?.(text, caret)
  else composer?.setDraft(composer.state.getSnapshot().draft + text)
}

/** A conversation stays current behind the host's other pages, and a subagent's cannot be written to. */
export function composerBox(): HTMLElement | undefined {
  const box = document.querySelector<HTMLElement>(COMPOSER)
  return box?.checkVisibility() ? box : undefined
}

function currentComposer(ctx: HostContext): Composer | undefined {
  const sessionId = currentSessionId(ctx)
  if (!sessionId || !composerBox()) return undefined
  const scope = ctx.get('sessions')?.scope?.(sessionId)
  return scope && ctx.get('conversation')?.input?.for(scope)
}
