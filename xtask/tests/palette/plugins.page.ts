// What the core adds to the host's page, as a new user meets it. The tests follow on from each other.

import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import type { Locator, Page } from 'playwright-core'
import { assertAccessible } from './accessibility.ts'
import { eventually, type Palette } from './browser.ts'
import { setting } from './settings.ts'
import { visit } from './suite.ts'

const VIEWPORT = { width: 1180, height: 900 }
const PATCH = join(setting('DSH_HOME'), 'profiles/web/cordis.patch.yml')
const palette = await visit({ viewport: VIEWPORT })
const chinese = await visit({ viewport: VIEWPORT, locale: 'zh-CN', colorScheme: 'dark' })
const { page, chat, composer } = palette
const card = page.locator('.dshc-card')
const notice = page.locator('.dshc-notice')
const state = (): Promise<string> => card.getByRole('status').locator('strong').innerText()
const patch = (): string => readFileSync(PATCH, 'utf8')

async function openCard(on: Page, id: string): Promise<Locator> {
  await on.reload()
  await on
    .getByRole('button', { name: /^(Plugins|插件)$/ })
    .first()
    .click()
  await on.locator(`[data-plugin-package="dsh-${id}"]`).click()
  await on.locator('.dshc-card form').waitFor()
  return on.locator('.dshc-card')
}

function pressSave(on: Locator = card): Promise<void> {
  return on.getByRole('button', { name: /^(Save|保存)$/ }).click()
}

async function save(on: Locator = card): Promise<void> {
  await pressSave(on)
  await on.getByText(/^(Saved|已保存)$/).waitFor()
}

async function sendCommand({ page, composer }: Palette, name: string, words = ''): Promise<void> {
  await composer.click()
  await page.keyboard.type(`/${name}`)
  await page.getByRole('option', { name }).waitFor()
  await page.keyboard.type(` ${words}`)
  await page.keyboard.press('Enter')
}

test("in a new conversation a slash command answers, in the page's language, and /super-search searches", async () => {
  const answer = page.locator('.dshc-answer')
  for (const { page } of [palette, chinese]) await page.locator('[data-composer-input][contenteditable=true]').waitFor()
  await sendCommand(palette, 'edit-suggester')
  await answer.getByText(/^Off\..*Switch on “Suggest companion files”/s).waitFor()
  await sendCommand(palette, 'super-search', 'gladly')
  await answer.getByText(/^1 match\..*Gladly\./s).waitFor()
  await eventually(() => composer.evaluate(box => box === document.activeElement), true)
  await page.keyboard.type('on')
  await eventually(() => palette.draft(), 'on')
  await palette.press('Control+A', 'Backspace')
  await assertAccessible({ page, dialog: answer })
  await page.screenshot({ path: 'plugins-command.png' })
  await sendCommand(palette, 'super-search')
  await answer.getByText(/^Working\./).waitFor()

  await sendCommand(chinese, 'serena-guide', 'doctor')
  const status = chinese.page.locator('.dshc-answer').getByText(/^需要处理。Serena 无法在.*解决办法：.*最近的活动/s)
  assert.doesNotMatch(await status.innerText(), /`/)

  await chinese.composer.click()
  await chinese.page.keyboard.type('/super-search')
  await chinese.page.getByRole('option', { name: '在做什么' }).click()
  await eventually(async () => (await chinese.page.content()).includes('输入要搜索的词'), true)
  await chinese.press('Control+A', 'Backspace')
})

test('a lasting fault is announced beside the controls, with a command that runs, until it is dismissed', async () => {
  await openCard(page, 'serena-guide')
  await notice.getByText('Serena does not start in').waitFor()
  assert.equal(await notice.count(), 1, 'a plugin that is only off is no fault')
  await assertAccessible({ page, dialog: notice })
  await page.screenshot({ path: 'plugins-notice.png' })
  for (const control of [page.getByRole('switch').first(), palette.entry]) await control.click({ trial: true })

  const command = await notice.locator('code').innerText()
  const { stdout } = spawnSync('/bin/sh', ['-c', command], {
    cwd: '/',
    env: { PATH: '/usr/bin:/bin' },
    encoding: 'utf8',
  })
  assert.match(stdout, /running in the profile `web`.*out of order/s)

  await page.getByRole('button', { name: 'Collapse sidebar' }).click()
  await page.getByRole('button', { name: 'Serena Guide: Needs attention' }).click()
  await notice.waitFor()
  await page.screenshot({ path: 'plugins-rail.png' })
  await notice.getByRole('button', { name: 'Dismiss' }).click()
  await openCard(page, 'serena-guide')
  assert.equal(await state(), 'Needs attention')
  assert.equal(await page.locator('.dshc-notices > *').count(), 0)
})

test('no answer to the page holds `env`, and a save changes one line', async () => {
  const answers: Promise<string>[] = []
  page.on('response', response => answers.push(response.text().catch(() => '')))
  page.on('websocket', socket => socket.on('framereceived', frame => answers.push(Promise.resolve(`${frame.payload}`))))
  await openCard(page, 'serena-guide')
  const before = patch()
  await card.getByLabel('Tell the model its new errors').click()
  await save()
  assert.equal(patch(), before.replace('reportErrors: true', 'reportErrors: false'))

  await page.reload()
  const received = (await Promise.all(answers)).join()
  assert(received.includes('"maxServers"') && !received.includes('hunter2'))
})

test('a list has an entry a line, and one that is not touched stays as it is written', async () => {
  const before = patch()
  await openCard(page, 'super-search')
  await card.getByText('Write one on each line.').waitFor()
  await card.getByLabel('Keep out').press('Control+End')
  await page.keyboard.insertText('\n/ws/甲、乙\n/ws/b\n')
  await save()
  assert.equal(patch(), before.replace('# client\n', '# client\n      - "/ws/甲、乙"\n      - "/ws/b"\n'))
  await page.screenshot({ path: 'plugins-list.png' })
})

test('an edit outlasts a visit elsewhere, and saving with Enter leaves the keyboard in the field', async () => {
  const hits = card.getByLabel('Hits for each search')
  await hits.fill('33')
  await palette.goTo('gladly')
  await card.waitFor({ state: 'detached' })
  await page.getByRole('button', { name: 'Plugins', exact: true }).first().click()
  const tile = page.locator('[data-plugin-package="dsh-super-search"]')
  await tile.or(hits).first().waitFor()
  if (!(await hits.isVisible())) await tile.click()
  assert.equal(await hits.inputValue(), '33')
  await hits.press('Enter')
  await card.getByText('Saved', { exact: true }).waitFor()
  assert(await hits.evaluate(field => field === document.activeElement))
})

test('a value out of range is refused beside its field, and a key is changed as the file spells it', async () => {
  const before = patch()
  const row = (label: string): Locator => card.locator('.dshc-row').filter({ hasText: label })
  await openCard(page, 'super-search')
  await row('Hits for each search').getByText('It has to be from 1 to 200.').waitFor()
  await card.getByLabel('Hits for each search').fill('500')
  await pressSave()
  await row('Hits for each search').getByText('Not saved: it has to be from 1 to 200.').waitFor()

  await openCard(page, 'qmd-autosearch')
  assert.equal(await state(), 'Off')
  await card.getByLabel('Files in a note').fill('0')
  await card.getByLabel('Longest wait').fill('90000')
  await pressSave()
  await row('Files in a note').getByText('Not saved: it has to be at least 1.').waitFor()
  await row('Longest wait').getByText('Not saved: it has to be from 0 to 60000.').waitFor()
  await assertAccessible({ page, dialog: card })
  await page.screenshot({ path: 'plugins-refused.png' })
  assert.equal(patch(), before)

  await card.getByLabel('Files in a note').fill('3')
  await card.getByLabel('Longest wait').fill('900')
  await save()
  assert.equal(patch(), before.replace('wait_ms: 700', 'wait_ms: 900'))
  assert.equal(await card.getByLabel('Longest wait').inputValue(), '900')
})

test("an edit outlasts a failed request, and another tab's save is neither undone nor overwritten unseen", async () => {
  const wait = card.getByLabel('Longest wait')
  await wait.fill('800')
  await card.getByLabel('Files in a note').fill('9')
  await card.getByLabel('Files in a note').fill('3')
  await page.route('**/api/qmd-autosearch/status', route => route.abort())
  await card.getByText('Asking the plugin…').waitFor()
  await page.unrouteAll()
  await card.getByText('Off', { exact: true }).waitFor()
  assert.equal(await wait.inputValue(), '800')

  const other = await openCard(chinese.page, 'qmd-autosearch')
  await other.getByLabel('每条提示的文件数').fill('4')
  await other.getByLabel('最长等待时间').fill('600')
  await save(other)
  await pressSave()
  await card.getByText('it was changed to 600 elsewhere').waitFor()
  await save()
  assert.match(patch(), /limit: 4 .*wait_ms: 800/s)
})

test('a broken file is named with its line, and a wrong value is a fault that goes when it is mended', async () => {
  const before = patch()
  const other = chinese.page.locator('.dshc-card')
  writeFileSync(PATCH, before.replace('  limit: 4', '\tlimit: 4'))
  const line = before.split('\n').findIndex(line => line.includes('limit: 4')) + 1
  await card
    .getByRole('status')
    .getByText(`is not in force, so the earlier settings still apply: line ${line}:`)
    .waitFor()
  // All four plugins have a notice of it.
  await eventually(() => notice.count(), 4)
  assert(await page.locator('.dshc-notices').evaluate(all => all.scrollHeight <= all.clientHeight), 'one is cut off')
  await page.screenshot({ path: 'plugins-broken.png' })
  await card.getByLabel('Files in a note').fill('')
  await pressSave()
  await card.getByRole('alert').getByText(`line ${line}: it is not valid YAML: found`).waitFor()
  await card.getByRole('alert').getByText('Mend that line').waitFor()
  await other.getByLabel('每条提示的文件数').fill('2')
  await pressSave(other)
  await other.getByRole('alert').getByText(`第 ${line} 行：不是有效的 YAML`).waitFor()

  writeFileSync(PATCH, before.replace('limit: 4', 'limit: 0'))
  await other.getByRole('status').getByText('有误（取值应不小于 1），沿用上一个有效值').waitFor()
  await save()
  assert.equal(await card.getByLabel('Files in a note').inputValue(), '5')
  await eventually(state, 'Off')
})

test('the route sets nothing that starts a program, and needs the login and a POST', async () => {
  const before = patch()
  const route = (name: string, entry: unknown): string =>
    new URL(
      `/api/serena-guide/settings?edits=${encodeURIComponent(JSON.stringify([{ name, over: true, entry }]))}`,
      page.url(),
    ).href
  const { refused } = await (await page.request.post(route('command', 'other'))).json()
  assert.match(refused.command.en, /only in the file/)
  assert.equal((await page.request.get(route('guard', false))).ok(), false)
  assert.equal((await fetch(route('guard', false), { method: 'POST' })).status, 401)
  assert.equal(patch(), before)
})

test('edit-suggester is switched on in its form, and stays on when another field is saved', async () => {
  await openCard(page, 'edit-suggester')
  assert.equal(await state(), 'Off')
  await card.getByLabel('Suggest companion files').click()
  await save()
  await eventually(state, 'Working')
  assert.match(patch(), /Enabled: true/)
  await card.getByLabel('Files in a note').fill('4')
  await save()
  assert.match((await card.locator('pre').textContent()) ?? '', /maxCompanions: 4/)
  assert.equal(await state(), 'Working')
})

test("its first note shows as one line under the turn, and its slash command gives the page's status", async () => {
  const sentence = await card.getByRole('status').locator('p').innerText()
  await palette.goTo('gladly')
  await composer.fill('Give up after three attempts')
  await palette.press('Enter')
  await chat.getByText('1 note to the model, from Edit Suggester').click()
  await chat.locator('.dshc-notes').getByText('tests/test_retry.py').waitFor()
  assert.equal(await chat.locator('.dshc-notes').count(), 1)

  await sendCommand(palette, 'edit-suggester')
  await chat
    .getByText(`Working. ${sentence.split(' ').slice(0, 3).join(' ')}`)
    .first()
    .waitFor()
  assert.equal(await page.locator('.dshc-answer').count(), 0)
  await page.screenshot({ path: 'plugins-chat.png' })
})

for (const { on, look, note } of [
  { on: page, look: 'light', note: /^Pointed the model to \d files?, after a change to shop\/retry.py\.$/ },
  { on: chinese.page, look: 'dark', note: /^shop\/retry.py 改动后，提醒模型查看 \d 个文件。$/ },
]) {
  test(`the ${look} card is accessible, and tells of the note in a sentence`, async () => {
    const card = await openCard(on, 'edit-suggester')
    await card.getByRole('listitem').getByText(note).waitFor()
    await assertAccessible({ page: on, dialog: card })
    await card.screenshot({ path: `plugins-${look}.png` })
  })
}

test('the line under a turn says what the turn has left open', async () => {
  await card.getByLabel("Check each turn's changes").click()
  await save()
  await palette.goTo('gladly')
  await composer.fill('Rename RetryPolicy to Backoff')
  await palette.press('Enter')
  await chat.locator('.dshc-notes summary').getByText('README.md:3').waitFor()
})

test('with no prompt, a notice goes once Serena is mended, and the status says that errors are not checked', async () => {
  const notice = chinese.page.locator('.dshc-notice')
  await notice.getByText('Serena 无法在').waitFor()
  rmSync(join(setting('DSH_HOME'), '../serena.broken'))
  await openCard(page, 'serena-guide')
  await card.getByText('New errors are not checked, since “Tell the model its new errors” is off.').waitFor()
  await eventually(state, 'Working')
  await notice.waitFor({ state: 'detached' })
})
