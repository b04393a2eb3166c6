// The pages of results for what is typed, and the workspaces: both kept current while the index is being built.

import { useEffect, useRef, useState } from 'react'
import { pause, startTask } from '../tasks.ts'
import { fetchPage, fetchWorkspaces, type IndexState, type Page, type Parameters, type Workspace } from './routes.ts'

export interface Results {
  /** What these pages answer. The last answer stays on show until the next arrives. */
  request?: Parameters
  pages: Page[]
  failure?: string
}

/** Little more than fills the list, since each key lays it out anew. */
const FIRST_PAGE = 16
const LATER_PAGE = 60
/** How long the engine may hold a repeated request: while it has progress to show, and while it only looks for changes. */
const INDEXING_WAIT_MS = 300
const LOOKING_WAIT_MS = 2000
const REST_MS = 100

/** Searches whenever `request` is a new object. Returns the results, and what asks for their next page. */
export function useResults(request: Parameters): [Results, () => void] {
  const [results, setResults] = useState<Results>({ pages: [] })
  const [extending, setExtending] = useState<Results>()
  const looked = useRef(false)

  useEffect(() => {
    const search = async (signal: AbortSignal): Promise<void> => {
      const ask = (wait: number): Promise<Page> => fetchPage({ ...request, limit: FIRST_PAGE, wait }, signal)
      await askUntilIndexed(ask, page => setResults({ request, pages: [page] }), looked.current, signal)
      looked.current = true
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
    const list = (signal: AbortSignal): Promise<void> =>
      askUntilIndexed(
        wait => fetchWorkspaces(wait, signal),
        answer => setWorkspaces(answer.workspaces),
        false,
        signal,
      )
    // The search beside it fails for the same reason, and says so.
    return startTask(list, () => {})
  }, [attempt])
  return workspaces
}

/**
 * Shows what the index holds now, and again until it is complete. An answer that did not wait cannot know of logs that
 * changed since the engine last looked, so it is final only if the engine has `looked` during this run.
 */
async function askUntilIndexed<Answer extends { index: IndexState }>(
  ask: (wait: number) => Promise<Answer>,
  show: (answer: Answer) => void,
  looked: boolean,
  signal: AbortSignal,
): Promise<void> {
  for (let wait = 0; ; ) {
    const answer = await ask(wait)
    const index = { ...answer.index, complete: answer.index.complete && (looked || wait > 0) }
    show({ ...answer, index })
    if (index.complete) return
    if (wait > 0) await pause(REST_MS, signal)
    // Before its first look the engine counts no logs at all.
    wait = index.total > 0 && index.indexed === index.total ? LOOKING_WAIT_MS : INDEXING_WAIT_MS
  }
}
