// What the scope bar and the two menus can say, and how the routes are told.

import type { Parameters } from './routes.ts'

export const SOURCES = ['all', 'user', 'assistant', 'title', 'file', 'command', 'error', 'subagents'] as const
export const PERIODS = ['any', 'today', 'week', 'month', 'year', 'range'] as const

export interface Filters {
  /** A folder, `all`, or `none` for conversations without one. */
  workspace: string
  source: (typeof SOURCES)[number]
  period: (typeof PERIODS)[number]
  /** The first and last day of a `range`, as `YYYY-MM-DD`; blank leaves that end open. */
  from: string
  to: string
}

export const NO_FILTERS: Filters = { workspace: 'all', source: 'all', period: 'any', from: '', to: '' }

/** More than the engine reads, so that it can say that it cut the query; less than makes a URL too long. */
const MAX_SENT = 1000

const DAYS = { today: 1, week: 7, month: 30, year: 365 }

export function isFiltered({ workspace, source, period }: Filters): boolean {
  return workspace !== 'all' || period !== 'any' || (source !== 'all' && source !== 'subagents')
}

/** What the user wants searched as it was typed: its words unmended, or all of it with no syntax. */
export type AsTyped = 'words' | 'all'

export function toParameters(query: string, filters: Filters, asTyped: AsTyped | undefined): Parameters {
  const { workspace, source } = filters
  const who = source === 'subagents' ? { subagents: 1 } : { role: source === 'all' ? undefined : source }
  const how = { mend: asTyped && 0, literal: asTyped === 'all' ? 1 : undefined }
  return { q: query.slice(0, MAX_SENT), workspace, ...how, ...who, ...bounds(filters) }
}

export function isBackwards({ period, from, to }: Filters): boolean {
  return period === 'range' && to !== '' && from > to
}

function bounds({ period, from, to }: Filters): { after?: number; before?: number } {
  if (period === 'any') return {}
  if (period !== 'range') return { after: midnight(new Date(), 1 - DAYS[period]) }
  // With a time and no zone, a date is read as local.
  const day = (date: string, shift: number): number | undefined =>
    date ? midnight(new Date(`${date}T00:00`), shift) : undefined
  return { after: day(from, 0), before: day(to, 1) }
}

function midnight(date: Date, daysLater: number): number {
  return new Date(date.getFullYear(), date.getMonth(), date.getDate() + daysLater).getTime()
}
