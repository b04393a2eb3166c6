// What is typed goes where it is meant to, before, in and after the palette. The tests follow on from each other.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { eventually } from './browser.ts'
import { visit } from './suite.ts'

const palette = await visit()
const { page, dialog, field, preview, chat, entry } = palette

/** Leaves the caret before the last mark. */
async function beginDraft(): Promise<void> {
  await palette.composer.click()
  await palette.press('Control+A', 'Backspace')
  await page.keyboard.type('Please also!')
  await palette.press('ArrowLeft')
}

async function typeOn(): Promise<void> {
  await palette.closed()
  await chat.getByText('Copy the lockfile').waitFor()
  await page.keyboard.type(' check the logs')
  await eventually(() => palette.draft(), 'Please also check the logs!')
}

test('after a hit of this conversation the caret is where it was, and a second Enter sends nothing', async () => {
  await palette.goTo('lockfile')
  await beginDraft()
  await palette.goTo('dependencies')
  await palette.press('Enter')
  await typeOn()
  assert.equal(await chat.getByText('Please also').count(), 0)
})

test("Esc goes back to the draft after the sidebar's button", async () => {
  await beginDraft()
  await entry.click()
  await palette.search('cache')
  await palette.press('Escape')
  await typeOn()
})

test('Esc goes back to the draft after a refused open', async () => {
  await beginDraft()
  await palette.open('"kiln 3"')
  await palette.press('Enter')
  await preview.getByRole('alert').waitFor()
  await palette.press('Escape')
  await typeOn()
})

test('Esc goes back to the draft while a long conversation is opening', async () => {
  await beginDraft()
  await palette.open('quartz')
  await palette.selected.waitFor()
  await palette.press('Enter')
  // The host has left the draft's conversation, and has yet to page back through 600 messages.
  await page.getByText('Copy the lockfile').waitFor({ state: 'detached' })
  await preview.getByText('Opening…').waitFor()
  await palette.press('Escape')
  await typeOn()
  await palette.press('Control+A', 'Backspace')
})

/** Types while the palette waits for the host, which it asks before it opens anything. */
async function typeWhileOpening(query: string, text: string, end: 'opened' | 'left'): Promise<void> {
  await palette.open(query)
  await preview.locator('mark').first().waitFor()
  let release = (): void => {}
  const released = new Promise<void>(resolve => {
    release = resolve
  })
  await page.route('**/api/super-search/workspaces*', route => released.then(() => route.continue()).catch(() => {}))
  await palette.press('Enter')
  await page.keyboard.type(text)
  await preview.getByText('Opening…').waitFor()
  if (end === 'left') await palette.press('Escape')
  release()
  await palette.closed()
  await page.unrouteAll({ behavior: 'ignoreErrors' })
}

test('what is typed while a hit is opening reaches the draft, after what that had', async () => {
  await beginDraft()
  await typeWhileOpening('dependencies', ' check', 'opened')
  await page.keyboard.type(' the logs')
  await eventually(() => palette.draft(), 'Please also check the logs!')

  await typeWhileOpening('quartz', 'typed ', 'opened')
  await page.keyboard.type('right away')
  await eventually(() => palette.draft(), 'typed right away')

  await typeWhileOpening('dependencies', ' And', 'opened')
  await page.keyboard.type(' this')
  await eventually(() => palette.draft(), 'Please also check the logs! And this')

  await typeWhileOpening('quartz', ' too', 'left')
  await eventually(() => palette.draft(), 'Please also check the logs! And this too')
  await palette.press('Control+A', 'Backspace')
})

test('after a click on the preview or a chip, a space, a paste and an input method reach the query', async () => {
  const browser = await page.context().newCDPSession(page)
  await page.evaluate(() => navigator.clipboard.writeText('hit'))
  const typings = [
    () => palette.press('Space'),
    () => palette.press('Control+V'),
    async () => {
      await browser.send('Input.imeSetComposition', { text: 'huan', selectionStart: 4, selectionEnd: 4 })
      await browser.send('Input.insertText', { text: '缓存' })
    },
  ]
  for (const place of [palette.message.locator('time'), dialog.getByRole('radio').nth(1)]) {
    for (const [index, type] of typings.entries()) {
      await palette.open('cache')
      await place.click()
      await type()
      assert.equal(await field.inputValue(), ['cache ', 'cachehit', 'cache缓存'][index])
    }
  }

  // With text selected, the focus moves only at the key.
  await palette.open('preload')
  await palette.message.locator('mark').dblclick()
  await palette.press('Space')
  await palette.message.locator('mark').dblclick()
  await palette.press('Control+V')
  assert.equal(await field.inputValue(), 'preload hit')
})
