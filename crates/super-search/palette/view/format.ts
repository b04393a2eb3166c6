// Counts, times and folder names, as the reader's language writes them.

import type { Translate } from '../locales.ts'

const STYLES = {
  clock: { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' },
  day: { month: 'short', day: 'numeric' },
  date: { dateStyle: 'medium' },
  full: { dateStyle: 'medium', timeStyle: 'short', hourCycle: 'h23' },
} satisfies Record<string, Intl.DateTimeFormatOptions>

// Building a format takes longer than drawing a row.
const formats = new Map<string, Intl.DateTimeFormat>()

function formatTime(t: Translate, style: keyof typeof STYLES, time: number): string {
  // A damaged log can hold a time that no calendar has.
  if (Number.isNaN(new Date(time).getTime())) return ''
  const key = `${t('language')} ${style}`
  const format = formats.get(key) ?? new Intl.DateTimeFormat(t('language'), STYLES[style])
  formats.set(key, format)
  return format.format(time)
}

/** The clock for today, the day for this year, else the whole date. */
export function shortTime(t: Translate, time: number): string {
  const [then, now] = [new Date(time), new Date()]
  if (then.toDateString() === now.toDateString()) return formatTime(t, 'clock', time)
  return formatTime(t, then.getFullYear() === now.getFullYear() ? 'day' : 'date', time)
}

export function fullTime(t: Translate, time: number): string {
  return formatTime(t, 'full', time)
}

export function numeral(t: Translate, count: number): string {
  return count.toLocaleString(t('language'))
}

export function counted(
  t: Translate,
  noun: 'matches' | 'conversations' | 'messages' | 'skipped',
  count: number,
): string {
  return t(`${noun}.${count === 1 ? 'one' : 'other'}`, { count: numeral(t, count) })
}

export type NameFolder = (cwd: string) => string

/** Names a folder by its last segment, and by its parent too where two workspaces share that. */
export function folderNamer(cwds: string[]): NameFolder {
  const tail = (cwd: string, depth: number): string => cwd.split(/[\\/]/).filter(Boolean).slice(-depth).join('/') || cwd
  const uses = new Map<string, number>()
  for (const name of cwds.map(cwd => tail(cwd, 1))) uses.set(name, (uses.get(name) ?? 0) + 1)
  return cwd => tail(cwd, (uses.get(tail(cwd, 1)) ?? 0) > 1 ? 2 : 1)
}
