// Keeps an engine running, and makes calls to it fail open.

import { existsSync } from 'node:fs'
import { Child, Ended } from './child.ts'
import { contain, fault } from './ledger.ts'
import { enginePath, noEngine } from './manifest.ts'
import { HOOK_DEADLINE_MS, type ToAdapter, type ToEngine } from './wire.ts'

const FIRST_RESTART_MS = 200
const MAX_RESTART_MS = 60_000
/** An engine that has run for this long is not in a crash loop. */
const STEADY_MS = 10_000
/** How long the host's start, a tool or a route waits for an engine that is on its way. */
const READY_MS = 5000
/** The engine keeps a hook's deadline itself. Ours, this much later, is for one that answers pings and nothing else. */
const GRACE_MS = 900

export class Engine {
  readonly #answer: (question: ToAdapter) => unknown
  readonly #profile: string | null
  #config: unknown
  #whyAbsent = 'it has not started yet'
  #child: Child | undefined
  #configured = Promise.withResolvers<void>()
  #isReady = false
  #restartMs = FIRST_RESTART_MS
  #restart: NodeJS.Timeout | undefined

  constructor(profile: string | null, answer: (question: ToAdapter) => unknown) {
    this.#profile = profile
    this.#answer = answer
  }

  /** Resolves when the engine has registered what it has, or has failed to. */
  async start(config: unknown): Promise<void> {
    this.#config = config
    if (existsSync(enginePath)) return within(READY_MS, this.#launch())
    fault(noEngine)
    this.#whyAbsent = noEngine
    // There is no start to wait for.
    this.#configured.resolve()
  }

  async stop(): Promise<void> {
    clearTimeout(this.#restart)
    this.#isReady = false
    await this.#child?.close()
  }

  /** Never rejects. */
  async configure(config: unknown): Promise<void> {
    this.#config = config
    try {
      if (!this.#child) return
      await this.#child.request({ method: 'configure', params: { config, profile: this.#profile } })
      this.#isReady = true
      this.#configured.resolve()
    } catch (error) {
      if (!(error instanceof Ended)) fault('the settings could not be applied', error)
    }
  }

  notify(message: ToEngine): void {
    this.#child?.notify(message)
  }

  /** For a tool, a service or a route, whose caller wants the answer or the reason. */
  async call<T>(message: ToEngine, signal?: AbortSignal): Promise<T> {
    if (!this.#isReady) await within(READY_MS, this.#configured.promise)
    if (!this.#isReady || !this.#child) throw new Error(`the engine is not running: ${this.#whyAbsent}`)
    return this.#child.request(message, signal)
  }

  /** For a hook: `null`, a pass-through, whatever goes wrong. */
  async hook<T>(message: () => ToEngine, signal: AbortSignal | undefined, waitMs = 0): Promise<T | null> {
    if (!this.#isReady || !this.#child || signal?.aborted) return null
    const over = new AbortController()
    const cancel = (): void => over.abort(new Error('it missed its deadline'))
    const deadline = setTimeout(cancel, Math.min(HOOK_DEADLINE_MS + waitMs + GRACE_MS, 2 ** 31 - 1))
    signal?.addEventListener('abort', cancel)
    try {
      return await this.#child.request<T>(message(), over.signal)
    } catch (error) {
      if (!(error instanceof Ended || signal?.aborted)) fault('a hook was skipped', error)
      return null
    } finally {
      clearTimeout(deadline)
      signal?.removeEventListener('abort', cancel)
    }
  }

  async #launch(): Promise<void> {
    const started = performance.now()
    const ended = (cause: string): void => this.#restartLater(cause, performance.now() - started)
    try {
      this.#child = new Child({ answer: this.#answer, ended })
    } catch (error) {
      return ended(`could not be started (${error})`)
    }
    await this.configure(this.#config)
  }

  #restartLater(cause: string, ranMs: number): void {
    if (this.#isReady) this.#configured = Promise.withResolvers()
    this.#isReady = false
    this.#child = undefined
    if (ranMs > STEADY_MS) this.#restartMs = FIRST_RESTART_MS
    this.#whyAbsent = `it ${cause}`
    fault(`the engine ${cause}; it restarts in ${this.#restartMs / 1000} s`)
    this.#restart = setTimeout(() => contain('the restart failed', () => this.#launch()), this.#restartMs).unref()
    this.#restartMs = Math.min(2 * this.#restartMs, MAX_RESTART_MS)
  }
}

async function within(ms: number, work: Promise<void>): Promise<void> {
  const { promise: overdue, resolve } = Promise.withResolvers<void>()
  const timer = setTimeout(resolve, ms)
  await Promise.race([work, overdue]).finally(() => clearTimeout(timer))
}
