// What the palette says when an answer is empty, partial, unfinished or missing.

import assert from 'node:assert/strict'
import { rmSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { test } from 'node:test'
import type { Route } from 'playwright-core'
import { assertAccessible } from './accessibility.ts'
import { eventually } from './browser.ts'
import { logPath } from './logs.ts'
import { isSearch, visit } from './suite.ts'

const MESSAGES = '**/api/super-search/messages?*'
const palette = await visit()
const { page, dialog, rows } = palette

test('no match says what was searched, and Enter does nothing', async () => {
  await palette.open('xylophone')
  await palette.sees(/Searched [\d,]+ entries in \d+ conversations\..*never searched/)
  await palette.press('Enter')
  await assertAccessible(palette)
})

test('near matches are set apart from whole ones', async () => {
  await palette.open('cache hit rate')
  assert.equal(await palette.status(), '1 match and 2 near matches')
  assert.deepEqual(await rows.evaluateAll(all => all.map(row => row.querySelector('.dss-badge')?.textContent)), [
    undefined,
    'Near',
    'Near',
  ])

  await palette.search('database load cache')
  await palette.list.getByText('Near matches').waitFor()
  assert.equal(await palette.status(), `${await rows.count()} near matches`)
  await assertAccessible(palette)
  await page.screenshot({ path: 'near-matches.png' })
})

test('a conversation whose words lie in several messages shows a row for each', async () => {
  await palette.open('redis alert')
  const group = palette.list.getByRole('group').first()
  await group.getByText('Has every word, in several messages').waitFor()
  assert.deepEqual((await group.locator('mark').allTextContents()).sort(), ['Redis', 'alert'])
})

test('a mended word is named and marked, and can be searched as typed', async () => {
  await palette.open('lokcfile')
  await palette.sees('Showing results for “lockfile”')
  await eventually(() => palette.message.locator('mark').allTextContents(), ['lockfile'])
  await assertAccessible(palette)
  await dialog.getByRole('button', { name: 'Search for “lokcfile” as typed' }).click()
  await palette.sees('No matches')
})

test('an exclusion that leaves nothing says what it left out', async () => {
  await palette.open('lockfile -layer')
  await palette.sees('1 match was left out by -layer')
})

test('a pasted query that is too long is cut, and says so', async () => {
  await palette.open('布隆过滤器 '.repeat(20_000))
  await palette.sees('The query is too long')
  assert.deepEqual(await palette.titles(), ['缓存穿透与布隆过滤器'])
})

test('a skipped log is named, with the reason', async t => {
  const log = logPath('garbled', 'infra')
  writeFileSync(log, 'neither zstd nor JSON')
  t.after(() => rmSync(dirname(log), { recursive: true }))
  await palette.open('cache')
  await dialog.getByText('could not be read in full').click()
  const item = dialog.getByRole('listitem').filter({ hasText: 'garbled' })
  assert.match(await item.innerText(), /^\w.+\n.*session\.jsonl\.zstd$/)
  await assertAccessible(palette)
})

test('indexing shows its progress, and the answer renews itself without losing the selection', async () => {
  // So small a history is indexed at once, so the engine's answers are held at an earlier stage.
  let stage: object | undefined = { complete: false, indexed: 500, total: 2000 }
  await page.route(isSearch, async route => {
    const json = await (await route.fetch()).json()
    const hits = stage ? json.hits.slice(0, 3) : json.hits
    await route.fulfill({ json: { ...json, hits, index: { ...json.index, ...stage } } })
  })
  await palette.open('cache')
  await palette.sees('Indexing 500 of 2,000 conversations')
  await assertAccessible(palette)
  await palette.press('ArrowDown')
  const chosen = await palette.selected.getAttribute('id')
  stage = { ...stage, indexed: 1500 }
  await eventually(() => dialog.getByRole('progressbar').getAttribute('value'), '1500')
  stage = undefined
  await eventually(() => rows.count(), 5)
  assert.equal(await dialog.getByRole('progressbar').count(), 0)
  assert.equal(await palette.selected.getAttribute('id'), chosen)
})

test('how a query was read is said, and can be undone', async () => {
  await palette.open('gearbox today')
  await palette.sees('“today” was read as')
  await dialog.getByRole('button', { name: 'Search as typed' }).click()
  await dialog.getByText('was read as').waitFor({ state: 'detached' })
  await palette.search('rm -rf gearbox')
  await palette.sees('“-rf” was searched as text')
  await palette.search('gearbox -mend')
  await palette.sees('“-mend” was read as an exclusion')
})

test('an error is drawn with its fix, and a file with what was asked', async () => {
  await palette.open('gearbox.ini')
  await dialog.getByLabel('Role').selectOption('Errors')
  await palette.selected.getByText('Fixed').waitFor()
  assert.match(await dialog.locator('.dss-story').innerText(), /succeeded.*cat gearbox.ini.*File gearbox.ini/s)
  await assertAccessible(palette)
  await page.screenshot({ path: 'story.png' })
  await dialog.getByLabel('Role').selectOption('Files')
  await palette.selected.getByText('You had asked: Mend the gearbox').waitFor()
})

test('a failure says what is wrong and what to do, and can be tried again', async () => {
  const failures: [answer: (route: Route) => Promise<void> | undefined, advice: RegExp][] = [
    [
      route => route.fulfill({ status: 500, json: { error: 'the disk is <b>full</b>' } }),
      /its status.*is <b>full<\/b>/s,
    ],
    [route => route.fulfill({ status: 401, body: 'unauthorized' }), /Open the address that it printed/],
    [route => route.fulfill({ status: 404 }), /plugin is not running/],
    [route => route.abort('connectionrefused'), /Check that it is still running/],
    [() => undefined, /took too long/],
  ]
  await palette.open()
  for (const [index, [answer, advice]] of failures.entries()) {
    await page.route(isSearch, answer)
    await palette.search(`cache${' cache'.repeat(index)}`)
    assert.match(await dialog.getByRole('alert').innerText(), advice)
  }
  await assertAccessible(palette)
  await page.unrouteAll({ behavior: 'ignoreErrors' })
  await dialog.getByRole('button', { name: 'Try again' }).click()
  await eventually(() => rows.count(), 5)
})

test('a preview that fails leaves the list in use, and can be tried again', async () => {
  await page.route(MESSAGES, route => route.abort())
  await palette.open('cache')
  await palette.preview.getByRole('alert').getByText('could not be read').waitFor()
  assert.equal(await rows.count(), 5)
  await page.unrouteAll()
  await palette.preview.getByRole('button', { name: 'Try again' }).click()
  await palette.message.waitFor()
})

test('while a preview is slow it shows no other message, and Copy waits for the right one', async () => {
  await palette.open('heron awake')
  await palette.message.waitFor()
  const { promise: released, resolve: release } = Promise.withResolvers<void>()
  await page.route(MESSAGES, route => released.then(() => route.continue()))
  await palette.press('ArrowDown', 'Control+C')
  await palette.preview.getByText('Loading…').waitFor()
  assert.equal(await palette.preview.getByRole('article').count(), 0)
  release()
  await eventually(() => palette.clipboard(), await palette.selected.locator('.dss-snippet').innerText())
})
