// The pages of results for what is typed, and the workspaces: both kept current while the index is being built.

import { useEffect, useState } from 'react'
import { pause, startTask } from '../tasks.ts'
import { fetchPage, fetchWorkspaces, type Page, type Parameters, type Workspace } from './routes.ts'

export interface Results {
  /** What these pages answer. The last answer stays on show until the next arrives. */
  request?: Parameters
  pages: Page[]
  failure?: string
}

const FIRST_PAGE = 30
const LATER_PAGE = 60
/** How long the engine may hold a repeated request while it indexes, and the rest before each. */
const INDEX_WAIT_MS = 300
const INDEX_REST_MS = 100

/** Searches whenever `request` is a new object. Returns the results, and what asks for their next page. */
export function useResults(request: Parameters): [Results, () => void] {
  const [results, setResults] = useState<Results>({ pages: [] })
  const [extending, setExtending] = useState<Results>()

  useEffect(() => {
    const search = async (signal: AbortSignal): Promise<void> => {
      for (let wait = 0; ; wait = INDEX_WAIT_MS) {
        const page = await fetchPage({ ...request, limit: FIRST_PAGE, wait }, signal)
        setResults({ request, pages: [page] })
        if (page.index.complete) return
        await pause(INDEX_REST_MS, signal)
      }
    }
    return startTask(search, failure => setResults({ request, pages: [], failure }))
  }, [request])

  useEffect(() => {
    if (extending !== results || results.request !== request) return undefined
    const extend = async (signal: AbortSignal): Promise<void> => {
      const offset = results.pages.reduce((sum, page) => sum + page.hits.length, 0)
      const page = await fetchPage({ ...request, limit: LATER_PAGE, offset, wait: 0 }, signal)
      setResults({ request, pages: [...results.pages, page] })
    }
    return startTask(extend, failure => setResults({ ...results, failure }))
  }, [extending, results, request])

  // Ranks shift until the index is complete, so until then there is only the first page.
  const hasMore = results.pages[0]?.index.complete && results.pages.at(-1)?.truncated && !results.failure
  return [results, () => hasMore && setExtending(results)]
}

/** Asks again whenever `attempt` changes. */
export function useWorkspaces(attempt: number): Workspace[] {
  const [workspaces, setWorkspaces] = useState<Workspace[]>([])
  useEffect(() => {
    const list = async (signal: AbortSignal): Promise<void> => {
      for (let wait = 0; ; wait = INDEX_WAIT_MS) {
        const answer = await fetchWorkspaces(wait, signal)
        setWorkspaces(answer.workspaces)
        if (answer.index.complete) return
        await pause(INDEX_REST_MS, signal)
      }
    }
    // The search beside it fails for the same reason, and says so.
    return startTask(list, () => {})
  }, [attempt])
  return workspaces
}
