// The pages of results for what is typed, kept current while the index is being built.

import { useEffect, useRef, useState } from 'react'
import { pause, startTask } from '../tasks.ts'
import { asFailure, RequestFailure } from './failure.ts'
import { type Group, groupHits, type Unfolded } from './groups.ts'
import { fetchPage, type Page, type Parameters } from './routes.ts'

export interface Results {
  /** What these pages answer. The last answer stays on show until the next arrives. */
  request?: Parameters
  pages: Page[]
  unfolded: Unfolded
  failure?: RequestFailure
}

export interface Search {
  results: Results
  loadNextPage(): void
  unfold(group: Group): void
  /** Asks again for the page or the unfolding that failed. */
  retry(): void
}

/** Little more than fills the list, since each key lays it out anew. */
const FIRST_PAGE = 16
const LATER_PAGE = 60
const HITS_PER_UNFOLDING = 20
/** How long the engine may hold a repeated request: while it has progress to show, and while it only looks for changes. */
const INDEXING_WAIT_MS = 300
const LOOKING_WAIT_MS = 2000
const REST_MS = 100
const NO_RESULTS: Results = { pages: [], unfolded: new Map() }

/** Searches whenever `request` is a new object. */
export function useResults(request: Parameters): Search {
  const [results, setResults] = useState(NO_RESULTS)
  /** The results to add to, and the group to unfold; with no group, the next page. */
  const [wanted, setWanted] = useState<{ results: Results; group?: Group }>()
  const hasLooked = useRef(false)

  useEffect(() => {
    const search = async (signal: AbortSignal): Promise<void> => {
      const show = (page: Page): void => setResults({ ...NO_RESULTS, request, pages: [page] })
      await askUntilIndexed(request, show, hasLooked.current, signal)
      hasLooked.current = true
    }
    return startTask(search, error => setResults({ ...NO_RESULTS, request, failure: asFailure(error) }))
  }, [request])

  useEffect(() => {
    if (wanted?.results !== results || results.request !== request) return undefined
    return startTask(
      async signal => setResults(await extendOrRenew(results, wanted.group, signal)),
      error => setResults({ ...results, failure: asFailure(error) }),
    )
  }, [wanted, results, request])

  // Ranks shift until the index is complete, so until then there is only the first page.
  const hasNextPage = results.pages[0]?.index.complete && results.pages.at(-1)?.truncated && !results.failure
  return {
    results,
    loadNextPage() {
      if (hasNextPage) setWanted(last => (last?.results === results ? last : { results }))
    },
    unfold: group => setWanted({ results, group }),
    retry: () => setWanted({ results, group: wanted?.group }),
  }
}

/** If the engine no longer has the first page's history, all that was on show is read again from the present one. */
async function extendOrRenew(old: Results, group: Group | undefined, signal: AbortSignal): Promise<Results> {
  const extended = await extend(old, group, signal)
  if (extended) return extended

  let results: Results = { ...NO_RESULTS, request: old.request }
  const start = (page: Page): void => {
    results = { ...results, pages: [page] }
  }
  const grow = async (group?: Group): Promise<void> => {
    const grown = await extend(results, group, signal)
    if (!grown) throw new RequestFailure('other')
    results = grown
  }
  await askUntilIndexed(old.request, start, true, signal)

  const pageCount = old.pages.length + (group ? 0 : 1)
  while (results.pages.length < pageCount && results.pages.at(-1)?.truncated) await grow()

  const hitCounts = new Map([...old.unfolded].map(([sessionId, hits]) => [sessionId, hits.length]))
  if (group) hitCounts.set(group.best.sessionId, group.hits.length + 1)
  for (const [sessionId, count] of hitCounts) {
    for (let rounds = Math.ceil(count / HITS_PER_UNFOLDING); rounds > 0; rounds--) {
      const now = groupHits(results.pages, results.unfolded).find(({ best }) => best.sessionId === sessionId)
      if (now?.rows.at(-1)?.folded && now.hits.length < count) await grow(now)
    }
  }
  return results
}

/**
 * Asks of the history as the first page saw it, so that a message which arrives meanwhile shifts nothing. Gives nothing
 * if that has expired.
 */
async function extend(results: Results, group: Group | undefined, signal: AbortSignal): Promise<Results | undefined> {
  const { request, pages, unfolded } = results
  const snapshot = pages[0]?.snapshot
  const part = group
    ? { within: group.best.sessionId, offset: group.hits.length, limit: HITS_PER_UNFOLDING }
    : { offset: pages.reduce((sum, page) => sum + page.hits.length, 0), limit: LATER_PAGE }
  const page = await fetchPage({ ...request, ...part, snapshot, wait: 0 }, signal)

  if (page.snapshot !== snapshot) return undefined
  if (!group) return { request, pages: [...pages, page], unfolded }
  return { request, pages, unfolded: new Map(unfolded).set(group.best.sessionId, [...group.hits, ...page.hits]) }
}

/**
 * Shows what the index holds now, and again until it is complete. An answer that did not wait cannot know of logs that
 * changed since the engine last looked, so it is final only if the engine has looked during this run.
 */
async function askUntilIndexed(
  request: Parameters | undefined,
  show: (page: Page) => void,
  hasLooked: boolean,
  signal: AbortSignal,
): Promise<void> {
  for (let wait = 0; ; ) {
    const page = await fetchPage({ ...request, limit: FIRST_PAGE, counts: 1, wait }, signal)
    const index = { ...page.index, complete: page.index.complete && (hasLooked || wait > 0) }
    show({ ...page, index })
    if (index.complete) return
    if (wait > 0) await pause(REST_MS, signal)
    // Before its first look the engine counts no logs at all.
    wait = index.total > 0 && index.indexed === index.total ? LOOKING_WAIT_MS : INDEXING_WAIT_MS
  }
}
