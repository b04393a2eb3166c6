// Both themes, both languages and a narrow screen. Leaves screenshots in the working folder.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { assertAccessible } from './accessibility.ts'
import { eventually, isInSight } from './browser.ts'
import { visit } from './suite.ts'

const WIDE = { width: 1180, height: 740 }
const NARROW = { width: 400, height: 740 }
const LOOKS = [
  { colorScheme: 'light', locale: 'en-US', viewport: WIDE, count: '5 matches' },
  { colorScheme: 'dark', locale: 'zh-CN', viewport: WIDE, count: '5 条结果' },
  { colorScheme: 'dark', locale: 'en-US', viewport: NARROW, count: '5 matches' },
  { colorScheme: 'light', locale: 'zh-CN', viewport: NARROW, count: '5 条结果' },
] as const

for (const { count, ...look } of LOOKS) {
  const name = `${look.colorScheme}-${look.locale}-${look.viewport.width}`
  test(`${name} is accessible, themed and whole`, async t => {
    const palette = await visit(look)
    const { page, dialog, message } = palette
    t.after(() => page.close())
    await palette.open()
    await message.waitFor()
    await assertAccessible(palette)
    await page.screenshot({ path: `${name}-recent.png` })

    await palette.search('cache')
    await palette.pointAt('expires')
    await message.getByText('jitter').first().waitFor()
    assert.equal(await dialog.getByRole('status').textContent(), count)
    await assertAccessible(palette)
    await page.screenshot({ path: `${name}.png` })

    const red = await dialog.evaluate(element => Number(getComputedStyle(element).backgroundColor.match(/\d+/)))
    assert.equal(red < 128 ? 'dark' : 'light', look.colorScheme)
    assert(await dialog.evaluate(element => element.scrollWidth === element.clientWidth))
    for (const part of [palette.field, dialog.getByRole('status'), message.locator('mark').first()]) {
      assert(await isInSight(part))
    }
    await palette.search('database load cahce')
    await dialog.locator('[aria-controls=dss-syntax]').click()
    await message.waitFor()
    await page.screenshot({ path: `${name}-near.png` })
    await palette.search('证书')
    assert(await isInSight(palette.selected.locator('mark')))
    await dialog.locator('select').first().click()
    await eventually(() => isInSight(dialog.locator('option[value=subagents]')), true)
  })
}

test('on a touch screen the first tap previews and the second opens', async () => {
  const palette = await visit({ viewport: NARROW, hasTouch: true })
  await palette.entry.tap()
  await palette.search('cache')
  const row = palette.rows.filter({ hasText: 'layer cache' })
  await row.tap()
  await eventually(() => palette.message.getByText('Copy the lockfile').count(), 1)
  await row.tap()
  await palette.closed()
})
