// Counts and times, as the reader's language writes them.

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
  const then = new Date(time)
  const now = new Date()
  if (then.toDateString() === now.toDateString()) return formatTime(t, 'clock', time)
  return formatTime(t, then.getFullYear() === now.getFullYear() ? 'day' : 'date', time)
}

export function fullTime(t: Translate, time: number): string {
  return formatTime(t, 'full', time)
}

/** The days from one time up to another, which is not among them. */
export function days(t: Translate, after: number, before: number): string {
  const [first, last] = [after, before - 1].map(time => formatTime(t, 'date', time))
  return [...new Set([first, last])].join(' – ')
}

export function numeral(t: Translate, count: number): string {
  return count.toLocaleString(t('language'))
}

export function counted(
  t: Translate,
  noun: 'matches' | 'conversations' | 'entries' | 'skipped' | 'near' | 'leftOut',
  count: number,
): string {
  return t(`${noun}.${count === 1 ? 'one' : 'other'}`, { count: numeral(t, count) })
}
