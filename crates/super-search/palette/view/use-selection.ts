// The rows that the results make, and which of them is selected.

import { useLayoutEffect, useMemo, useState } from 'react'
import { type Group, groupHits, type Row } from '../search/groups.ts'
import type { Parameters } from '../search/routes.ts'
import type { Results } from '../search/use-results.ts'
import { LIST_ID, rowId } from './ids.ts'

export interface Selection {
  groups: Group[]
  selected: Row | undefined
  select(row: Row): void
  /** Moves by that many rows, stops at either end, and keeps the row in view. */
  move(rows: number): void
}

export function useSelection({ request, pages, unfolded }: Results): Selection {
  // A choice holds for the request that it was made under. The answer to another starts at its first row.
  const [choice, setChoice] = useState<{ request: Parameters | undefined; key: string }>()
  const chosenKey = choice?.request === request ? choice?.key : undefined
  const groups = useMemo(() => groupHits(pages, unfolded), [pages, unfolded])
  const rows = groups.flatMap(group => group.rows)
  const chosenIndex = rows.findIndex(row => row.key === chosenKey)
  const index = Math.max(0, chosenIndex)

  useLayoutEffect(() => {
    if (request) document.getElementById(LIST_ID)?.scrollTo(0, 0)
  }, [request])

  function select({ key }: Row): void {
    if (key !== chosenKey) setChoice({ request, key })
  }

  function move(by: number): void {
    const row = rows[Math.max(0, Math.min(rows.length - 1, index + by))]
    if (!row) return
    select(row)
    document.getElementById(rowId(row))?.scrollIntoView({ block: 'nearest' })
  }

  return { groups, selected: rows[index], select, move }
}
