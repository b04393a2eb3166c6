// Answers the engine's questions about what only the host has.

import { type Log, liveLog, sessionStore, storedLog, storedSessions } from './compat.ts'
import type { Context, Persistence } from './host.ts'
import type { SandboxPolicy, SessionLog, StoredSession, ToAdapter } from './wire.ts'

/** About a millisecond of the host's thread. */
const PAGE_UNITS = 128 * 1024

type Question = Exclude<ToAdapter, { method: 'register' }>
type Params<Method> = Extract<Question, { method: Method; params: unknown }>['params']

export class Answers {
  readonly #ctx: Context
  /** The stored session that is being read in pages, so that the host decodes it once. */
  #paged: Log | undefined

  constructor(ctx: Context) {
    this.#ctx = ctx
  }

  to(question: Question): unknown {
    const ctx = this.#ctx
    switch (question.method) {
      case 'callService':
        return this.#callService(question.params)
      case 'sandboxPolicy':
        return this.#sandboxPolicy(question.params.agent)
      case 'sessionStore':
        return sessionStore(ctx.get('sessionPersistence'))
      case 'storedSessions':
        return this.#storedSessions()
      case 'liveSessions':
        return (ctx.get('sessions')?.list() ?? []).map(session => session.id)
      case 'readSession':
        return this.#readSession(question.params)
      case 'archivedSessions': {
        const ids = ctx.get('workspaceRegistry')?.archivedSessionIds
        return ids && [...ids]
      }
    }
  }

  async #callService({
    service,
    required,
    method,
    arguments: given,
  }: Params<'callService'>): Promise<unknown[] | null> {
    const found = this.#ctx.get(service)
    if (!found || [method, ...required].some(name => typeof found[name] !== 'function')) return null
    return [(await Reflect.apply(found[method] as () => unknown, found, given)) ?? null]
  }

  #sandboxPolicy(id: string): Partial<SandboxPolicy> | undefined {
    const session = this.#ctx.agents.get(id)?.session
    if (!session) throw new Error('the agent is gone')
    return this.#ctx.get('sandboxPolicy')?.resolve({ session })
  }

  async #storedSessions(): Promise<StoredSession[]> {
    const snapshots = await storedSessions(this.#store())
    return snapshots.map(({ header, revision }) => ({ id: header.id, revision: JSON.stringify(revision ?? null) }))
  }

  async #readSession({ id, fromSeq, types }: Params<'readSession'>): Promise<SessionLog> {
    const live = this.#ctx.get('sessions')?.get(id)
    const paged = this.#paged?.header.id === id ? this.#paged : undefined
    const log = live ? liveLog(live) : (paged ?? (await storedLog(this.#store(), id)))
    const page: SessionLog = { ...log, events: [], continuesAt: null }
    let units = 0
    for (const event of log.events) {
      if (event.seq < fromSeq || !types.includes(event.type)) continue
      if (units > PAGE_UNITS) {
        page.continuesAt = event.seq
        break
      }
      page.events.push(event)
      units += weight(event)
    }
    this.#paged = live || page.continuesAt === null ? undefined : log
    return page
  }

  #store(): Persistence {
    const store = this.#ctx.get('sessionPersistence')
    if (!store) throw new Error('this profile stores no sessions')
    return store
  }
}

/** Roughly the length of a value as JSON, without copying its strings. */
function weight(value: unknown): number {
  if (typeof value === 'string') return value.length
  if (typeof value !== 'object' || value === null) return 8
  return Object.values(value).reduce((sum: number, member) => sum + 16 + weight(member), 0)
}
