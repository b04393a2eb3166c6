// Opening a row in the host: under way, refused, or done, which closes the palette.

import { useEffect, useState } from 'react'
import { type Destination, focusComposer, type Navigation, type Refusal } from '../host/navigation.ts'
import type { Hit } from '../search/routes.ts'
import { startTask } from '../tasks.ts'

export interface Opening {
  hit: Hit
  state: 'opening' | Refusal
}

export function useOpening(navigation: Navigation, onOpened: () => void): [Opening | undefined, (hit: Hit) => void] {
  const [opening, setOpening] = useState<Opening>()

  useEffect(() => {
    if (opening?.state !== 'opening') return undefined
    const { hit } = opening
    const open = async (signal: AbortSignal): Promise<void> => {
      const refusal = await navigation.open(destinationOf(hit), signal)
      signal.throwIfAborted()
      if (refusal) return setOpening({ hit, state: refusal })
      onOpened()
      setTimeout(focusComposer)
    }
    return startTask(open, reason => setOpening({ hit, state: { kind: 'failed', reason } }))
  }, [opening, navigation, onOpened])

  // A second Enter while the host is at work must not start over.
  return [opening, hit => setOpening(last => (last?.state === 'opening' ? last : { hit, state: 'opening' }))]
}

function destinationOf({ sessionId, archived, role, seq, snippet, highlights }: Hit): Destination {
  if (role === 'title' || !highlights) return { sessionId, archived }
  const words = new Set(highlights.map(([start, end]) => snippet.slice(start, end)).filter(Boolean))
  return { sessionId, archived, place: { seq, words: [...words] } }
}
