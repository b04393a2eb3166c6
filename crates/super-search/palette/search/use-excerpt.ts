// The messages around the selected hit.

import { useEffect, useState } from 'react'
import { pause, startTask } from '../tasks.ts'
import { type Excerpt, fetchExcerpt, type Hit, type Message } from './routes.ts'

export type Side = 'earlier' | 'later'

export interface Reading {
  /** What was read. The last reading stays on show until the next arrives. */
  hit: Hit
  query: string
  excerpt?: Excerpt
  failure?: string
}

const NEIGHBOURS = 2
const STEP = 20
/** Typing or a held arrow key passes over many hits that nobody wants to read. */
const LINGER_MS = 60

export function isSameMessage(a: Hit, b: Hit): boolean {
  return a.sessionId === b.sessionId && a.seq === b.seq && a.messageId === b.messageId
}

/** Returns the reading, and what extends it on one side. */
export function useExcerpt(selected: Hit, query: string): [Reading | undefined, (side: Side) => void] {
  // Every answer brings new objects for the same hits, which must not send the reader back to the start.
  const [hit, setHit] = useState(selected)
  if (!isSameMessage(hit, selected)) setHit(selected)
  const [reading, setReading] = useState<Reading>()
  const [extending, setExtending] = useState<{ reading: Reading; side: Side }>()

  useEffect(() => {
    const read = async (signal: AbortSignal): Promise<void> => {
      await pause(LINGER_MS, signal)
      const around = { q: query, before: NEIGHBOURS, after: NEIGHBOURS }
      setReading({ hit, query, excerpt: await fetchExcerpt(hit.sessionId, hit, around, signal) })
    }
    return startTask(read, failure => setReading({ hit, query, failure }))
  }, [hit, query])

  useEffect(() => {
    if (!reading?.excerpt || extending?.reading !== reading) return undefined
    const { excerpt } = reading
    return startTask(
      async signal =>
        setReading({ ...reading, failure: undefined, excerpt: await extend(reading, excerpt, extending.side, signal) }),
      failure => setReading({ ...reading, failure }),
    )
  }, [extending, reading])

  return [reading, side => reading && setExtending({ reading, side })]
}

async function extend({ hit, query }: Reading, excerpt: Excerpt, side: Side, signal: AbortSignal): Promise<Excerpt> {
  const earlier = side === 'earlier'
  const edge = excerpt.messages.at(earlier ? 0 : -1) ?? hit
  const around = { q: query, before: earlier ? STEP : 0, after: earlier ? 0 : STEP }
  const more = await fetchExcerpt(hit.sessionId, edge, around, signal)
  const added = more.messages.filter(message => !message.focus)
  const messages = earlier ? [...added, ...excerpt.messages] : [...excerpt.messages, ...added]
  return { ...excerpt, messages, [side]: more[side] }
}

/** The engine sends only the start of a long neighbour, and far more of the message that is asked for. */
export async function fetchWhole({ hit, query }: Reading, message: Message): Promise<Message> {
  if (!message.cut || message.focus) return message
  const { messages } = await fetchExcerpt(hit.sessionId, message, { q: query, before: 0, after: 0 })
  return messages[0] ?? message
}
