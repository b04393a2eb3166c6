// Takes a message, or the selected part of it, to the composer or the clipboard.

import { useEffect, useState } from 'react'
import type { Host } from '../host/index.ts'
import { useTranslate } from '../locales.ts'
import type { Shown } from '../search/answers.ts'
import type { Hit } from '../search/routes.ts'
import { fetchWhole, isSameMessage, type Reading } from '../search/use-excerpt.ts'
import { type CopyOutcome, copy } from '../text/CopyButton.tsx'
import { fullTime } from './format.ts'
import { type Selected, selectedText } from './selected-text.ts'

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

  async function quoteText(text: string, time: number): Promise<void> {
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

  async function quoteParts(parts: Selected[]): Promise<void> {
    const messages = parts.flatMap(({ index }) => reading?.excerpt?.messages[index] ?? [])
    const [first] = messages
    if (!reading || !first) return
    try {
      const wholes = await Promise.all(messages.map(message => fetchWhole(reading, message)))
      await quoteText(wholes.map(({ text }, number) => parts[number]?.cut(text)).join('\n\n'), first.time)
    } catch {
      setLast({ hit, outcome: 'copyFailed' })
    }
  }

  function quote(message: Shown): void {
    const index = reading?.excerpt?.messages.indexOf(message) ?? -1
    const selected = selectedText()
    void quoteParts(selected.some(part => part.index === index) ? selected : [{ index, cut: text => text }])
  }

  function take(use: Use): void {
    const selected = use === 'quote' ? selectedText() : []
    // A title's preview shows the start of its conversation.
    const own =
      hit.role === 'title'
        ? { text: hit.title ?? hit.snippet, time: hit.time }
        : reading?.excerpt?.messages.find(({ focus }) => focus)
    if (selected.length > 0) void quoteParts(selected)
    else if (own && use === 'quote') void quoteText(own.text, own.time)
    else if (own) void copy(async () => own.text).then(outcome => setLast({ hit, outcome }))
  }

  useEffect(() => {
    if (!waiting || !reading) return
    setWaiting(undefined)
    if (isSameMessage(waiting.hit, hit)) take(waiting.use)
  })

  return {
    outcome: last && isSameMessage(last.hit, hit) ? last.outcome : undefined,
    quote,
    takeHit: use => setWaiting({ hit, use }),
  }
}
