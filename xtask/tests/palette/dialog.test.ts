// Opening, closing, the keyboard and input methods.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import type { Locator, Request } from 'playwright-core'
import { eventually, hasFocus } from './browser.ts'
import { isSearch, visit } from './suite.ts'

const palette = await visit()
const { page, entry, dialog, field } = palette

test('the sidebar entry opens it, wide or collapsed, and the draft gets the keyboard back', async () => {
  // The host takes the focus once, when its first conversation is ready.
  await eventually(() => hasFocus(palette.composer), true)
  assert.equal(await entry.textContent(), 'SearchCtrl+Shift+K')
  await entry.click()
  assert(await hasFocus(field))
  await palette.close()
  assert(await hasFocus(palette.composer))

  await page.getByRole('button', { name: 'Collapse sidebar' }).click()
  await eventually(() => entry.textContent(), '')
  await entry.click()
  await dialog.getByRole('button', { name: 'Close' }).click()
  await palette.closed()
})

test('however it closes, typing goes on at the caret', async () => {
  await palette.goTo('lockfile')
  const closings = [
    () => palette.press('Escape'),
    () => dialog.getByRole('button', { name: 'Close' }).click(),
    () => page.mouse.click(5, 5),
  ]
  for (const close of closings) {
    await palette.composer.click()
    await page.keyboard.type('half typed !')
    await palette.press('ArrowLeft')
    await palette.open('cache')
    await close()
    await palette.closed()
    await page.keyboard.type('and the rest')
    await eventually(() => palette.draft(), 'half typed and the rest!')
    await palette.press('Control+A', 'Backspace')
  }
})

test("it stays shut over the host's own dialog", async () => {
  await page.getByRole('button', { name: 'Account menu' }).click()
  await page.getByRole('menuitem', { name: 'Settings' }).click()
  const settings = page.getByRole('dialog')
  await settings.waitFor()
  await palette.press('Control+Shift+K')
  assert.equal(await dialog.count(), 0)
  await palette.press('Escape')
  await settings.waitFor({ state: 'detached' })
})

test("the footer's keys work after a click in the preview or on Copy", async () => {
  const clicks = [palette.message.locator('.dss-text'), palette.message.getByRole('button', { name: 'Copy' }).first()]
  for (const target of clicks) {
    await palette.open('heron awake')
    await target.click()
    await palette.press('ArrowDown')
    await eventually(() => palette.rows.nth(1).getAttribute('aria-selected'), 'true')
    await target.click()
    await palette.press('Enter')
    await palette.closed()
  }
})

test('the backdrop closes it, but not a drag that ends there', async () => {
  await palette.open('cache')
  await field.hover()
  await page.mouse.down()
  await page.mouse.move(5, 5)
  await page.mouse.up()
  assert(await dialog.isVisible())
  await page.mouse.click(5, 5)
  await palette.closed()
})

test('the shortcut keeps an open run, and each opening is a fresh one', async () => {
  await palette.open('cache')
  await dialog.getByRole('radio', { name: 'storefront' }).check()
  await palette.press('Control+Shift+K')
  assert.equal(await field.inputValue(), 'cache')

  await palette.close()
  await palette.press('Meta+Shift+K')
  assert.equal(await field.inputValue(), '')
  assert(await dialog.getByRole('radio', { name: 'All workspaces' }).isChecked())
  await palette.sees('Recent conversations')
})

test('typing on and closing both abort the request in flight', async () => {
  await palette.open()
  const held: Request[] = []
  await page.route(isSearch, route => void held.push(route.request()))
  const failures = (): (string | undefined)[] => held.map(request => request.failure()?.errorText)
  await palette.press('a')
  await eventually(failures, [undefined])
  await palette.press('b')
  await eventually(failures, ['net::ERR_ABORTED', undefined])
  await palette.close()
  await eventually(failures, ['net::ERR_ABORTED', 'net::ERR_ABORTED'])
})

test('Tab goes round inside the dialog in both directions', async () => {
  await palette.open('stampede')
  await palette.message.waitFor()
  for (const key of ['Tab', 'Shift+Tab']) {
    let stops = 0
    do {
      await palette.press(key)
      assert(await dialog.evaluate(element => element.contains(document.activeElement)), `${key} left the dialog`)
      assert(++stops < 30)
    } while (!(await hasFocus(field)))
    assert(stops > 6)
  }
})

test('Enter on a scope opens nothing, and typing there goes to the query', async () => {
  await palette.open('cach')
  await palette.press('Tab', 'Tab', 'Enter', 'ArrowRight')
  assert(await dialog.getByRole('radio').nth(1).isChecked())
  await palette.press('e')
  assert.equal(await field.inputValue(), 'cache')
})

test('a menu keeps its own keys, and a choice by pointer hands the keyboard back', async () => {
  await palette.open('cache')
  const role = dialog.getByLabel('Role')
  const answers = role.getByRole('option', { name: 'Answers' })
  await role.focus()
  await palette.press('Space')
  await answers.waitFor()
  await palette.press('Escape')
  await answers.waitFor({ state: 'hidden' })
  await palette.press('Space', 'ArrowDown', 'Enter')
  await eventually(() => role.inputValue(), 'user')
  assert(await hasFocus(role))

  await role.click()
  await answers.click()
  await eventually(() => hasFocus(field), true)
  assert.equal(await role.inputValue(), 'assistant')
})

test('the Enter or Esc that ends a composition does nothing else', async () => {
  await palette.open()
  const queries: (string | null)[] = []
  await page.route(isSearch, route => {
    queries.push(new URL(route.request().url()).searchParams.get('q'))
    return route.continue()
  })
  const input = await page.context().newCDPSession(page)
  const compose = (text: string): Promise<unknown> =>
    input.send('Input.imeSetComposition', { text, selectionStart: text.length, selectionEnd: text.length })
  const takenKey = (key: string): Promise<unknown> =>
    input.send('Input.dispatchKeyEvent', { type: 'rawKeyDown', key, code: key, windowsVirtualKeyCode: 229 })

  // Chromium's order: the key, then the end of the composition.
  await compose('huan')
  await takenKey('Escape')
  await compose('')
  await compose('huancun')
  await takenKey('Enter')
  await input.send('Input.insertText', { text: '缓存' })
  await eventually(() => palette.titles(), ['缓存穿透与布隆过滤器'])
  // WebKit's order: the composition has ended when the key arrives.
  await takenKey('Enter')
  await takenKey('Escape')
  await palette.message.waitFor()
  assert.equal(await palette.chat.getByText('布隆过滤器').count(), 0)
  assert.deepEqual([...new Set(queries)], ['缓存'])

  await palette.press('Enter')
  await palette.closed()
  await palette.chat.getByText('布隆过滤器').waitFor()
})

test("the host's list of shortcuts, the hint and the keys agree", async () => {
  const { page, entry, dialog } = await visit()
  const press = (key: string): Promise<void> => page.keyboard.press(key)
  const hint = (): Promise<string | null> => entry.locator('kbd').textContent()
  const row = (name: string): Locator =>
    page.getByRole('listitem').filter({ has: page.getByText(name, { exact: true }) })
  await press('Control+/')
  assert.match(await row('Search conversations').innerText(), /Ctrl\W*Shift\W*K/)
  await press('Control+Shift+K')
  assert.equal(await dialog.count(), 0)

  const rebind = async (binding: object | null): Promise<void> => {
    const saved = { schemaVersion: 1, profiles: { 'web:linux': { 'super-search.open': binding } } }
    await page.evaluate(saved => localStorage.setItem('dsh.keybindings.v1', JSON.stringify(saved)), saved)
    await page.reload()
  }
  await rebind({ code: 'Period', modifiers: ['control', 'shift'] })
  await eventually(hint, 'Ctrl+Shift+.')
  await press('Control+Shift+K')
  assert.equal(await dialog.count(), 0)
  await press('Control+Shift+Period')
  await dialog.waitFor()

  await rebind(null)
  await eventually(hint, '')
  await press('Control+Shift+K')
  assert.equal(await dialog.count(), 0)
})
