// The list and its filters.

import assert from 'node:assert/strict'
import { rmSync } from 'node:fs'
import { dirname } from 'node:path'
import { test } from 'node:test'
import { eventually, hasFocus, isInSight } from './browser.ts'
import { folderOf, logPath, writeLog } from './logs.ts'
import { visit } from './suite.ts'

const palette = await visit()
const { page, dialog, field, list, rows, selected, message } = palette
const [STAMPEDE, DOCKER, FONTS, CHINESE] = [
  'Cache stampede on the product page',
  'Faster Docker builds in CI',
  'Fonts flash on first load',
  '缓存穿透与布隆过滤器',
]
const finds = (...titles: string[]): Promise<void> => eventually(async () => (await palette.titles()).sort(), titles)

test('an empty query lists recent conversations', async () => {
  await palette.open()
  // Other tests hold conversations, which brings those to the top.
  const titles = (await palette.titles()).filter(title => [STAMPEDE, DOCKER, CHINESE, FONTS].includes(title))
  assert.deepEqual(titles, [STAMPEDE, DOCKER, CHINESE, FONTS])
  await rows.filter({ hasText: STAMPEDE }).getByText('The product page slows down').waitFor()
  await palette.pointAt(STAMPEDE)
  await message.getByText('Keep an alert on the hit rate').waitFor()
})

test('rows are grouped by conversation, with title, workspace, role and time', async () => {
  await palette.open('cache')
  await finds(STAMPEDE, DOCKER, FONTS, CHINESE)
  const group = list.getByRole('group', { name: `${STAMPEDE} storefront` })
  assert.deepEqual((await group.locator('.dss-role').allTextContents()).sort(), ['Assistant', 'You'])
  assert.match(await group.locator('.dss-time').first().innerText(), /^\d\d:\d\d$/)
  assert.equal(await palette.status(), `${await rows.count()} matches`)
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
  assert.deepEqual(new Set(await rows.locator('.dss-role').allTextContents()), new Set(['Title']))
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
  await list.getByRole('option', { name: 'Show more in this conversation (5)' }).click()
  await eventually(() => group.count(), 8)
  assert.equal(await group.nth(3).getAttribute('aria-selected'), 'true')
  assert(await hasFocus(field))
})

test('the scope bar narrows to a workspace, or to conversations without one', async () => {
  await palette.open('cache')
  await dialog.getByTitle(folderOf('infra'), { exact: true }).getByRole('radio').click()
  await finds(DOCKER)
  await eventually(() => hasFocus(field), true)
  await palette.search('wombat')
  await palette.sees('No matches')
  await dialog.getByRole('radio', { name: 'No workspace' }).click()
  await finds('Untitled')
})

test("the chips have the sidebar's names, and their numbers follow the query and the filters", async () => {
  const chips = async (): Promise<string[]> => (await dialog.locator('label.dss-chip').allTextContents()).sort()
  await palette.open('cache')
  await eventually(chips, ['All workspaces 5', 'Handbook 1', 'infra 1', 'storefront 3'])
  await dialog.getByLabel('Role').selectOption('Questions')
  await eventually(chips, ['All workspaces 2', 'storefront 2'])
  assert.equal(await rows.count(), 2)
  await palette.search('heron')
  await eventually(chips, ['All workspaces 9', 'clients/api 8', 'servers/api 1'])
})

test("all of a conversation's hits can be reached, beyond the first page too", async () => {
  await palette.open('starling')
  const more = list.getByRole('option', { name: 'Show more in this conversation' })
  for (const left of [42, 22, 2]) await more.filter({ hasText: `(${left})` }).click()
  await eventually(async () => new Set(await rows.locator('.dss-snippet').allTextContents()).size, 46)
  assert.equal(await rows.count(), 46)
  assert.equal(await palette.status(), '46 matches')
})

test('a conversation that arrives between two pages costs no row and repeats none', async t => {
  await palette.open('walnut')
  await eventually(() => dialog.getByRole('progressbar').count(), 0)
  writeLog({
    id: 'windfall',
    project: 'orchard',
    title: 'Windfall',
    daysAgo: 0,
    turns: [['A walnut fell.', 'So soon?']],
  })
  t.after(() => rmSync(dirname(logPath('windfall', 'orchard')), { recursive: true }))
  const total = (): Promise<number> =>
    page.evaluate(async () => (await (await fetch('api/super-search?q=walnut')).json()).total)
  await eventually(total, 101)
  const scrolledToEnd = async (): Promise<number> => {
    await list.evaluate(element => element.scrollTo(0, element.scrollHeight))
    return new Set((await palette.titles()).filter(title => title.startsWith('Tree'))).size
  }
  await eventually(scrolledToEnd, 100)
  assert.equal(await palette.status(), `${await rows.count()} matches`)
})

test('after a failed page or an expired snapshot, the list goes on from where it was', async () => {
  const total = (): Promise<number> =>
    page.evaluate(async () => (await (await fetch('api/super-search?q=mayfly')).json()).total)
  // Deleting a session ends every snapshot.
  async function expire(search: () => Promise<void>): Promise<void> {
    writeLog({ id: 'mayfly', project: 'orchard', daysAgo: 0, turns: [['A mayfly.', 'Briefly.']] })
    await eventually(total, 1)
    await search()
    rmSync(dirname(logPath('mayfly', 'orchard')), { recursive: true })
    await eventually(total, 0)
  }
  await expire(() => palette.open('starling'))
  const before = await rows.count()
  await rows.filter({ hasText: 'Show more' }).click()
  await eventually(() => rows.count(), before + 20)

  const scrollTop = (): Promise<number> => list.evaluate(element => element.scrollTop)
  await page.route(
    url => url.searchParams.has('offset'),
    route => route.abort(),
  )
  await expire(async () => {
    await palette.open('walnut')
    await eventually(async () => {
      await palette.press('PageDown')
      return dialog.getByRole('button', { name: 'Try again' }).count()
    }, 1)
  })
  const chosen = await palette.selected.innerText()
  await page.unrouteAll()
  await dialog.getByRole('button', { name: 'Try again' }).click()
  await eventually(() => rows.count(), 76)
  assert((await scrollTop()) > 0)
  assert.equal(await palette.selected.innerText(), chosen)
})

test('among 40 workspaces the chosen one stays in view, and a range that runs backwards can be swapped', async t => {
  for (let n = 1; n <= 40; n++) {
    const log = { id: `plot-${n}`, project: `plot-${n}` }
    writeLog({ ...log, daysAgo: 80, turns: [[n === 7 ? 'Fallow.' : 'Sow the barley.', 'Done.']] })
    t.after(() => rmSync(dirname(logPath(log.id, log.project)), { recursive: true }))
  }
  await palette.open()
  const chip = dialog.getByTitle(folderOf('plot-7'), { exact: true }).filter({ has: page.getByRole('radio') })
  await chip.click()
  await page.keyboard.type('barley')
  await palette.sees('No matches')
  await eventually(() => isInSight(chip), true)

  await palette.open('barley')
  await dialog.getByLabel('Date').selectOption('Date range')
  await dialog.getByLabel('From').fill('2999-01-01')
  await dialog.getByLabel('To', { exact: true }).fill('2001-01-01')
  await palette.sees('“From” is after “To”')
  await dialog.getByRole('button', { name: 'Swap them' }).click()
  await eventually(() => palette.status(), '39 matches')
})

test('the hit stays while the mouse crosses other rows on its way to Copy', async () => {
  await palette.open('walnut')
  await palette.pointAt(await rows.nth(6).locator('.dss-snippet').innerText())
  const box = await message.getByRole('button', { name: 'Copy' }).boundingBox()
  assert(box)
  await page.mouse.move(box.x + 5, box.y + 5, { steps: 20 })
  await page.mouse.click(box.x + 5, box.y + 5)
  await eventually(() => palette.clipboard(), await rows.nth(6).locator('.dss-snippet').innerText())
  assert.equal(await rows.nth(6).getAttribute('aria-selected'), 'true')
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
  await dialog.getByRole('button', { name: 'Search syntax' }).click()
  await palette.sees('"exact phrase"')
  await finds(DOCKER)
  await palette.search('cache -layer -font')
  await finds(STAMPEDE, CHINESE)
})
