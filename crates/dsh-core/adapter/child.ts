// One run of the engine: its process, the calls under way, and the heartbeat that tells a wait from a freeze.

import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import type { Socket } from 'node:net'
import { decoder, type Envelope, encode } from './framing.ts'
import { reason } from './ledger.ts'
import { enginePath } from './manifest.ts'
import { MAX_MESSAGE_BYTES, type ToAdapter, type ToEngine } from './wire.ts'

const BEAT_MS = 250
/** Counted in beats, not time, so that a stalled host or a sleeping laptop does not look like a frozen engine. */
const FROZEN_BEATS = 6
/** A virus scanner can hold a new program for a long time. */
const STARTING_BEATS = 80
const MAX_UNREAD_BYTES = 4 * MAX_MESSAGE_BYTES
const MAX_STDERR_UNITS = 600
/** The engine takes two seconds at most to shut down, and the host gives a plugin five. */
const CLOSE_MS = 3000
const ACTED_ON: ReadonlySet<string> = new Set(['configure', 'callTool', 'callService', 'route'])

/** The engine ended before it answered. Its end is in the ledger already. */
export class Ended extends Error {}

interface Owner {
  answer(question: ToAdapter): unknown
  ended(cause: string): void
}

interface Caller {
  resolve(result: unknown): void
  reject(error: unknown): void
}

export class Child {
  readonly #process: ChildProcessWithoutNullStreams = spawn(enginePath, ['serve'], { windowsHide: true })
  readonly #callers = new Map<number, Caller>()
  readonly #exited = Promise.withResolvers<void>()
  readonly #owner: Owner
  #lastId = 0
  #heartbeat: NodeJS.Timeout | undefined
  #silentBeats = 0
  #patience = STARTING_BEATS
  #stderr = ''
  #hasEnded = false

  constructor(owner: Owner) {
    this.#owner = owner
    const child = this.#process
    child.on('error', error => this.#exit(`could not be started (${error.message})`))
    child.on('exit', (code, signal) => this.#exit(`ended (${signal ?? `status ${code}`})`))
    // Only the heartbeat, which runs while a call is under way, keeps a headless host alive.
    child.unref()
    for (const pipe of [child.stdin, child.stdout, child.stderr]) (pipe as Socket).unref().on('error', () => {})
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-MAX_STDERR_UNITS)
    })
    const decode = decoder(message => this.#receive(message))
    child.stdout.on('data', (chunk: Buffer) => {
      try {
        decode(chunk)
      } catch (error) {
        this.#end(`wrote garbage (${reason(error)})`)
      }
    })
  }

  notify(message: ToEngine): void {
    this.#write(message)
  }

  async request<T>(message: ToEngine, signal?: AbortSignal): Promise<T> {
    signal?.throwIfAborted()
    const id = ++this.#lastId
    this.#write({ id, ...message })
    if (this.#hasEnded) throw new Ended('the engine is not running')
    const { promise, resolve, reject } = Promise.withResolvers<unknown>()
    const cancel = (): void => {
      reject(signal?.reason)
      this.#write({ method: 'cancel', params: { id } })
    }
    signal?.addEventListener('abort', cancel)
    this.#callers.set(id, { resolve, reject })
    this.#heartbeat ??= setInterval(() => this.#beat(), BEAT_MS)
    try {
      return (await promise) as T
    } finally {
      signal?.removeEventListener('abort', cancel)
      this.#callers.delete(id)
      if (this.#callers.size === 0) {
        clearInterval(this.#heartbeat)
        this.#heartbeat = undefined
      }
    }
  }

  /** Closes the engine's input, which is its cue to end, and kills it if it does not. */
  async close(): Promise<void> {
    this.#release('was unloaded')
    this.#process.stdin.end()
    const overdue = setTimeout(() => this.#exit('was killed'), CLOSE_MS)
    await this.#exited.promise
    clearTimeout(overdue)
  }

  #write(message: Envelope): void {
    if (this.#hasEnded) return
    const { stdin } = this.#process
    if (stdin.writableLength > MAX_UNREAD_BYTES) this.#end('stopped reading its input')
    else stdin.write(encode(message, ACTED_ON.has(message.method ?? '')))
  }

  #receive(message: Envelope): void {
    if (this.#hasEnded) return
    this.#silentBeats = 0
    this.#patience = FROZEN_BEATS
    if (message.method !== undefined) return void this.#answer(message)
    const caller = this.#callers.get(message.id ?? 0)
    if (message.error) caller?.reject(new Error(message.error.message))
    else caller?.resolve(message.result)
  }

  async #answer({ id, ...question }: Envelope): Promise<void> {
    try {
      const result = (await this.#owner.answer(question as ToAdapter)) ?? null
      if (id !== undefined) this.#write({ id, result })
    } catch (error) {
      if (id !== undefined) this.#write({ id, error: { code: -32000, message: reason(error) } })
    }
  }

  #beat(): void {
    if (++this.#silentBeats >= this.#patience) this.#end('froze')
    else this.#write({ id: ++this.#lastId, method: 'ping' })
  }

  #exit(cause: string): void {
    this.#end(cause)
    this.#exited.resolve()
  }

  #end(cause: string): void {
    this.#process.kill('SIGKILL')
    if (this.#hasEnded) return
    this.#release(cause)
    this.#owner.ended(`${cause} ${this.#stderr}`.trim())
  }

  #release(cause: string): void {
    this.#hasEnded = true
    for (const caller of this.#callers.values()) caller.reject(new Ended(`the plugin's engine ${cause}`))
  }
}
