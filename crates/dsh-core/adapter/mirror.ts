// Keeps the host's registrations equal to the engine's. They outlast an engine, so a restart changes no tool list.

import { Ended } from './child.ts'
import { describeCall, sectionOrder } from './compat.ts'
import type { Engine } from './engine.ts'
import type { Agent, Context, Disposer, Execution } from './host.ts'
import { contain } from './ledger.ts'
import { mountRoute } from './routes.ts'
import type { Hooks, Section, Service, Surface, Tool } from './wire.ts'

type ToolHook = 'beforeTool' | 'afterTool' | 'toolValues' | 'observedTools'

/** What to register, under a key that changes whenever it has to be registered anew. */
type Wanted = [key: string, mount: () => Disposer | undefined]

class Registrations {
  readonly #mounted = new Map<string, Disposer | undefined>()
  revision = 0

  get size(): number {
    return this.#mounted.size
  }

  replace(wanted: Wanted[]): void {
    const keys = new Set(wanted.map(([key]) => key))
    for (const [key, dispose] of this.#mounted) {
      if (keys.has(key)) continue
      this.revision++
      this.#mounted.delete(key)
      contain('the host kept a registration', () => dispose?.())
    }
    for (const [key, mount] of wanted) {
      if (this.#mounted.has(key)) continue
      this.revision++
      // Recorded first, so that a refusal is reported once.
      this.#mounted.set(key, undefined)
      contain(`the host refused ${key.slice(0, 80)}`, () => this.#mounted.set(key, mount()))
    }
  }
}

export class Mirror {
  readonly #ctx: Context
  readonly #engine: Engine
  readonly #global = new Registrations()
  readonly #agents = new Map<string, { agent: Agent; registrations: Registrations }>()
  #patterns: Partial<Record<ToolHook, RegExp>> = {}
  #values: Service['values'] = {}
  hooks: Hooks = {
    prepare: null,
    step: null,
    beforeTool: [],
    toolWait: null,
    afterTool: [],
    toolValues: [],
    failureMarks: [],
    observedTools: [],
    runningCalls: false,
    turnStopping: null,
    sessionEvents: [],
  }

  constructor(ctx: Context, engine: Engine) {
    this.#ctx = ctx
    this.#engine = engine
  }

  watches(hook: ToolHook, tool: string): boolean {
    this.#patterns[hook] ??= anyOf(this.hooks[hook])
    return this.#patterns[hook].test(tool)
  }

  /** Grows with each change to what the agent is shown. */
  revision(agent: Agent): number {
    return this.#global.revision + (this.#agents.get(agent.id)?.registrations.revision ?? 0)
  }

  hasRegistered(agent: Agent): boolean {
    return Boolean(this.#agents.get(agent.id)?.registrations.size)
  }

  /** An agent that is still being created is not in the host's registry yet. */
  meet(agent: Agent): void {
    if (this.#agents.get(agent.id)?.agent === agent) return
    this.#agents.set(agent.id, { agent, registrations: new Registrations() })
  }

  forget(agent: Agent): void {
    this.#agents.delete(agent.id)
  }

  register(id: string | null, surface: Surface): void {
    if (id === null) return void this.#registerGlobal(surface)
    const live = this.#ctx.agents.get(id)
    if (live) this.meet(live)
    const known = this.#agents.get(id)
    known?.registrations.replace(this.#forModel(known.agent.ctx, surface))
  }

  /** What was registered on an agent's scope would outlive the plugin. The host undoes the rest. */
  clearAgents(): void {
    for (const { registrations } of this.#agents.values()) registrations.replace([])
    this.#agents.clear()
  }

  #registerGlobal(surface: Surface): void {
    const { hooks, routes, service } = surface
    this.hooks = hooks
    this.#patterns = {}
    this.#values = service?.values ?? {}
    this.#global.replace([
      ...this.#forModel(this.#ctx, surface),
      ...routes.map((path): Wanted => [`route ${path}`, () => mountRoute(this.#ctx, this.#engine, path)]),
      ...(service ? [this.#service(service)] : []),
    ])
  }

  #forModel(scope: Context, { tools, sections }: Surface): Wanted[] {
    return [...tools.map(tool => this.#tool(scope, tool)), ...sections.map(section => this.#section(scope, section))]
  }

  #tool(scope: Context, tool: Tool): Wanted {
    const output = { schema: { type: 'string' }, render: (_input: unknown, text: string) => [{ type: 'text', text }] }
    const execute = async (_input: unknown, exec: Execution): Promise<string> => {
      const call = describeCall(this.#ctx, exec)
      try {
        return await this.#engine.call({ method: 'callTool', params: { call } }, exec.signal)
      } catch (error) {
        if (!(error instanceof Ended)) throw error
        throw new Error(`${error.message}. The call may have been carried out, wholly or in part.`)
      }
    }
    return [`tool ${JSON.stringify(tool)}`, () => scope.get('tools')?.register({ ...tool, output, execute })]
  }

  #section(scope: Context, section: Section): Wanted {
    const mount = (): Disposer | undefined =>
      scope.get('systemPrompt')?.section({ ...section, order: sectionOrder(scope) })
    return [`section ${JSON.stringify(section)}`, mount]
  }

  /** Its values are not in the key: providing it anew would restart every plugin that depends on it. */
  #service({ name, methods, values }: Service): Wanted {
    const call = (method: string) => (argument: unknown) =>
      this.#engine.call({ method: 'callService', params: { method, argument: argument ?? null } })
    const members = [
      ...methods.map(method => [method, call(method)]),
      ...Object.keys(values).map(method => [method, () => structuredClone(this.#values[method])]),
    ]
    const key = `service ${name} ${members.map(([method]) => method)}`
    return [key, () => this.#ctx.provide(name, Object.fromEntries(members))]
  }
}

function anyOf(names: string[]): RegExp {
  const patterns = names.map(name => name.replace(/[^\w*]/g, '\\$&').replaceAll('*', '.*'))
  return new RegExp(`^(?:${patterns.join('|')})$`)
}
