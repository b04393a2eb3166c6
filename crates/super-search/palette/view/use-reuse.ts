// Takes a message, or the selected part of it, to the composer or the clipboard.

import { useEffect, useState } from 'react'
import type { Host } from '../host/index.ts'
import { useTranslate } from '../locales.ts'
import type { Shown } from '../search/answers.ts'
import type { Hit } from '../search/routes.ts'
import { fetchWhole, isSameMessage, type Reading } from '../search/use-excerpt.ts'
import { type CopyOutcome, copy } from '../text/CopyButton.tsx'
import { fullTime } from './format.ts'

export type Use = 'quote' | 'copy'
type Outcome = CopyOutcome | 'quoteCopied' | 'quoteTooLong'

export interface Reuse {
  /** What to tell the user about the last use of this hit. */
  outcome: Outcome | undefined
  quote(message: Shown): void
  /** Uses the hit's own message, as soon as it has arrived. */
  takeHit(use: Use): void
}

/** The host's editor slows down past this many UTF-16 units. */
const LONGEST_QUOTATION = 50_000

export function useReuse(host: Host, hit: Hit, reading: Reading | undefined, onQuoted: () => void): Reuse {
  const t = useTranslate()
  const [waiting, setWaiting] = useState<{ hit: Hit; use: Use }>()
  const [last, setLast] = useState<{ hit: Hit; outcome: Outcome }>()

  async function quoteText(text: string, { time }: Shown): Promise<void> {
    const source = t('quotation', { title: hit.title ?? t('untitled'), id: hit.sessionId, time: fullTime(t, time) })
    const lines = `${source}\n\n${text.trimEnd()}`.split(/\r\n?|\n/)
    const quotation = `${lines.map(line => `> ${line}`.trimEnd()).join('\n')}\n\n`
    const fits = quotation.length <= LONGEST_QUOTATION
    const wasAdded = fits && host.addToDraft(quotation)
    if (wasAdded) return onQuoted()
    const copied = await copy(async () => quotation)
    const why = fits ? 'quoteCopied' : 'quoteTooLong'
    setLast({ hit, outcome: copied === 'copied' ? why : copied })
  }

  function quote(message: Shown): void {
    const selected = selectedPart()
    if (selected?.message === message) return void quoteText(selected.text, message)
    if (!reading) return
    fetchWhole(reading, message).then(
      ({ text }) => quoteText(text, message),
      () => setLast({ hit, outcome: 'copyFailed' }),
    )
  }

  function selectedPart(): { message: Shown; text: string } | undefined {
    const selection = getSelection()
    const text = selection?.toString() ?? ''
    const article = selection?.anchorNode?.parentElement?.closest<HTMLElement>('.dss-message')
    const message = reading?.excerpt?.messages[Number(article?.dataset.index)]
    return message && text.trim() ? { message, text } : undefined
  }

  useEffect(() => {
    if (!waiting || !reading) return
    setWaiting(undefined)
    const message = reading.excerpt?.messages.find(({ focus }) => focus)
    if (!message || !isSameMessage(waiting.hit, hit)) return
    if (waiting.use === 'quote') quote(selectedPart()?.message ?? message)
    else void copy(async () => message.text).then(outcome => setLast({ hit, outcome }))
  })

  return {
    outcome: last && isSameMessage(last.hit, hit) ? last.outcome : undefined,
    quote,
    takeHit: use => setWaiting({ hit, use }),
  }
}
