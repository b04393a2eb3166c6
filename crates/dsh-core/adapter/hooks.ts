// Takes the host's events to the engine, for the hooks that it has registered. Downstream always runs first.

import { choosesToolsEarly, describeAgent, describeCall, inheritedEvents } from './compat.ts'
import type { Engine } from './engine.ts'
import type { Agent, AssembleContext, Context, Execution, Message, Step, StepDecision } from './host.ts'
import { contain } from './ledger.ts'
import { manifest } from './manifest.ts'
import type { Mirror } from './mirror.ts'
import { endSharedTurn, others, sharedTurn } from './shared.ts'
import type { Entering, Message as Note, Notes, ToEngine } from './wire.ts'

export function attachHooks(ctx: Context, engine: Engine, mirror: Mirror): void {
  attachPrepare(ctx, engine, mirror)
  attachStep(ctx, engine, mirror)
  attachTools(ctx, engine, mirror)
  attachRunningCalls(ctx, engine, mirror)
  attachTurnStopping(ctx, engine, mirror)
  attachObservers(ctx, engine, mirror)
}

function attachPrepare(ctx: Context, engine: Engine, mirror: Mirror): void {
  /** Resolves to the engine's reason to fail the turn, if it has one. */
  const prepare = async (agent: Agent, signal: AbortSignal | undefined): Promise<string | null> => {
    const wait = mirror.hooks.prepare
    if (wait === null) return null
    mirror.meet(agent)
    const registered = mirror.hasRegistered(agent)
    const message = (): ToEngine => ({ method: 'prepare', params: { agent: describeAgent(ctx, agent), registered } })
    return engine.hook<string>(message, signal, wait)
  }
  const toolsComeFirst = choosesToolsEarly(ctx)
  // A refusal is left to the prompt's assembly: a throw here would keep the whole session from opening.
  if (toolsComeFirst) ctx.on('agent/created', async ({ agent, signal }) => void (await prepare(agent, signal)))

  const repeated = new WeakSet<AssembleContext>()
  const gate = async (_assembly: unknown, context: AssembleContext, next: () => Promise<unknown>): Promise<unknown> => {
    const { agent, signal } = context
    // The web page assembles prompts too, only to show them.
    if (agent?.status !== 'running' || repeated.delete(context)) return next()
    const before = mirror.revision(agent)
    const refusal = await prepare(agent, signal)
    // The one way in which a plugin ends a turn, and only where the user's settings ask for it.
    if (refusal !== null) throw new Error(refusal)
    const prompt = ctx.get('systemPrompt')
    // Where this step's tools are fixed already, a second assembly would send a section ahead of its tools.
    if (mirror.revision(agent) === before || !prompt || toolsComeFirst) return next()
    // Tools and sections were collected before this listener ran.
    repeated.add(context)
    return prompt.assemble(context)
  }
  ctx.on('system-prompt/assemble', gate, { prepend: true })
}

function attachStep(ctx: Context, engine: Engine, mirror: Mirror): void {
  ctx.on('agent/pre-step', async (step, next) => {
    const decision = await next()
    const wait = mirror.hooks.step
    const turn = sharedTurn(step.agent.id)
    if (turn.furtherStep === 'asked') turn.furtherStep = 'taken'
    if (wait === null || !leadsToRequest(step, decision)) return decision
    const message = (): ToEngine => {
      const agent = describeAgent(ctx, step.agent)
      return {
        method: 'step',
        params: {
          agent,
          first: step.step === 1,
          entering: decision.messages.map(entering),
          others: others(turn, manifest.id),
        },
      }
    }
    const notes = await engine.hook<Notes>(message, step.signal, wait)
    if (notes) turn.places.set(manifest.id, notes.places)
    return notes?.messages.length ? { ...decision, messages: [...decision.messages, ...notes.messages] } : decision
  })
}

/** A step that downstream has emptied may end the turn, and a note would then cause a model call of its own. */
function leadsToRequest({ step, messages }: Step, decision: StepDecision): boolean {
  return decision.kind === 'enter' && (decision.messages.length > 0 || (step > 1 && messages.length === 0))
}

function entering({ source, content }: Message): Entering {
  return { kind: source?.kind ?? '', texts: textsOf(content) }
}

function textsOf(content: Message['content'] = []): string[] {
  return content.flatMap(({ type, text }) => (type === 'text' && text ? [text] : []))
}

function attachTools(ctx: Context, engine: Engine, mirror: Mirror): void {
  const consult = async <T>(exec: Execution, message: () => ToEngine, wait = 0): Promise<T | null> => {
    if (!mirror.watches('observedTools', exec.name)) return engine.hook<T>(message, exec.signal, wait)
    if (!exec.signal?.aborted) contain('a hook was skipped', () => engine.notify(message()))
    return null
  }

  // A guard cannot wait, so the verdict is fetched just before it.
  const denials = new WeakMap<Execution, string>()
  ctx.tools.guard(exec => denials.get(exec))
  ctx.on('tools/pre-execute', async (exec, next) => {
    const decision = await next()
    if (decision.kind === 'deny' || !mirror.watches('beforeTool', exec.name)) return decision
    const message = (): ToEngine => ({ method: 'beforeTool', params: { call: describeCall(ctx, exec) } })
    const denial = await consult<string>(exec, message, mirror.hooks.toolWait ?? 0)
    if (denial !== null) denials.set(exec, denial)
    return decision
  })

  ctx.on('tools/post-execute', async (exec, result, next) => {
    const decision = await next()
    if (!mirror.watches('afterTool', exec.name)) return decision
    const marks = mirror.hooks.failureMarks
    const output = marks.length > 0 ? textsOf(result.content).join('\n') : ''
    if (marks.length > 0 && !marks.some(mark => output.includes(mark))) return decision
    const value = mirror.watches('toolValues', exec.name) ? (result.value ?? null) : null
    const outcome = { failed: result.isError, blocked: decision.kind === 'block', value, output }
    const message = (): ToEngine => ({ method: 'afterTool', params: { call: describeCall(ctx, exec), outcome } })
    const note = await consult<Note>(exec, message)
    return note ? { ...decision, additionalContexts: [note, ...(decision.additionalContexts ?? [])] } : decision
  })
}

/** Around a tool's own work, so that the time in which a person is asked for approval is no part of it. */
function attachRunningCalls(ctx: Context, engine: Engine, mirror: Mirror): void {
  ctx.on('tools/execute', async (exec, next) => {
    const { agent, callId: id } = exec
    if (!mirror.hooks.runningCalls || !agent) return next()
    await engine.hook(() => ({ method: 'callBegins', params: { call: describeCall(ctx, exec) } }), exec.signal)
    try {
      return await next()
    } finally {
      const tell = (): void => engine.notify({ method: 'callEnded', params: { agent: describeAgent(ctx, agent), id } })
      contain('the end of a call was not passed on', tell)
    }
  })
}

function attachTurnStopping(ctx: Context, engine: Engine, mirror: Mirror): void {
  ctx.on('agent/turn-stopping', async ({ agent, signal }) => {
    const wait = mirror.hooks.turnStopping
    if (wait === null) return
    const turn = sharedTurn(agent.id)
    const message = (): ToEngine => {
      return { method: 'turnStopping', params: { agent: describeAgent(ctx, agent), others: others(turn, manifest.id) } }
    }
    const notes = await engine.hook<Notes>(message, signal, wait)
    if (notes) turn.places.set(manifest.id, notes.places)
    for (const note of notes?.messages ?? []) {
      turn.furtherStep = 'asked'
      contain('a note was not delivered', () => agent.steer(note))
    }
  })
}

function attachObservers(ctx: Context, engine: Engine, mirror: Mirror): void {
  const tell = (message: ToEngine): void => contain(`${message.method} was not passed on`, () => engine.notify(message))
  ctx.on('session/event', (session, event) => {
    if (mirror.hooks.sessionEvents.includes(event.type)) {
      const params = { header: session.header, inheritedEvents: inheritedEvents(session), event }
      tell({ method: 'sessionEvent', params })
    }
    if (event.type === 'compaction/summary') tell({ method: 'compacted', params: { agent: session.id } })
    if (event.type === 'turn/end') {
      endSharedTurn(session.id)
      tell({ method: 'turnEnded', params: { agent: session.id, turn: event.data?.turn ?? 0 } })
    }
  })
  ctx.on('agent/disposed', ({ agent }) => {
    mirror.forget(agent)
    endSharedTurn(agent.id)
    tell({ method: 'agentClosed', params: { agent: agent.id } })
  })
}
