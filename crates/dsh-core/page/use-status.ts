// A plugin's status, asked for again and again while the page is in sight.

import { useEffect, useState } from 'react'
import type { Health, Status } from '../adapter/wire.ts'
import { dictionaries } from './locales.ts'
import { urlOf } from './routes.ts'

/** Absent while it is not known: before the first answer, or while the host is away. */
export function useStatus(route: string, everyMs: number, generation = 0): Status | undefined {
  const [status, setStatus] = useState<Status>()

  useEffect(() => {
    const unmounted = new AbortController()
    let timer: number | undefined
    async function ask(): Promise<void> {
      if (!document.hidden) {
        const answer = await fetchStatus(route, unmounted.signal).catch(() => undefined)
        if (unmounted.signal.aborted) return
        setStatus(answer)
      }
      timer = window.setTimeout(ask, everyMs)
    }
    void ask()
    return () => {
      unmounted.abort()
      clearTimeout(timer)
    }
  }, [route, everyMs, generation])

  return status
}

async function fetchStatus(route: string, signal: AbortSignal): Promise<Status | undefined> {
  const response = await fetch(urlOf(route), { signal })
  if (response.ok) return response.json()
  // The one state that an engine cannot report itself.
  if (response.status === 503)
    return { health: withoutEngine((await response.json()).error), settings: {}, recent: [], lately: [], leftOpen: [] }
  return undefined
}

function withoutEngine(cause: string): Health {
  const { en, zh } = dictionaries
  return {
    state: 'faulty',
    says: { en: `${en.noEngine} (${cause})`, zh: `${zh.noEngine}（${cause}）` },
    fix: { en: en.noEngineFix, zh: zh.noEngineFix },
  }
}
