// Enter: the host shows the message, or the palette says why not.

import assert from 'node:assert/strict'
import { rmSync } from 'node:fs'
import { dirname } from 'node:path'
import { test } from 'node:test'
import { eventually, hasFocus, isInSight } from './browser.ts'
import { logPath, writeLog } from './logs.ts'
import { isSearch, visit } from './suite.ts'

const palette = await visit()
const { page, preview, message, chat, composer } = palette
const showsMatch = (word: string): Promise<void> =>
  eventually(() => palette.markedInChat(), { words: [word], inView: true })

test('message 12 of 600 in an older log is scrolled to, with its word marked until the next click', async () => {
  await palette.goTo('quartz')
  await showsMatch('quartz')
  await chat.getByText('quartz crystal').click()
  assert.deepEqual((await palette.markedInChat()).words, [])
})

test('in turn 3 of 70, a match is shown far down an answer, in a folded step and in a command', async () => {
  for (const word of ['escapement', 'pendulum']) {
    await palette.goTo(word)
    await showsMatch(word)
  }
  await palette.open('sprocket')
  await palette.dialog.getByRole('button', { name: 'Commands' }).click()
  await message.getByText('echo').waitFor()
  await palette.press('Enter')
  await palette.closed()
  await eventually(() => isInSight(chat.getByText('Print a word')), true)
})

test('a name that colouring has cut in pieces is marked, and in view', async () => {
  await palette.goTo('os.path.join')
  await chat.locator('pre span').getByText('join').waitFor()
  await showsMatch('os.path.join')
})

test('a conversation that was left on the Trajectory tab goes back to its chat', async () => {
  await palette.goTo('lockfile')
  await page.getByRole('tab', { name: 'Trajectory' }).click()
  await palette.goTo('dependencies')
  await showsMatch('dependencies')
})

test('a conversation that has grown in this host is found at once, and scrolled to', async () => {
  await palette.open('heron flew')
  await palette.press('Enter')
  await palette.closed()
  await composer.fill('What does a tapir eat?')
  await palette.press('Enter')
  // The page shows a question before the host has it, but not the model's answer.
  await chat.getByText('This model only follows a script, and has no line for that.').waitFor()
  await palette.open('tapir')
  await palette.selected.getByText('You').waitFor()
  await palette.press('Enter')
  await showsMatch('tapir')
})

test('a click opens a row, and the keyboard goes to its composer', async () => {
  await palette.close()
  await palette.entry.click()
  await palette.search('cache')
  await palette.rows.filter({ hasText: 'layer cache' }).click()
  await palette.closed()
  await chat.getByText('Copy the lockfile').waitFor()
  await eventually(() => hasFocus(composer), true)
})

test("a subagent's conversation opens", async () => {
  await palette.open('ocelot')
  await palette.dialog.getByLabel('Role').selectOption('With subagents')
  await palette.rows.click()
  await palette.closed()
  await chat.getByText('The ocelot is in the attic.').waitFor()
})

test('a conversation that the host does not list says so, and stays readable', async () => {
  await palette.open('wombat')
  await palette.press('Enter')
  await preview.getByRole('alert').getByText('could not open this conversation').waitFor()
  await message.getByText('Where does the wombat live?').waitFor()
})

test('an Enter that outruns the answer opens that answer', async () => {
  await palette.open('walnut')
  const { promise: released, resolve: release } = Promise.withResolvers<void>()
  await page.route(isSearch, route => released.then(() => route.continue()))
  await palette.field.fill('headings jump')
  await palette.press('Enter')
  release()
  await palette.closed()
  await chat.getByText('Preload the font').waitFor()
})

test('an archived conversation is labelled, and Enter offers to unarchive it', async () => {
  await palette.open('abacus')
  await palette.list.getByRole('group', { name: 'Archived' }).waitFor()
  await palette.press('Enter')
  await preview.getByRole('alert').getByRole('button', { name: 'Unarchive and open' }).waitFor()
  await message.getByText('Who keeps the').waitFor()
  await palette.press('Enter')
  await palette.closed()
  await showsMatch('abacus')
})

test('a log that the host refuses gives its reason, and the last conversation comes back', async () => {
  await palette.open('jitter')
  await palette.press('Enter')
  await palette.closed()
  await palette.open('"kiln 3"')
  await palette.press('Enter')
  await preview.getByRole('alert').getByText('could not open this conversation').waitFor()
  assert.match(await preview.getByRole('alert').innerText(), /seq/)
  await message.getByText('Is kiln 3 hot?').waitFor()
  await palette.close()
  await chat.getByText('Add up to 10% of jitter').waitFor()
})

test('a conversation that another process wrote after the page loaded opens too', async t => {
  writeLog({ id: 'late', project: 'infra', daysAgo: 70, turns: [['Who fed the axolotl?', 'The night shift did.']] })
  t.after(() => rmSync(dirname(logPath('late', 'infra')), { recursive: true }))
  await palette.open('axolotl')
  await palette.selected.waitFor()
  await palette.press('Enter')
  await chat.getByText('The night shift did.').waitFor()
})
