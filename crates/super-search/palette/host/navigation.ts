// Opens a conversation in the host, and finds out whether that worked.

import { pause, reasonOf } from '../tasks.ts'
import { reveal } from './reveal.ts'
import { loadRow, type Place } from './rows.ts'
import type { HostContext, Session } from './types.ts'

/** Why the host does not show what was asked for. */
export type Refusal =
  { kind: 'archived' | 'archivedForGood' | 'unsupported' | 'noRow' | 'slow' } | { kind: 'failed'; reason: string }

export interface Destination {
  sessionId: string
  archived: boolean
  /** The user has agreed to take the conversation out of the archive. */
  unarchive: boolean
  /** Absent for a whole conversation, which opens where the host likes. */
  place?: Place
}

/**
 * Resolves to nothing once the host shows the destination. After a refusal, an error of the host's or an abort, the user
 * is back in the conversation that was open.
 */
export type Navigate = (destination: Destination, signal: AbortSignal) => Promise<Refusal | undefined>

const PATIENCE_MS = 30_000
const POLL_MS = 15

export function currentSessionId(ctx: HostContext): string | undefined {
  return ctx.get('uiWorkspace')?.mainReference?.sessionId ?? ctx.get('sessions')?.list?.getSnapshot().current
}

export function createNavigation(ctx: HostContext): Navigate {
  let stopRevealing = (): void => {}
  ctx.effect(() => () => stopRevealing())

  return async ({ sessionId, archived, unarchive, place }, signal) => {
    const sessions = ctx.get('sessions')
    const workspace = ctx.get('uiWorkspace')
    const select = workspace?.openSession?.bind(workspace) ?? sessions?.open?.bind(sessions)
    if (!select) return { kind: 'unsupported' }

    // The host would accept an archived conversation, then swap it for a blank one.
    if (archived) {
      if (!workspace?.unarchiveSession) return { kind: 'archivedForGood' }
      if (!unarchive) return { kind: 'archived' }
      await workspace.unarchiveSession(sessionId)
    }
    const listed = sessions?.list?.getSnapshot()
    // Another process may have written the conversation since the page read its list.
    if (listed && !Object.hasOwn(listed.byId, sessionId)) await sessions?.refresh?.()
    signal.throwIfAborted()

    const previous = currentSessionId(ctx)
    const goBack = (): void => {
      if (previous === sessionId || currentSessionId(ctx) !== sessionId) return
      if (previous) select(previous)
      else showNoConversation(ctx)
    }
    stopRevealing()
    select(sessionId)
    const session = sessions?.binding?.(sessionId)?.session
    if (!session) return undefined

    // At once, since the next key after Esc is meant for the draft there.
    signal.addEventListener('abort', goBack)
    const refusal = await load(session, place, signal)
      .catch((error: unknown): Refusal => ({ kind: 'failed', reason: reasonOf(error) }))
      .finally(() => signal.removeEventListener('abort', goBack))
    signal.throwIfAborted()
    if (refusal) goBack()
    else if (place) stopRevealing = reveal(session, place)
    return refusal
  }
}

function showNoConversation(ctx: HostContext): void {
  ctx.get('uiWorkspace')?.clearMain?.()
  ctx.get('sessions')?.clear?.()
}

async function load(session: Session, place: Place | undefined, signal: AbortSignal): Promise<Refusal | undefined> {
  const deadline = Date.now() + PATIENCE_MS
  do {
    if (Date.now() > deadline) return { kind: 'slow' }
    // The first pause lets the host start again on a conversation that failed before.
    await pause(POLL_MS, signal)
  } while (['cold', 'loading'].includes(session.getSnapshot().openState ?? ''))
  const { openState, openError } = session.getSnapshot()
  if (openState === 'error') return { kind: 'failed', reason: openError?.message ?? '' }
  if (place && !(await loadRow(session, place, signal))) return { kind: 'noRow' }
  return undefined
}
