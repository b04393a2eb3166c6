// Opening a row in the host: under way, refused, or done, which closes the palette.

import { useLayoutEffect, useState } from 'react'
import type { Destination, Navigate, Refusal } from '../host/navigation.ts'
import { asFailure } from '../search/failure.ts'
import { type Hit, isAction, reachHost } from '../search/routes.ts'
import { reasonOf, startTask } from '../tasks.ts'

/** What the user has agreed to, after a refusal: unarchiving, and then also doing without the message. */
export type Consent = 'unarchive' | 'anywhere'
export type Progress = 'opening' | Refusal | { kind: 'unreachable' | 'signedOut' }

export interface Opening {
  hit: Hit
  consent: Consent | undefined
  state: Progress
}

export interface Opener {
  opening: Opening | undefined
  open(hit: Hit, consent?: Consent): void
}

export function useOpening(navigate: Navigate, onOpened: () => void): Opener {
  const [opening, setOpening] = useState<Opening>()

  // A layout effect, so that closing the palette ends the opening before the focus is given back.
  useLayoutEffect(() => {
    if (opening?.state !== 'opening') return undefined
    const open = async (signal: AbortSignal): Promise<void> => {
      const refusal = (await whyHostIsAway(signal)) ?? (await navigate(destinationOf(opening), signal))
      signal.throwIfAborted()
      if (refusal) setOpening({ ...opening, state: refusal })
      else onOpened()
    }
    return startTask(open, error => setOpening({ ...opening, state: { kind: 'failed', reason: reasonOf(error) } }))
  }, [opening, navigate, onOpened])

  function open(hit: Hit, consent?: Consent): void {
    // A second Enter while the host is at work must not start over.
    if (opening?.state !== 'opening') setOpening({ hit, consent, state: 'opening' })
  }

  return { opening, open }
}

/** The page drops a conversation when it leaves it, and without the host it could not load it again. */
async function whyHostIsAway(signal: AbortSignal): Promise<Progress | undefined> {
  const kind = await reachHost(signal).catch((error: unknown) => asFailure(error).kind)
  signal.throwIfAborted()
  return kind === 'unreachable' || kind === 'slow' || kind === 'signedOut' ? { kind } : undefined
}

function destinationOf({ hit, consent }: Opening): Destination {
  const { sessionId, archived, role, seq, turn, step, snippet, highlights } = hit
  const unarchive = consent !== undefined
  if (role === 'title' || !highlights?.length || consent === 'anywhere') return { sessionId, archived, unarchive }
  const words = new Set(highlights.flatMap(([start, end]) => snippet.slice(start, end).match(/[^\s`*]+/g) ?? []))
  const address = role === 'user' || hit.report ? { messageId: hit.messageId } : { turn, step }
  return { sessionId, archived, unarchive, place: { seq, ...address, inToolCall: isAction(role), words: [...words] } }
}
