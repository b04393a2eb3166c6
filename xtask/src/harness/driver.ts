// A host plugin for tests: runs the operations that host.rs writes to the host's input, one JSON line each.

import { randomUUID } from 'node:crypto'
import { get } from 'node:http'
import { createInterface } from 'node:readline'
import { text } from 'node:stream/consumers'

export const inject = ['agents', 'sessions', 'tools']

const AsyncFunction = (async () => {}).constructor
const textOf = content => content.map(block => block.text ?? '').join('')

export function apply(ctx) {
  const handles = new Map()
  const keep = handle => {
    handles.set(handle.agent.id, handle)
    return handle.agent.id
  }
  const agentOptions = { provider: 'deepseek-official', model: 'deepseek-v4-flash' }
  const eventsOf = session => session.snapshotEvents?.() ?? session.events
  const address = () => `http://127.0.0.1:${ctx.get('webServer').port}`

  /** Calls the web interface's own API on the oldest host, which has no controllers to call directly. */
  async function rpc(method, payload) {
    const body = JSON.stringify({ type: 'client-request', rpcId: randomUUID(), method, payload })
    const headers = { 'content-type': 'application/json' }
    const answer = await (await fetch(`${address()}/api/${method}`, { method: 'POST', headers, body })).text()
    const { result } = JSON.parse(answer)
    if (!result?.ok) throw new Error(answer)
    return result.value
  }

  const driver = {
    /** In the web profile, gives its address, the address that logs in, and the cookie that this sets. */
    async ready() {
      await ctx.get('loader').await()
      if (!ctx.get('webServer')) return null
      const loginUrl = ctx.get('connection').authenticatedUrl?.(address()) ?? address()
      const { headers } = await fetch(loginUrl, { redirect: 'manual' })
      return { url: address(), loginUrl, cookie: headers.get('set-cookie')?.split(';')[0] ?? '' }
    },
    session: ({ method, request }) =>
      ctx.get('sessionController')?.[method](request) ?? rpc(`session.${method}`, request),
    archive: id => ctx.get('workspaceRegistry').archiveSession(id),
    command: ({ agent, line }) =>
      ctx.get('commands').execute(ctx.agents.get(agent), line, [], new AbortController().signal),
    create: async cwd =>
      keep(await ctx.agents.create({ sessionId: `session-${randomUUID()}`, meta: { cwd }, agentOptions })),
    resume: async id => keep(await ctx.agents.resume({ resumeSessionId: id, agentOptions })),
    dispose: id => handles.get(id).dispose(),
    cancel: id => ctx.agents.get(id).cancel({ kind: 'user' }),
    async turn({ agent: id, prompt, source = { kind: 'user' } }) {
      const agent = ctx.agents.get(id)
      const start = agent.session.seq
      const content = [{ type: 'text', text: prompt }]
      agent.followup({ id: randomUUID(), role: 'user', content, source })
      await agent.whenIdle()
      await ctx.sessions.flush(agent.session)
      return eventsOf(agent.session).filter(event => event.seq >= start && event.type !== 'assistant/chunk')
    },
    async call({ agent, tool, arguments: given }) {
      const call = { agent: ctx.agents.get(agent), name: tool, arguments: given, callId: randomUUID() }
      const started = performance.now()
      const result = await ctx.tools.execute({ ...call, signal: new AbortController().signal })
      const ms = performance.now() - started
      const notes = (result.additionalContexts ?? []).map(note => textOf(note.content))
      return { isError: result.isError, text: textOf(result.content), notes, ms }
    },
    eval: ({ body, input }) => AsyncFunction('ctx', 'input', 'driver', body)(ctx, input, driver),
    async get({ url, headers }) {
      const response = await new Promise((resolve, reject) =>
        get(url, { headers: Object.fromEntries(headers) }, resolve).on('error', reject),
      )
      return [response.statusCode, await text(response)]
    },
    exit: () => void setImmediate(() => ctx.get('appExit')(0)),
  }

  const wellFormed = (_key, value) => (typeof value === 'string' ? value.toWellFormed() : value)
  const lines = createInterface({ input: process.stdin })
  lines.on('line', async line => {
    const [id, operation, input] = JSON.parse(line)
    const write = outcome => console.log(`driver: ${JSON.stringify({ id, ...outcome }, wellFormed)}`)
    try {
      write({ result: await driver[operation](input) })
    } catch (error) {
      write({ error: String(error?.stack ?? error) })
    }
  })
  // Whoever drove this host is gone.
  process.stdin.on('end', driver.exit)
  ctx.effect(() => () => process.stdin.destroy())
}
