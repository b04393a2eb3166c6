// The built client on a stand-in for hosts and platforms that cannot be run here. The engine and its routes are the real ones.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { eventually, Palette } from './browser.ts'
import { setting } from './settings.ts'
import type { StandIn } from './stand-in.ts'
import { browser, watch } from './suite.ts'

declare const standIn: StandIn

async function visitStandIn(variant: string): Promise<Palette> {
  const palette = watch(new Palette(await browser.newPage({ permissions: ['clipboard-read', 'clipboard-write'] })))
  const { page } = palette
  // React's development build reports misuse here.
  page.on('console', line => line.type() === 'error' && palette.errors.push(new Error(line.text())))
  await page.route('**/stand-in?*', route => route.fulfill({ contentType: 'text/html', body: '<!doctype html><body>' }))
  // Signs in.
  await page.request.get(setting('PALETTE_URL'))
  await page.goto(new URL(`/stand-in?${variant}`, setting('PALETTE_URL')).href)
  await page.addScriptTag({ path: setting('PALETTE_STAND_IN') })
  await page.addScriptTag({ path: setting('PALETTE_CLIENT') })
  await palette.entry.waitFor()
  return palette
}

test('it searches under React 19 and opens through uiWorkspace', async () => {
  const palette = await visitStandIn('platform=windows')
  assert.match(await palette.page.evaluate(() => standIn.react), /^19\./)
  await palette.open('lockfile')
  await palette.message.getByText('Copy the lockfile').waitFor()
  await palette.press('Enter')
  await palette.closed()
  assert.deepEqual(await palette.page.evaluate(() => standIn.opened), ['docker'])
})

test('on Windows the shortcut is a command of the host, which the user can rebind', async () => {
  const palette = await visitStandIn('platform=windows')
  const { page, dialog, entry } = palette
  assert.deepEqual(await page.evaluate(() => standIn.commands), ['super-search.open: Search conversations'])
  await page.evaluate(() => standIn.rebind('KeyF'))
  await eventually(() => entry.locator('kbd').textContent(), 'Ctrl+Shift+F')
  await palette.press('Control+Shift+K')
  assert.equal(await dialog.count(), 0)
  await palette.press('Control+Shift+F')
  await dialog.waitFor()
})

test('the key still works where the host refuses the command', async () => {
  const palette = await visitStandIn('clash')
  await palette.open()
  await palette.selected.waitFor()
})

test('a host with only slots and a locale loads it, Enter says what is missing, and a quotation is copied', async () => {
  const palette = await visitStandIn('bare')
  await palette.open('lockfile')
  await palette.press('Enter')
  await palette.sees('does not let plugins open conversations')
  await palette.press('Alt+Enter')
  await palette.sees('so it was copied')
  assert.match(await palette.clipboard(), /^> From the conversation “Faster Docker.*\n>\n> Copy the lockfile/)
})

test('unloading leaves nothing behind', async () => {
  const palette = await visitStandIn('platform=windows')
  const { page } = palette
  await palette.open()
  await page.evaluate(() => standIn.unload())
  assert.deepEqual(await page.evaluate(() => standIn.commands), [])
  assert.equal(await page.locator('dialog, button, style').count(), 0)
  const key = { key: 'K', ctrlKey: true, shiftKey: true, cancelable: true }
  assert(await page.evaluate(key => window.dispatchEvent(new KeyboardEvent('keydown', key)), key))
})
