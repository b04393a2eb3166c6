// The ids by which one element of the palette names another.

import type { Row } from '../search/groups.ts'

export const LIST_ID = 'dss-results'
export const SYNTAX_ID = 'dss-syntax'

export function rowId(row: Row): string {
  return `dss-${encodeURIComponent(row.key)}`
}
