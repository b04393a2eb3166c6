// Opens a conversation in the host, and finds out whether that worked.

import { pause } from '../tasks.ts'
import { loadRow, type Place, reveal } from './reveal.ts'
import type { HostContext, Session } from './types.ts'

/** Why the host does not show a conversation. */
export type Refusal = { kind: 'archived' | 'unsupported' } | { kind: 'failed'; reason: string }

export interface Destination {
  sessionId: string
  archived: boolean
  /** Absent for a whole conversation, which opens where the host likes. */
  place?: Place
}

export interface Navigation {
  /** Resolves to nothing once the host shows the conversation. Rejects with the host's error if it throws one. */
  open(destination: Destination, signal: AbortSignal): Promise<Refusal | undefined>
}

/** After this long the host is left to show its own progress. */
const PATIENCE_MS = 10_000
const POLL_MS = 15

export function createNavigation(ctx: HostContext): Navigation {
  let stopRevealing = (): void => {}
  ctx.effect(() => () => stopRevealing())

  async function open({ sessionId, archived, place }: Destination, signal: AbortSignal): Promise<Refusal | undefined> {
    // The host would accept an archived conversation, then swap it for a blank one.
    if (archived) return { kind: 'archived' }
    const [sessions, workspace] = [ctx.get('sessions'), ctx.get('uiWorkspace')]
    const select = workspace?.openSession?.bind(workspace) ?? sessions?.open?.bind(sessions)
    if (!select) return { kind: 'unsupported' }

    const listed = sessions?.list?.getSnapshot()
    // Another process may have written the conversation since the page read its list.
    if (listed && !Object.hasOwn(listed.byId, sessionId)) await sessions?.refresh?.()
    signal.throwIfAborted()
    stopRevealing()
    select(sessionId)

    const session = sessions?.binding?.(sessionId)?.session
    if (!session) return undefined
    await loaded(session, signal)
    const { openState, openError } = session.getSnapshot()
    if (openState === 'error') {
      if (listed?.current) select(listed.current)
      else sessions?.clear?.()
      return { kind: 'failed', reason: openError?.message ?? '' }
    }
    if (place && (await loadRow(session, place.seq, signal))) stopRevealing = reveal(session, place)
    return undefined
  }

  return { open }
}

/** The host does this when it switches conversations, but in vain while a modal dialog is up. */
export function focusComposer(): void {
  const composer = document.querySelector<HTMLElement>('[data-composer-card] :is(textarea, [data-composer-input])')
  composer?.focus({ preventScroll: true })
}

async function loaded(session: Session, signal: AbortSignal): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS
  // The first pause lets the host start again on a conversation that failed before.
  do await pause(POLL_MS, signal)
  while (['cold', 'loading'].includes(session.getSnapshot().openState ?? '') && Date.now() < deadline)
}
