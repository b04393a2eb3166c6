// Opens a conversation in the host, and finds out whether that worked.

import { pause } from '../tasks.ts'
import { reveal } from './reveal.ts'
import { loadRow, type Place } from './rows.ts'
import type { HostContext, Session } from './types.ts'

/** Why the host does not show what was asked for. */
export type Refusal =
  { kind: 'archived' | 'archivedForGood' | 'unsupported' | 'noRow' } | { kind: 'failed'; reason: string }

export interface Destination {
  sessionId: string
  archived: boolean
  /** The user has agreed to take the conversation out of the archive. */
  unarchive: boolean
  /** Absent for a whole conversation, which opens where the host likes. */
  place?: Place
}

/** Resolves to nothing once the host shows the destination. Rejects with the host's error if it throws one. */
export type Navigate = (destination: Destination, signal: AbortSignal) => Promise<Refusal | undefined>

/** After this long the host is left to show its own progress. */
const PATIENCE_MS = 10_000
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
    stopRevealing()
    select(sessionId)
    const session = sessions?.binding?.(sessionId)?.session
    if (!session) return undefined

    // Even if the palette closes meanwhile, the user must not be left in a conversation that cannot be shown.
    await loaded(session)
    const { openState, openError } = session.getSnapshot()
    if (openState === 'error') {
      const isStillThere = currentSessionId(ctx) === sessionId
      if (isStillThere && previous) select(previous)
      else if (isStillThere) showNoConversation(ctx)
      return { kind: 'failed', reason: openError?.message ?? '' }
    }
    signal.throwIfAborted()
    if (!place) return undefined
    if (!(await loadRow(session, place, signal))) return { kind: 'noRow' }
    stopRevealing = reveal(session, place)
    return undefined
  }
}

function showNoConversation(ctx: HostContext): void {
  ctx.get('uiWorkspace')?.clearMain?.()
  ctx.get('sessions')?.clear?.()
}

async function loaded(session: Session): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS
  // The first pause lets the host start again on a conversation that failed before.
  do await pause(POLL_MS)
  while (['cold', 'loading'].includes(session.getSnapshot().openState ?? '') && Date.now() < deadline)
}
