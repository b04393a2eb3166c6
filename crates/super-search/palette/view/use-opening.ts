// Opening a row in the host: under way, refused, or done, which closes the palette.

import { useEffect, useState } from 'react'
import type { Destination, Navigate, Refusal } from '../host/navigation.ts'
import { type Hit, isAction } from '../search/routes.ts'
import { reasonOf, startTask } from '../tasks.ts'

export interface Opening {
  hit: Hit
  unarchive: boolean
  state: 'opening' | Refusal
}

export interface Opener {
  opening: Opening | undefined
  open(hit: Hit, unarchive?: boolean): void
}

export function useOpening(navigate: Navigate, onOpened: () => void): Opener {
  const [opening, setOpening] = useState<Opening>()

  useEffect(() => {
    if (opening?.state !== 'opening') return undefined
    const open = async (signal: AbortSignal): Promise<void> => {
      const refusal = await navigate(destinationOf(opening), signal)
      signal.throwIfAborted()
      if (refusal) setOpening({ ...opening, state: refusal })
      else onOpened()
    }
    return startTask(open, error => setOpening({ ...opening, state: { kind: 'failed', reason: reasonOf(error) } }))
  }, [opening, navigate, onOpened])

  function open(hit: Hit, unarchive = false): void {
    // A second Enter while the host is at work must not start over.
    if (opening?.state !== 'opening') setOpening({ hit, unarchive, state: 'opening' })
  }

  return { opening, open }
}

function destinationOf({ hit, unarchive }: Opening): Destination {
  const { sessionId, archived, role, seq, turn, step, snippet, highlights } = hit
  if (role === 'title' || !highlights?.length) return { sessionId, archived, unarchive }
  const words = new Set(highlights.flatMap(([start, end]) => snippet.slice(start, end).match(/[^\s`*]+/g) ?? []))
  const address = role === 'user' || hit.report ? { messageId: hit.messageId } : { turn, step }
  return { sessionId, archived, unarchive, place: { seq, ...address, inToolCall: isAction(role), words: [...words] } }
}
