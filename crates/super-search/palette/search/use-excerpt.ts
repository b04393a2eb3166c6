// The messages around the selected hit.

import { useEffect, useState } from 'react'
import { pause, startTask } from '../tasks.ts'
import type { Preview, Shown } from './answers.ts'
import { asFailure, type RequestFailure } from './failure.ts'
import { fetchExcerpt, type Hit, type Marks } from './routes.ts'

export type Side = 'earlier' | 'later'

export interface Reading {
  hit: Hit
  marks: Marks
  excerpt?: Preview
  failure?: RequestFailure
}

export interface Reader {
  /** Absent while it loads. It is never that of another hit. */
  reading: Reading | undefined
  extend(side: Side): void
  retry(): void
}

const NEIGHBOURS = 2
const STEP = 20
/** Typing or a held arrow key passes over many hits that nobody wants to read. */
const LINGER_MS = 60

export function isSameMessage(a: Hit, b: Hit): boolean {
  return a.sessionId === b.sessionId && a.seq === b.seq && a.role === b.role && a.messageId === b.messageId
}

export function useExcerpt(selected: Hit, { q, mended, literal }: Marks): Reader {
  // Every answer brings new objects for the same hits, which must not send the reader back to the start.
  const [hit, setHit] = useState(selected)
  if (!isSameMessage(hit, selected)) setHit(selected)
  const [reading, setReading] = useState<Reading>()
  const [extending, setExtending] = useState<{ reading: Reading; side: Side }>()

  useEffect(() => {
    const marks = { q, mended, literal }
    const read = async (signal: AbortSignal): Promise<void> => {
      await pause(LINGER_MS, signal)
      const around = { ...marks, before: NEIGHBOURS, after: NEIGHBOURS }
      setReading({ hit, marks, excerpt: await fetchExcerpt(hit, hit, around, signal) })
    }
    return startTask(read, error => setReading({ hit, marks, failure: asFailure(error) }))
  }, [hit, q, mended, literal])

  useEffect(() => {
    if (!reading?.excerpt || extending?.reading !== reading || reading.hit !== hit) return undefined
    const { excerpt } = reading
    return startTask(
      async signal =>
        setReading({ ...reading, failure: undefined, excerpt: await extend(reading, excerpt, extending.side, signal) }),
      error => setReading({ ...reading, failure: asFailure(error) }),
    )
  }, [extending, reading, hit])

  return {
    reading: reading?.hit === hit ? reading : undefined,
    extend: side => reading && setExtending({ reading, side }),
    retry: () => setHit({ ...hit }),
  }
}

async function extend({ hit, marks }: Reading, excerpt: Preview, side: Side, signal: AbortSignal): Promise<Preview> {
  const earlier = side === 'earlier'
  const edge = excerpt.messages.at(earlier ? 0 : -1) ?? hit
  const around = { ...marks, before: earlier ? STEP : 0, after: earlier ? 0 : STEP }
  const more = await fetchExcerpt(hit, edge, around, signal)
  const added = more.messages.filter(message => !message.focus)
  const messages = earlier ? [...added, ...excerpt.messages] : [...excerpt.messages, ...added]
  return { ...excerpt, messages, [side]: more[side] }
}

/** The engine sends only the start of a long neighbour, and far more of the message that is asked for. */
export async function fetchWhole({ hit, marks }: Reading, message: Shown): Promise<Shown> {
  if (!message.cut || message.focus) return message
  const { messages } = await fetchExcerpt(hit, message, { ...marks, before: 0, after: 0 })
  return messages[0] ?? message
}
