import assert from 'node:assert/strict'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { test } from 'node:test'
import { eventually, StandIn, said, schemaOf } from './standin.ts'

const edit = { file_path: 'shop/retry.py', old_string: 'a', new_string: 'b' }

test("a note's source follows the log's version, after a tool and before a step", async t => {
  const suggester = await new StandIn().load(t, 'edit-suggester')
  const searcher = await new StandIn().load(t, 'qmd-autosearch')
  for (const version of [0, 1, 2, 3, 4, 5]) {
    const asker = searcher.agent({ version })
    await searcher.step(asker, 1, said(0, 'How long until a customer gets their money back?').data)
    await searcher.finish(asker, 'grep', { pattern: 'refund', path: 'notes' }, { matches: [] })
    const notes = {
      'qmd-autosearch': await searcher.step(asker, 2),
      'edit-suggester': await suggester.finish(suggester.agent({ version }), 'edit', edit),
    }
    for (const [plugin, [note]] of Object.entries(notes)) {
      const { summary, ...source } = note.source
      assert.deepEqual(
        source,
        version <= 3 ? { kind: 'plugin', plugin, form: 'notice' } : { kind: plugin, form: 'notice' },
      )
      assert.ok(summary.length > 0 && summary.length <= 120)
      assert.deepEqual(Object.keys(note).sort(), ['content', 'id', 'role', 'source'])
    }
  }
})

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

test('paths are taken from the directory that the agent has moved to', async t => {
  const workingDirectory = { get: () => join(process.cwd(), 'shop') }
  const host = await new StandIn({ workingDirectory }).load(t, 'edit-suggester')
  const [note] = await host.finish(host.agent(), 'edit', { ...edit, file_path: 'retry.py' })
  assert.match(note.content[0].text, /tests\/test_retry\.py/)
})

test('settings are volatile references, whose changes reach the running engine', async t => {
  const host = await new StandIn().load(t, 'edit-suggester', { enabled: false })
  assert.equal(host.config.enabled.get(), false)
  assert.deepEqual(await host.finish(host.agent(), 'edit', edit), [])
  host.config.enabled = { get: () => true }
  host.emit('loader/volatile-update', [['enabled']])
  await eventually(async () => (await host.finish(host.agent(), 'edit', edit)).length === 1)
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

test("routes go through the host's own fetch channel where it has one", async t => {
  const routes = new Map()
  const register = route => {
    routes.set(route.path, route)
    return async () => void routes.delete(route.path)
  }
  const webServer = { register: () => assert.fail('a raw route has no protection') }
  const host = await new StandIn({ connection: { fetch: { register } }, webServer }).load(t, 'super-search')
  const route = routes.get('/api/super-search')
  assert.deepEqual([route.methods, route.requestBody], [['GET', 'HEAD', 'POST'], 'buffered'])
  // The desktop app's pages have a scheme of their own, and no Origin.
  const response = await route.fetch(new Request('dsh-app://app/api/super-search?q=%E6%90%9C%E7%B4%A2'))
  assert.deepEqual([response.status, response.headers.get('cache-control')], [200, 'no-store'])
  assert.equal((await response.json()).query, '搜索')
  await host.unload()
  assert.equal(routes.size, 0)
})

for (const [check, connection] of Object.entries({
  admit: { admit: ({ headers }) => (headers.cookie ? { peer: {} } : { rejection: 401 }) },
  requestRejection: { requestRejection: ({ headers }) => (headers.cookie ? undefined : 401) },
})) {
  test(`connection.${check} alone decides on a raw route`, async t => {
    const handlers = new Map()
    const register = ({ path, handler }) => {
      handlers.set(path, handler)
      return () => handlers.delete(path)
    }
    await new StandIn({ connection, webServer: { register } }).load(t, 'super-search')
    const server = createServer(handlers.get('/api/super-search')).listen(0, '127.0.0.1')
    t.after(() => server.close())
    await once(server, 'listening')
    const get = headers => fetch(`http://127.0.0.1:${server.address().port}/api/super-search?q=a`, { headers })
    const refused = await get({})
    assert.deepEqual([refused.status, await refused.text()], [401, 'unauthorized'])
    assert.equal((await get({ cookie: 'login=1', origin: 'dsh-app://app' })).status, 200)
  })
}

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
