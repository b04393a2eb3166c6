// The list, its filters and the preview.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { eventually, hasFocus, isInSight } from './browser.ts'
import { folderOf } from './logs.ts'
import { MARKUP, PASTE, TTL_ANSWER } from './samples.ts'
import { visit } from './suite.ts'

const palette = await visit()
const { page, dialog, field, list, rows, selected, preview, message } = palette
const [STAMPEDE, DOCKER, FONTS, CHINESE] = [
  'Cache stampede on the product page',
  'Faster Docker builds in CI',
  'Fonts flash on first load',
  '缓存穿透与布隆过滤器',
]
const finds = (...titles: string[]): Promise<void> => eventually(async () => (await palette.titles()).sort(), titles)

test('an empty query lists recent conversations', async () => {
  await palette.open()
  // Another test continues one conversation, which brings it to the top.
  const titles = (await palette.titles()).filter(title => title !== 'One mention')
  assert.deepEqual(titles.slice(0, 4), [STAMPEDE, DOCKER, CHINESE, FONTS])
  await palette.pointAt(STAMPEDE)
  await message.getByText('Keep an alert on the hit rate').waitFor()
})

test('rows are grouped by conversation, with title, workspace, role and time', async () => {
  await palette.open('cache')
  await finds(STAMPEDE, DOCKER, FONTS, CHINESE)
  const group = list.getByRole('group', { name: `${STAMPEDE} storefront` })
  assert.deepEqual((await group.locator('.dss-role').allTextContents()).sort(), ['Assistant', 'You'])
  assert.match(await group.locator('.dss-time').first().innerText(), /^\d\d:\d\d$/)
  assert.equal(await dialog.getByRole('status').textContent(), '6 matches')
  const marks = await list.locator('mark').allTextContents()
  assert.deepEqual(
    marks.map(mark => mark.toLowerCase()),
    Array(6).fill('cache'),
  )
})

test('a matching title ranks its conversation, and has a row only where no message matches', async () => {
  await palette.open('cache')
  assert.equal((await palette.titles())[0], STAMPEDE)
  await palette.search('stampede')
  assert.deepEqual(await rows.locator('.dss-role').allTextContents(), ['Title'])
  await palette.search('')
  await dialog.getByLabel('Role').selectOption('Titles')
  await palette.answered()
  await rows.filter({ hasText: STAMPEDE }).waitFor()
})

test('a match deep in a long message is in sight, in the row and in the preview', async () => {
  for (const word of ['证书', 'marmot']) {
    await palette.open(word)
    assert(await isInSight(selected.locator('mark')), word)
    await eventually(() => message.locator('mark').allTextContents(), [word])
    assert(await isInSight(message.locator('mark')), word)
    assert(await isInSight(message.getByRole('button', { name: 'Copy' })), word)
  }
})

test('arrows keep the selection in sight, stop at the ends, and bring further pages', async () => {
  await palette.open('walnut')
  const first = await selected.textContent()
  await palette.press('ArrowUp')
  assert.equal(await selected.textContent(), first)
  assert.equal(await rows.count(), 16)
  await palette.press('PageDown', 'PageDown')
  await eventually(() => rows.count(), 76)
  await palette.press('PageDown', 'ArrowDown')
  assert(await isInSight(selected))
  assert.equal(await field.getAttribute('aria-activedescendant'), await rows.nth(19).getAttribute('id'))

  await list.hover()
  await page.mouse.wheel(0, 100_000)
  await eventually(async () => new Set(await palette.titles()).size, 100)
  await palette.press(...Array(17).fill('PageDown'))
  assert.equal(await rows.last().getAttribute('aria-selected'), 'true')

  await palette.search('walnut ripe')
  assert.equal(await rows.first().getAttribute('aria-selected'), 'true')
  assert(await isInSight(selected))
})

test('a conversation with many hits is folded, and unfolds in place', async () => {
  await palette.open('heron')
  const group = list.getByRole('group', { name: 'Many mentions clients/api' }).getByRole('option')
  assert.equal(await group.count(), 4)
  await list.getByRole('option', { name: 'Show 5 more in this conversation' }).click()
  assert.equal(await group.count(), 8)
  assert.equal(await group.nth(3).getAttribute('aria-selected'), 'true')
  assert(await hasFocus(field))
})

test('the scope bar narrows to a workspace, or to conversations without one', async () => {
  await palette.open('cache')
  await dialog.getByTitle(folderOf('infra'), { exact: true }).getByRole('radio').click()
  await finds(DOCKER)
  await eventually(() => hasFocus(field), true)
  await dialog.getByRole('radio', { name: 'No workspace' }).click()
  await palette.sees('No matches')
  await palette.search('wombat')
  await finds('Untitled')
})

test('role and date filters', async () => {
  await palette.open('cache')
  const [role, date] = [dialog.getByLabel('Role'), dialog.getByLabel('Date')]
  await role.selectOption('Questions')
  await finds(STAMPEDE, CHINESE)
  await role.selectOption('Answers')
  await finds(STAMPEDE, DOCKER, FONTS)
  await date.selectOption('Past 7 days')
  await finds(STAMPEDE, DOCKER)
  await date.selectOption('Date range')
  const day = new Date(Date.now() - 3 * 86_400_000).toLocaleDateString('sv')
  await dialog.getByLabel('From', { exact: true }).fill(day)
  await dialog.getByLabel('To', { exact: true }).fill(day)
  await finds(DOCKER)

  await palette.search('ocelot')
  await dialog.getByRole('button', { name: 'Clear filters' }).click()
  await palette.answered()
  await palette.sees('No matches')
  await role.selectOption('With subagents')
  await list.getByRole('group', { name: 'Subagent' }).waitFor()
})

test('the syntax that the hint shows works', async () => {
  await palette.open('"layer cache"')
  await palette.sees('"exact phrase"')
  await finds(DOCKER)
  await palette.search('cache -layer -font')
  await finds(STAMPEDE, CHINESE)
})

test('the preview shows the hit among its neighbours, and reads on in both directions', async () => {
  await palette.open('quartz')
  const texts = (): Promise<string[]> => preview.locator('.dss-text').allTextContents()
  await eventually(texts, ['Answer 5', 'Question 6', 'The clock runs on a quartz crystal.', 'Question 7', 'Answer 7'])
  await preview.getByRole('button', { name: 'Show earlier messages (9)' }).click()
  await preview.getByText('Question 1', { exact: true }).waitFor()
  assert(await isInSight(message.locator('mark')))
  await preview.getByRole('button', { name: 'Show later messages (586)' }).click()
  await preview.getByRole('button', { name: 'Show later messages (566)' }).waitFor()
  assert.equal(new Set(await texts()).size, 34)
  assert.equal(await message.count(), 1)
})

test('a message is copied whole, by key or by button', async () => {
  await palette.open('jitter')
  await palette.press('Control+C')
  await eventually(() => palette.clipboard(), TTL_ANSWER)
  await message.getByText('Copied').waitFor()
  await palette.press('Control+A', 'Control+C')
  await eventually(() => palette.clipboard(), 'jitter')

  // The engine sends only the start of so long a neighbour.
  await palette.search('groundhog')
  const neighbour = preview.getByRole('article').filter({ hasText: 'pasted log' })
  await neighbour.getByRole('button', { name: 'Copy' }).click()
  await eventually(async () => (await palette.clipboard()) === PASTE, true)
  await neighbour.getByRole('button', { name: 'Show the whole message' }).click()
  await eventually(async () => (await neighbour.locator('.dss-text').textContent()) === PASTE, true)
})

test('markup in a conversation stays text', async () => {
  await palette.open('pangolin onerror')
  await eventually(() => message.locator('.dss-text').allTextContents(), [MARKUP])
  await finds('<i>pangolin</i>')
  assert.equal(await dialog.locator('img, i, .dss-text b, .dss-snippet b').count(), 0)
})
