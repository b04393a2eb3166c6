// A small host with the API that later hosts' source shows. A test gives it the services that it is about.

import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { setTimeout } from 'node:timers/promises'

const plugins = JSON.parse(process.env.PLUGINS)

export class StandIn {
  listeners = new Map()
  tools = new Map()
  sections = new Map()
  agents = new Map()
  disposers = []

  constructor(services = {}) {
    const keep = map => entry => {
      map.set(entry.name, entry)
      return () => map.delete(entry.name)
    }
    this.services = {
      ...services,
      tools: { guard: () => () => {}, get: name => ({ name }), register: keep(this.tools), ...services.tools },
      systemPrompt: { section: keep(this.sections), assemble: async () => ({}), ...services.systemPrompt },
    }
    const scope = disposers => ({
      tools: this.services.tools,
      agents: this.agents,
      get: name => this.services[name],
      on: (name, listener) => this.listeners.set(name, listener),
      provide: (name, service) => {
        this.services[name] = service
        return () => delete this.services[name]
      },
      effect: setUp => disposers.push(setUp()),
      inject: (names, use) => {
        if (names.every(name => this.services[name])) use(scope(disposers))
        return { dispose() {} }
      },
    })
    this.ctx = scope(this.disposers)
  }

  /** Loads a bundle as the host's loader does, and unloads it when the test ends. */
  async load(t, plugin, settings = {}) {
    const { Config, apply } = await import(plugins[plugin].module)
    this.config = Config['~standard'].validate({ ...plugins[plugin].settings, ...settings }).value
    t.after(() => this.unload())
    await apply(this.ctx, this.config)
    return this
  }

  unload() {
    return Promise.all(this.disposers.splice(0).map(dispose => dispose()))
  }

  agent(header = {}, events = []) {
    const id = `session-${randomUUID()}`
    const session = { id, header: { id, version: 4, cwd: process.cwd(), ...header }, snapshotEvents: () => events }
    return { id, status: 'running', session, ctx: this.ctx }
  }

  emit(name, ...payload) {
    return this.listeners.get(name)?.(...payload)
  }

  /** The notes that follow a successful call. */
  async finish(agent, name, given, value) {
    const exec = { agent, name, arguments: given, callId: randomUUID() }
    await this.emit('tools/pre-execute', exec, async () => ({ kind: 'allow' }))
    const decision = await this.emit('tools/post-execute', exec, { isError: false, value }, async () => ({
      kind: 'accept',
    }))
    return decision.additionalContexts ?? []
  }

  /** The notes that enter a step. */
  async step(agent, step, ...messages) {
    const decision = await this.emit('agent/pre-step', { agent, step, messages }, async () => ({
      kind: 'enter',
      messages,
    }))
    return decision.messages.slice(messages.length)
  }
}

export async function schemaOf(plugin) {
  return (await import(plugins[plugin].module)).Config
}

export function said(seq, text) {
  const data = { id: randomUUID(), role: 'user', content: [{ type: 'text', text }], source: { kind: 'user' } }
  return { type: 'user/message', seq, time: Date.now(), data }
}

export async function eventually(find) {
  for (let attempt = 0; attempt < 2400; attempt++) {
    const found = await find()
    if (found) return found
    await setTimeout(50)
  }
  assert.fail(`never true: ${find}`)
}
