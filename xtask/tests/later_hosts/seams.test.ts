import assert from 'node:assert/strict'
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { test } from 'node:test'
import { eventually, StandIn, said, schemaOf } from './standin.ts'

test("a relayed message is a subagent's task, and not a parent's", async t => {
  const host = await new StandIn().load(t, 'qmd-autosearch')
  const task = 'How long until a customer gets their money back?'
  const content = ['Agent lead sent a message: ', task].map(text => ({ type: 'text', text }))
  for (const [origin, query] of [
    ['subagent', task],
    [undefined, 'refund'],
  ]) {
    const agent = host.agent({ origin })
    await host.step(agent, 1, { content, source: { kind: 'agent-message', form: 'relay' } })
    await host.finish(agent, 'grep', { pattern: 'refund', path: 'notes' }, { matches: [] })
    const [note] = await host.step(agent, 2)
    assert.ok(note.content[0].text.includes(`for "${query}"`), note.content[0].text)
  }
})

test('the schema describes each setting and rejects nothing', async () => {
  const schema = await schemaOf('qmd-autosearch')
  assert.match(schema.dict.qmdUrl.meta.description, /QMD/)
  for (const config of [undefined, null, 5, 'text', [], { limit: 'many', unknown: 1 }]) {
    assert.equal(schema['~standard'].validate(config).issues, undefined)
  }
  assert.equal(schema['~standard'].validate({ unknown: 1 }).value.unknown, 1)
})

test('where tools are chosen before the prompt is assembled, Serena is there once the agent is created', async t => {
  const services = {
    tools: { setRoot() {} },
    systemPrompt: { getSectionOrder: name => ({ TOOL_GREP: 1500 })[name] },
    sandboxPolicy: { resolve: async () => ({ mode: 'read-only', workspaceRoot: process.cwd() }) },
  }
  const host = await new StandIn(services).load(t, 'serena-guide')
  const agent = host.agent()
  assert.equal(await host.emit('agent/created', { agent, signal: new AbortController().signal }), undefined)
  host.agents.set(agent.id, agent)
  assert.equal(host.sections.get('serena:guide').order, 1510)

  const call = (name, given) => host.tools.get(name).execute(given, { agent, name, arguments: given, callId: name })
  assert.match(await call('mcp__serena__find_symbol', { name_path_pattern: 'RetryPolicy' }), /retry\.py/)
  const replacement = { name_path: 'pay', relative_path: 'shop/checkout.py', body: 'def pay(): pass' }
  await assert.rejects(call('mcp__serena__replace_symbol_body', replacement), /read-only/)
  await host.unload()
  assert.deepEqual([host.tools.size, host.sections.size], [0, 0])
})

test('under a PTC root an agent may edit if its programs may, and the errors of a patch are told', async t => {
  const tools = { setRoot() {}, get: name => (name === 'run_code' ? { name } : undefined) }
  const host = await new StandIn({ tools }).load(t, 'serena-guide', { errorWaitMs: 120_000 })
  const cwd = mkdtempSync(join(process.env.DSH_HOME, 'project-'))
  writeFileSync(join(cwd, 'pay.py'), 'def pay():\n    pass\n')
  const agent = host.agent({ cwd })
  host.agents.set(agent.id, agent)
  await host.emit('agent/created', { agent, signal: new AbortController().signal })
  const name = 'mcp__serena__insert_after_symbol'
  const insertWith = binding => {
    agent.session.requestHeader = () => ({
      system: `interface ToolArgsMap {\n  ${binding}: {\n    write: boolean;\n  };\n}`,
    })
    const given = { name_path: 'pay', relative_path: 'pay.py', body: 'paid = 1' }
    return host.tools.get(name).execute(given, { agent, name, arguments: given, callId: binding })
  }
  await assert.rejects(insertWith('read'), /may not change files/)
  assert.match(await insertWith('edit'), /\+paid = 1/)

  await host.step(agent, 1, { content: [{ type: 'text', text: 'Patch it' }], source: { kind: 'user' } })
  const input = '*** Begin Patch\n*** Add File: new.py\n+slip\n*** End Patch'
  const exec = { agent, name: 'apply_patch', arguments: { input }, callId: 'patch' }
  await host.emit('tools/execute', exec, async () => writeFileSync(join(cwd, 'new.py'), 'slip\n'))
  const [note] = await host.step(agent, 2)
  assert.match(note.content[0].text, /new\.py:1: "slip" is not defined/)
})

test('where tools are chosen early, a refusal fails the turn and not the session', async t => {
  const settings = { command: 'no-serena', failOnStartupError: true }
  const host = await new StandIn({ tools: { setRoot() {} } }).load(t, 'serena-guide', settings)
  const agent = host.agent()
  assert.equal(await host.emit('agent/created', { agent }), undefined)
  await assert.rejects(host.emit('system-prompt/assemble', {}, { agent }, assert.fail), /no-serena not found/)
})

test('where tools are chosen early, a Serena that comes late sends no guide ahead of its tools', async t => {
  const services = { tools: { setRoot() {} }, systemPrompt: { assemble: () => assert.fail('assembled again') } }
  const host = await new StandIn(services).load(t, 'serena-guide')
  const agent = host.agent()
  host.agents.set(agent.id, agent)
  assert.equal(await host.emit('system-prompt/assemble', {}, { agent }, async () => 'as collected'), 'as collected')
  assert.ok(host.sections.has('serena:guide'))
})

for (const [shape, result] of Object.entries({ 'a list': events => events, 'an object': events => ({ events }) })) {
  test(`sessions in SQLite are read through handles that give ${shape}, and live ones through snapshots`, async t => {
    const root = mkdtempSync(join(process.env.DSH_HOME, 'sessions-'))
    mkdirSync(join(root, '.segments'))
    writeFileSync(join(root, '.segments/sessions.sqlite'), '')
    const header = { id: `stored-${shape}`, version: 4, createdAt: 1, cwd: process.cwd() }
    // Longer than a page of the wire.
    const events = Array.from({ length: 300 }, (_, seq) => said(seq, `${'filler '.repeat(200)} walrus${seq}x`))
    let open = 0
    const sessionPersistence = {
      root,
      list: async () => [{ header, revision: 'r1' }],
      async open(id, access, { signal }) {
        assert.deepEqual([id, access, signal.aborted], [header.id, 'read', false])
        open++
        return { header, inheritedEventCount: 0, read: async () => result(events), close: async () => void open-- }
      },
    }
    const host = new StandIn({ sessionPersistence })
    const live = host.agent({ createdAt: 2 }, [said(0, 'an unsaved narwhal')]).session
    host.services.sessions = { list: () => [live], get: id => (id === live.id ? live : undefined) }
    await host.load(t, 'super-search')
    const find = query => eventually(async () => (await host.services.superSearch.search({ query })).hits[0])
    const [stored, unsaved] = [await find('walrus299x'), await find('narwhal')]
    assert.deepEqual([stored.sessionId, stored.seq, unsaved.sessionId, open], [header.id, 299, live.id, 0])
  })
}

test('a host whose API has changed beyond recognition still starts', async t => {
  const host = new StandIn({ tools: { guard: undefined } })
  await host.load(t, 'super-search')
  const ledger = join(process.env.DSH_HOME, 'logs/dsh-super-search.log')
  await eventually(async () =>
    (await readFile(ledger, 'utf8').catch(() => '')).includes('could not attach to this host'),
  )
})
