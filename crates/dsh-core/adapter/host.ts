// The parts of the host's API that the adapter uses. What some hosts lack is optional; compat.ts probes for it.

import type { IncomingMessage, ServerResponse } from 'node:http'
import type { SandboxPolicy } from './wire.ts'

export type Disposer = () => unknown

export interface Context {
  readonly tools: Tools
  readonly agents: { get(id: string): Agent | undefined }
  readonly fiber: { config: unknown }
  emit(name: 'fs/observed', target: object, observation: object, actor: { agent: Agent }): void
  emit(scope: object, name: 'tools/result', exec: Execution, result: Result): void
  waterfall(
    name: 'fs/write-intent',
    target: object,
    actor: { agent: Agent },
    fallback: Next<undefined>,
  ): Promise<{ version?: unknown } | undefined>
  get<Name extends keyof Services>(name: Name): Services[Name] | undefined
  get(name: string): Record<string, unknown> | undefined
  on<Name extends keyof Events>(name: Name, listener: Events[Name], options?: { prepend: boolean }): Disposer
  provide(name: string, service: object): Disposer
  inject(services: string[], use: (ctx: Context) => void): { dispose: Disposer }
  effect(setUp: () => Disposer): Disposer
}

interface Services {
  commands: { register(command: Command): Disposer }
  connection: Connection
  fs: { resolve(path: string): Promise<object>; stat(target: object): Promise<{ version: unknown } | undefined> }
  jobs: { list(caller: Agent | string): { id: string; kind?: string; status: string }[] }
  loader: { await(): Promise<void> }
  profileContext: { name?: string }
  sandboxPolicy: { resolve(request: { session: Session }): Partial<SandboxPolicy> }
  sessionPersistence: Persistence
  sessions: { get(id: string): Session | undefined; list(): Session[] }
  systemPrompt: SystemPrompt
  tools: Tools
  webServer: { register(route: { kind: 'exact'; path: string; handler: NodeHandler }): Disposer }
  workingDirectory: { get?(session: Session): string | undefined }
  workspaceRegistry: { archivedSessionIds?: Iterable<string> }
}

interface Command {
  name: string
  description: string
  input: { hint: string } | undefined
  handler(invocation?: { rawInput?: string }): Promise<CommandResult>
}

export interface CommandResult {
  kind: 'success' | 'error'
  text: string
}

type Next<T> = () => Promise<T>

interface Events {
  'agent/created'(payload: { agent: Agent; signal?: AbortSignal }): Promise<void>
  'agent/disposed'(payload: { agent: Agent }): void
  'agent/pre-step'(step: Step, next: Next<StepDecision>): Promise<StepDecision>
  'agent/turn-stopping'(payload: { agent: Agent; signal?: AbortSignal }): Promise<void>
  'internal/update'(config: unknown): void
  'session/event'(session: Session, event: Event): void
  'system-prompt/assemble'(assembly: unknown, context: AssembleContext, next: Next<unknown>): Promise<unknown>
  'tools/execute'(exec: Execution, next: Next<Result>): Promise<Result>
  'tools/post-execute'(exec: Execution, result: Result, next: Next<ToolDecision>): Promise<ToolDecision>
  'tools/pre-execute'(exec: Execution, next: Next<ToolDecision>): Promise<ToolDecision>
  'tools/result'(this: object, exec: Execution, result: Result): void
}

export interface Agent {
  readonly id: string
  readonly status: string
  readonly session: Session
  readonly ctx: Context
  steer(message: Message): void
}

export interface Header {
  id: string
  version?: number
  cwd?: string
  origin?: string
  parentSession?: string
  seedLength?: number
}

export interface Event {
  type: string
  seq: number
  data?: { turn?: number }
}

export interface Session {
  readonly id: string
  readonly header: Header
  readonly events?: readonly Event[]
  readonly inheritedEventCount?: number
  snapshotEvents?(): readonly Event[]
  requestHeader?(): { system?: string } | undefined
  deriveMessages?(): readonly (Message & { role: string })[]
}

export interface Message {
  content: readonly { type: string; text?: string }[]
  source?: { kind: string }
}

export interface Step {
  agent: Agent
  step: number
  messages: readonly Message[]
  signal?: AbortSignal
}

export interface StepDecision {
  kind: string
  messages: readonly Message[]
}

export interface AssembleContext {
  agent?: Agent
  signal?: AbortSignal
}

interface SystemPrompt {
  section(section: { name: string; order: number; text: string }): Disposer
  assemble(context: AssembleContext): Promise<unknown>
  getSectionOrder?(name: string): number | undefined
}

export interface Execution {
  name: string
  callId: string
  arguments: unknown
  agent?: Agent
  parent?: unknown
  signal?: AbortSignal
}

export interface Result {
  isError: boolean
  content?: Message['content']
  value?: unknown
}

export interface ToolDecision {
  kind: string
  additionalContexts?: readonly Message[]
}

interface Tools {
  get(name: string, agent: Agent): object | undefined
  guard(verdict: (exec: Execution) => string | undefined): Disposer
  register(tool: {
    name: string
    description: string
    parameters: unknown
    output: { schema: object; render(input: unknown, value: string): object[] }
    execute(input: unknown, exec: Execution): Promise<string>
  }): Disposer
}

export interface Snapshot {
  header: Header
  revision: unknown
}

export interface Persistence {
  readonly root?: unknown
  readonly config?: { root?: unknown; storage?: unknown }
  locate?(header: Header): { kind: string; path?: string } | undefined
  list(): Promise<Snapshot[]>
  listSnapshots?(): Promise<Snapshot[]>
  inspect?(id: string): Promise<{ meta: Header; events: readonly Event[] }>
  open?(id: string, access: 'read', options: { signal: AbortSignal }): Promise<StoredHandle>
}

interface StoredHandle {
  readonly header: Header
  readonly inheritedEventCount?: number
  read(): Promise<{ events: readonly Event[] } | readonly Event[]>
  close(): Promise<void>
}

export type NodeHandler = (request: IncomingMessage, response: ServerResponse) => Promise<void>

export interface Connection {
  readonly trustedHosts?: readonly string[]
  readonly fetch?: {
    register?(route: {
      path: string
      methods: string[]
      requestBody: 'buffered'
      fetch(request: Request): Promise<Response>
    }): Disposer
  }
}
