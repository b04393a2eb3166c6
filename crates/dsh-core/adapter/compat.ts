// All that differs between hosts. Each difference is found by probing for the feature, never by version.

import { existsSync } from 'node:fs'
import type { IncomingMessage } from 'node:http'
import { join } from 'node:path'
import type { Agent, Connection, Context, Event, Execution, Header, Persistence, Session, Snapshot } from './host.ts'
import type { AgentInfo, Call, RequestOrigin, SessionStore } from './wire.ts'

/** A SQLite store otherwise waits for as long as another process has the session's JSONL log open. */
const OPEN_MS = 10_000

export interface Log {
  header: Header
  inheritedEvents: number
  events: readonly Event[]
}

export function describeAgent(ctx: Context, agent: Agent): AgentInfo {
  const { id, session } = agent
  const { cwd, version, origin, parentSession } = session.header
  const subagent = origin === 'subagent'
  return {
    id,
    cwd: ctx.get('workingDirectory')?.get?.(session) ?? cwd ?? null,
    startingDir: cwd ?? null,
    // An older host names a fork's original here too.
    parent: (subagent && parentSession) || null,
    logVersion: version ?? 0,
    subagent,
    jobs: runningJobs(ctx, agent),
  }
}

/** Older hosts know a job's owner by its agent, and later ones by its id. A subagent's own calls are heard of anyway. */
function runningJobs(ctx: Context, agent: Agent): string[] {
  const service = ctx.get('jobs')
  const jobs = typeof service?.list === 'function' ? [agent, agent.id].flatMap(owner => service.list(owner)) : []
  return jobs.filter(job => job.status === 'running' && job.kind !== 'subagent').map(job => job.id)
}

export function describeCall(ctx: Context, exec: Execution): Call {
  const agent = exec.agent ? describeAgent(ctx, exec.agent) : null
  const nested = exec.parent !== undefined
  return { agent, id: exec.callId, name: exec.name, arguments: exec.arguments ?? null, nested }
}

/** Just after the guidance for the built-in tools, on either scale. */
export function sectionOrder(ctx: Context): number {
  const grep = ctx.get('systemPrompt')?.getSectionOrder?.('TOOL_GREP')
  return grep === undefined ? 110 : grep + 10
}

/** As last sent. The oldest hosts keep it in the request's header, and later ones among the messages. */
export function systemPrompt(session: Session): string {
  const inHeader = session.requestHeader?.()?.system
  if (inHeader !== undefined) return inHeader
  const messages = session.deriveMessages?.().filter(message => message.role === 'system') ?? []
  return messages.flatMap(message => message.content.map(block => block.text ?? '')).join('\n')
}

/** Hosts with tool executors or registry roots choose a step's tools before they assemble its prompt. */
export function choosesToolsEarly(ctx: Context): boolean {
  return ['setRoot', 'setExecutor', 'resolve'].some(method => typeof Reflect.get(ctx.tools, method) === 'function')
}

/**
 * Those of the tools that the agent has. Under a PTC root the registry shows only `run_code`, and what a program may call
 * is known only from its declaration in the prompt, in TypeScript or Python.
 */
export function toolsAmong(ctx: Context, agent: Agent, names: string[]): string[] {
  const listed = names.filter(name => ctx.tools.get(name, agent))
  const hasRoots = typeof Reflect.get(ctx.tools, 'setRoot') === 'function'
  if (listed.length > 0 || !hasRoots || !ctx.tools.get('run_code', agent)) return listed
  const prompt = systemPrompt(agent.session)
  if (!prompt) throw new Error('this host tells what a program may call only with the first request')
  return names.filter(name => prompt.includes(`\n  ${name}: `) || prompt.includes(`async def ${name}(`))
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

export function inheritedEvents(log: { header: Header; inheritedEventCount?: number }): number {
  return log.inheritedEventCount ?? log.header.seedLength ?? 0
}

export function liveLog(session: Session): Log {
  const events = session.snapshotEvents?.() ?? session.events
  if (!events) throw new Error('this host does not show the events of a live session')
  return { header: session.header, inheritedEvents: inheritedEvents(session), events }
}

export function storedSessions(store: Persistence): Promise<Snapshot[]> {
  return store.listSnapshots?.() ?? store.list()
}

/** Never through `load`, or a handle for writing: both can add events to the log. */
export async function storedLog(store: Persistence, id: string): Promise<Log> {
  if (store.open) {
    const handle = await store.open(id, 'read', { signal: AbortSignal.timeout(OPEN_MS) })
    try {
      const read = await handle.read()
      const events = 'events' in read ? read.events : read
      return { header: handle.header, inheritedEvents: inheritedEvents(handle), events }
    } finally {
      await handle.close()
    }
  }
  if (!store.inspect) throw new Error('this host cannot read a stored session')
  const { meta: header, events } = await store.inspect(id)
  return { header, inheritedEvents: inheritedEvents({ header }), events }
}

export function sessionStore(store: Persistence | undefined): SessionStore {
  if (!store) return { kind: 'jsonl', root: null }
  const root = store.root ?? store.config?.root
  const locatesJsonl = !store.locate || store.locate({ id: 'probe' })?.kind === 'jsonl'
  if (typeof root !== 'string' || !locatesJsonl) return { kind: 'other' }
  // Once a host has moved to SQLite, the JSONL files that it leaves behind get no new events.
  const hasMoved = store.config?.storage === 'sqlite' || existsSync(join(root, '.segments', 'sessions.sqlite'))
  return hasMoved ? { kind: 'other' } : { kind: 'jsonl', root }
}

/** What the engine has to check on a host that puts no check in front of a plugin's route. */
export function requestOrigin(connection: Connection, request: IncomingMessage): RequestOrigin {
  const { host = null, origin = null, 'sec-fetch-site': fetchSite = null } = request.headers
  return { host, origin, fetchSite, trustedHosts: [...(connection.trustedHosts ?? [])] }
}
