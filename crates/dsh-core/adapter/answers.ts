// Answers the engine's questions about what only the host has.

import { type Log, liveLog, sessionStore, storedLog, storedSessions, systemPrompt, toolsAmong } from './compat.ts'
import { markSeen, seenFiles, Visits } from './files.ts'
import type { Agent, Context, Persistence } from './host.ts'
import type { SessionLog, SessionStore, StoredSession, ToAdapter } from './wire.ts'

/** About a millisecond of the host's thread. */
const PAGE_UNITS = 128 * 1024

type Question = Exclude<ToAdapter, { method: 'register' }>
type Params<Method> = Extract<Question, { method: Method; params: unknown }>['params']

export class Answers {
  readonly #ctx: Context
  readonly #visits: Visits
  /** The stored session that is being read in pages, so that the host decodes it once. */
  #paged: Log | undefined

  constructor(ctx: Context) {
    this.#ctx = ctx
    this.#visits = new Visits(ctx)
  }

  to(question: Question): unknown {
    const ctx = this.#ctx
    switch (question.method) {
      case 'callService':
        return this.#callService(question.params)
      case 'sandboxPolicy':
        return ctx.get('sandboxPolicy')?.resolve({ session: this.#agent(question.params.agent).session })
      case 'agentTools':
        return toolsAmong(ctx, this.#agent(question.params.agent), question.params.names)
      case 'promptHolds':
        return systemPrompt(this.#agent(question.params.agent).session).includes(question.params.text)
      case 'seenFiles':
        return seenFiles(ctx, this.#agent(question.params.agent), question.params.paths)
      case 'markSeen':
        return markSeen(ctx, this.#agent(question.params.agent), question.params.paths)
      case 'visited':
        return this.#visits.add(question.params.agent, question.params.call, question.params.paths)
      case 'sessionStore':
        return this.#sessionStore()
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

  #agent(id: string): Agent {
    const agent = this.#ctx.agents.get(id)
    if (!agent) throw new Error('the agent is gone')
    return agent
  }

  async #sessionStore(): Promise<SessionStore> {
    // Rows start side by side, so a store that is missing now may be on its way.
    if (!this.#ctx.get('sessionPersistence')) await this.#ctx.get('loader')?.await()
    return sessionStore(this.#ctx.get('sessionPersistence'))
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
