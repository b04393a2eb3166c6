// Ranked hits become one group for each conversation, in the order of its best hit.

import type { Hit, Page } from './routes.ts'

export interface Row {
  key: string
  hit: Hit
  /** On the row that ends a folded group: how many hits it unfolds. `hit` is the first of them, and shares its key. */
  unfolds?: number
}

export interface Group {
  best: Hit
  rows: Row[]
}

/** How often each conversation has been unfolded. */
export type Unfolded = ReadonlyMap<string, number>

const ROWS_AT_FIRST = 3
const ROWS_PER_UNFOLDING = 20

/**
 * A group shows its first few hits, so that one conversation cannot push the others out of sight. Hits from later
 * pages join the folded ones, since rows that appeared above the reader would go unseen.
 */
export function groupHits(pages: Page[], unfolded: Unfolded): Group[] {
  const conversations = new Map<string, { hits: Map<string, Hit>; shown: number; page: Page }>()
  const withMessages = new Set<string>()
  for (const page of pages) {
    const alone = page.hits.every(hit => hit.sessionId === page.hits[0]?.sessionId)
    for (const hit of page.hits) if (hit.role !== 'title') withMessages.add(hit.sessionId)
    for (const hit of page.hits) {
      const conversation = conversations.get(hit.sessionId) ?? { hits: new Map(), shown: 0, page }
      conversations.set(hit.sessionId, conversation)
      // The heading shows a matching title, so that needs a row only where there is no other.
      if (hit.role === 'title' && withMessages.has(hit.sessionId)) continue
      conversation.hits.set(keyOf(hit), hit)
      if (conversation.page === page && (alone || conversation.shown < ROWS_AT_FIRST)) conversation.shown++
    }
  }
  return [...conversations].flatMap(([sessionId, { hits, shown }]) => {
    const all = [...hits].map(([key, hit]): Row => ({ key, hit }))
    const rows = all.slice(0, shown + ROWS_PER_UNFOLDING * (unfolded.get(sessionId) ?? 0))
    const next = all[rows.length]
    if (next) rows.push({ ...next, unfolds: Math.min(ROWS_PER_UNFOLDING, all.length - rows.length) })
    return all[0] ? [{ best: all[0].hit, rows }] : []
  })
}

/** A recent conversation, which has no highlights, is one row even if it gains a message between two pages. */
function keyOf({ sessionId, seq, messageId, highlights }: Hit): string {
  return JSON.stringify(highlights ? [sessionId, seq, messageId] : [sessionId])
}
