// JSON-RPC messages to lines and back.

import { MAX_MESSAGE_BYTES } from './wire.ts'

/** No hook needs a longer string, and copying one would hold up the host. */
const MAX_OBSERVED_UNITS = 1 << 20
const NEWLINE = 0x0a

export interface Envelope {
  id?: number
  method?: string
  params?: unknown
  result?: unknown
  error?: { code: number; message: string }
}

/** What is only observed loses the middle of its very long strings. What is to be acted on goes `whole`, or not at all. */
export function encode(message: Envelope, whole: boolean): Buffer {
  let units = 0
  const bounded = (_key: string, value: unknown): unknown => {
    if (typeof value !== 'string') return value
    const sent = whole ? value : shortened(value)
    units += sent.length
    if (units > MAX_MESSAGE_BYTES) throw tooLong()
    return sent
  }
  const line = Buffer.from(`${wellFormed(JSON.stringify({ jsonrpc: '2.0', ...message }, bounded))}\n`)
  if (line.length > MAX_MESSAGE_BYTES) throw tooLong()
  return line
}

/** Returns a consumer of output, which throws at the first line that is no message. */
export function decoder(deliver: (message: Envelope) => void): (chunk: Buffer) => void {
  let unfinished: Buffer[] = []
  let bytes = 0
  return (chunk: Buffer): void => {
    let start = 0
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      const message = JSON.parse(Buffer.concat([...unfinished, chunk.subarray(start, end)]).toString())
      if (message?.jsonrpc !== '2.0') throw new Error('a line is not JSON-RPC')
      unfinished = []
      bytes = 0
      start = end + 1
      deliver(message)
    }
    if (start < chunk.length) unfinished.push(chunk.subarray(start))
    bytes += chunk.length - start
    if (bytes > MAX_MESSAGE_BYTES) throw tooLong()
  }
}

/** Both ends stay, since the question about a pasted log may come before it or after it. */
function shortened(text: string): string {
  if (text.length <= MAX_OBSERVED_UNITS) return text
  const half = MAX_OBSERVED_UNITS / 2
  return `${text.slice(0, half)}…${text.slice(1 - half)}`
}

/** `JSON.stringify` escapes only the surrogates that stand alone, and Rust refuses a document that has one. */
function wellFormed(json: string): string {
  if (!json.includes('\\ud')) return json
  return json.replace(/\\\\|\\ud[89a-f][0-9a-f]{2}/g, found => (found === '\\\\' ? found : '\ufffd'))
}

function tooLong(): Error {
  return new Error(`the message is over the limit of ${MAX_MESSAGE_BYTES >> 20} MiB`)
}
