// Ranked hits become one group for each conversation, in the order of its best hit.

import type { Hit, Page } from './routes.ts'

export interface Row {
  /** By its place in the group, so the row that unfolds a group hands its key to the first hit that it brings. */
  key: string
  hit: Hit
  /** On the row that ends a folded group: how many hits are left. Its `hit` is the one before it. */
  folded?: number
}

export interface Group {
  best: Hit
  hits: Hit[]
  rows: Row[]
}

/** All the hits that each unfolded conversation shows. */
export type Unfolded = ReadonlyMap<string, Hit[]>

const ROWS_AT_FIRST = 3
/** Where the terms lie in several messages, it can take a row for each term to explain the match. */
const ROWS_OF_A_SPREAD_MATCH = 6

/**
 * A group shows its first few hits, so that one conversation cannot push the others out of sight. Hits from later
 * pages join the folded ones, since rows that appeared above the reader would go unseen.
 */
export function groupHits(pages: Page[], unfolded: Unfolded): Group[] {
  const shown = new Map<string, Hit[]>()
  let lastSession: string | undefined
  for (const page of pages) {
    const mayGrow = new Set([lastSession])
    for (const hit of page.hits) {
      if (!shown.has(hit.sessionId)) {
        shown.set(hit.sessionId, [])
        mayGrow.add(hit.sessionId)
        lastSession = hit.sessionId
      }
      const hits = shown.get(hit.sessionId) ?? []
      if (mayGrow.has(hit.sessionId) && hasRoom(hits, hit, page)) hits.push(hit)
    }
  }
  return [...shown].flatMap(([sessionId, hits]) => toGroup(unfolded.get(sessionId) ?? hits) ?? [])
}

function hasRoom(hits: Hit[], next: Hit, page: Page): boolean {
  const [best] = hits
  const isOnlyConversation = next.sessionHits === page.total
  if (!best || isOnlyConversation) return true
  if (next.match !== best.match) return false
  return hits.length < (best.spread ? ROWS_OF_A_SPREAD_MATCH : ROWS_AT_FIRST)
}

function toGroup(hits: Hit[]): Group | undefined {
  const [best] = hits
  if (!best) return undefined
  const keyAt = (index: number): string => `${best.sessionId} ${index}`
  const rows = hits.map((hit, index): Row => ({ key: keyAt(index), hit }))
  const folded = (best.sessionHits ?? 1) - hits.length
  if (folded > 0) rows.push({ key: keyAt(hits.length), hit: hits.at(-1) ?? best, folded })
  return { best, hits, rows }
}
