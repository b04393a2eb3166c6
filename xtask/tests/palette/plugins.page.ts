// What the core adds to the host's page, as a new user meets it. The tests follow on from each other.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import type { Locator, Page } from 'playwright-core'
import { assertAccessible } from './accessibility.ts'
import { eventually } from './browser.ts'
import { visit } from './suite.ts'

const VIEWPORT = { width: 1180, height: 900 }
const palette = await visit({ viewport: VIEWPORT })
const { page, chat, composer } = palette
const card = page.locator('.dshc-card')
const notice = page.locator('.dshc-notice')
const state = (): Promise<string> => card.getByRole('status').locator('strong').innerText()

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

async function save(): Promise<void> {
  await card.getByRole('button', { name: 'Save' }).click()
  await card.getByText('Saved').waitFor()
}

test('a lasting fault is announced until it is dismissed, and then not again', async () => {
  await notice.getByText('no-such-serena').first().waitFor()
  assert.equal(await notice.count(), 1, 'a plugin that is only off is no fault')
  await assertAccessible({ page, dialog: notice })
  await page.screenshot({ path: 'plugins-notice.png' })
  await notice.getByRole('button', { name: 'Dismiss' }).click()
  await openCard(page, 'serena-guide')
  assert.equal(await state(), 'Needs attention')
  assert.equal(await notice.count(), 0)
})

test('no answer to the page holds `env`, and saving one field keeps it', async () => {
  const answers: Promise<string>[] = []
  page.on('response', response => answers.push(response.text().catch(() => '')))
  page.on('websocket', socket => socket.on('framereceived', frame => answers.push(Promise.resolve(`${frame.payload}`))))
  await openCard(page, 'serena-guide')
  await card.getByLabel('Serenas at once').fill('2')
  await save()
  await eventually(async () => (await card.locator('pre').textContent())?.includes('maxServers: 2'), true)

  await page.reload()
  const received = (await Promise.all(answers)).join()
  assert(received.includes('"maxServers"') && !received.includes('hunter2'))
})

test('a wrong value is a fault that goes when it is mended', async () => {
  await openCard(page, 'qmd-autosearch')
  assert.equal(await state(), 'Off')
  await card.getByLabel('Files in a note').fill('0')
  await save()
  await notice.getByText('limit').waitFor()
  await card.getByLabel('Files in a note').fill('')
  await save()
  await notice.waitFor({ state: 'detached' })
})

test('edit-suggester is switched on in its form, and stays on when another field is saved', async () => {
  await openCard(page, 'edit-suggester')
  assert.equal(await state(), 'Off')
  await card.getByLabel('Suggest companion files').click()
  await save()
  await eventually(state, 'Working')
  await card.getByLabel('Files in a note').fill('4')
  await save()
  await eventually(async () => (await card.locator('pre').textContent())?.includes('maxCompanions: 4'), true)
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

  await composer.click()
  await page.keyboard.type('/edit-suggester')
  await page.getByRole('option', { name: 'edit-suggester' }).waitFor()
  await palette.press('Enter')
  await chat
    .getByText(`Working. ${sentence.split(' ').slice(0, 3).join(' ')}`)
    .first()
    .waitFor()
  await page.screenshot({ path: 'plugins-chat.png' })
})

for (const look of [
  { colorScheme: 'light', locale: 'en-US', working: 'Working' },
  { colorScheme: 'dark', locale: 'zh-CN', working: '工作中' },
] as const) {
  test(`the card is accessible in ${look.colorScheme} ${look.locale}, and lists the note`, async () => {
    const { page } = await visit({ ...look, viewport: VIEWPORT })
    await page.locator('.dshc-notice button').click()
    const card = await openCard(page, 'edit-suggester')
    await card.getByText(look.working, { exact: true }).waitFor()
    await card.getByRole('listitem').getByText('suggest Payments').waitFor()
    await assertAccessible({ page, dialog: card })
    await page.screenshot({ path: `plugins-${look.colorScheme}.png` })
  })
}

test('the line under a turn says what the turn has left open', async () => {
  await openCard(page, 'edit-suggester')
  await card.getByLabel("Check each turn's changes").click()
  await save()
  await palette.goTo('gladly')
  await composer.fill('Rename RetryPolicy to Backoff')
  await palette.press('Enter')
  await chat.locator('.dshc-notes summary').getByText('README.md:3').waitFor()
})
