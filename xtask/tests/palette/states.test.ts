// What the palette says when an answer is empty, partial, unfinished or missing.

import assert from 'node:assert/strict'
import { rmSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { test } from 'node:test'
import { assertAccessible } from './accessibility.ts'
import { eventually } from './browser.ts'
import { logPath } from './logs.ts'
import { isSearch, visit } from './suite.ts'

const palette = await visit()
const { page, dialog, rows } = palette

test('no match says what was searched, and Enter does nothing', async () => {
  await palette.open('xylophone')
  await palette.sees(/Searched \d+ messages in \d+ conversations\..*never reasoning or tool output/)
  await palette.press('Enter')
  await assertAccessible(palette)
})

test('partial matches are flagged', async () => {
  await palette.open('lockfile xylophone')
  await palette.sees('These are partial matches')
  assert.deepEqual(await palette.titles(), ['Faster Docker builds in CI'])
  await assertAccessible(palette)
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
  const chosen = await palette.selected.textContent()
  stage = { ...stage, indexed: 1500 }
  await eventually(() => dialog.getByRole('progressbar').getAttribute('value'), '1500')
  stage = undefined
  await eventually(() => rows.count(), 5)
  assert.equal(await dialog.getByRole('progressbar').count(), 0)
  assert.equal(await palette.selected.textContent(), chosen)
})

test('a failure gives its reason, and can be tried again', async () => {
  await page.route(isSearch, route => route.fulfill({ status: 500, json: { error: 'the disk is <b>full</b>' } }))
  await palette.open('cache')
  assert.match(await dialog.getByRole('alert').innerText(), /Search failed\s+the disk is <b>full<\/b>/)
  await assertAccessible(palette)

  await page.route(isSearch, route => route.fulfill({ status: 403, body: 'forbidden' }))
  await dialog.getByRole('button', { name: 'Try again' }).click()
  await palette.sees('HTTP 403')
  await page.unrouteAll()
  await dialog.getByRole('button', { name: 'Try again' }).click()
  await eventually(() => rows.count(), 5)
})

test('a preview that fails leaves the list in use', async () => {
  await page.route('**/api/super-search/messages?*', route => route.abort())
  await palette.open('cache')
  await palette.preview.getByRole('alert').getByText('could not be read').waitFor()
  assert.equal(await rows.count(), 5)
})
