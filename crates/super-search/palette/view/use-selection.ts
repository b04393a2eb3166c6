// The rows that the results make, and which of them is selected.

import { useLayoutEffect, useMemo, useState } from 'react'
import { type Group, groupHits, type Row, type Unfolded } from '../search/groups.ts'
import type { Parameters } from '../search/routes.ts'
import type { Results } from '../search/use-results.ts'
import { LIST_ID, rowId } from './ResultList.tsx'

export interface Selection {
  groups: Group[]
  selected: Row | undefined
  select(row: Row): void
  /** Moves by that many rows, stops at either end, and keeps the row in view. */
  move(rows: number): void
  unfold(row: Row): void
}

interface Choices {
  /** The request that they were made under. The answer to another starts afresh. */
  request: Parameters | undefined
  key?: string
  unfolded: Unfolded
}

const NOTHING_UNFOLDED: Unfolded = new Map()

export function useSelection({ request, pages }: Results): Selection {
  const [made, setChoices] = useState<Choices>({ request, unfolded: NOTHING_UNFOLDED })
  const choices: Choices = made.request === request ? made : { request, unfolded: NOTHING_UNFOLDED }
  const groups = useMemo(() => groupHits(pages, choices.unfolded), [pages, choices.unfolded])
  const rows = groups.flatMap(group => group.rows)
  const index = Math.max(
    0,
    rows.findIndex(row => row.key === choices.key),
  )

  useLayoutEffect(() => {
    if (request) document.getElementById(LIST_ID)?.scrollTo(0, 0)
  }, [request])

  function select({ key }: Row): void {
    if (key !== choices.key) setChoices({ ...choices, key })
  }

  function move(by: number): void {
    const row = rows[Math.max(0, Math.min(rows.length - 1, index + by))]
    if (!row) return
    select(row)
    document.getElementById(rowId(row))?.scrollIntoView({ block: 'nearest' })
  }

  function unfold({ key, hit: { sessionId } }: Row): void {
    const unfolded = new Map(choices.unfolded).set(sessionId, (choices.unfolded.get(sessionId) ?? 0) + 1)
    setChoices({ request, key, unfolded })
  }

  return { groups, selected: rows[index], select, move, unfold }
}
