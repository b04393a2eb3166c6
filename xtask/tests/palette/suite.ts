// One browser for each file of tests.

import assert from 'node:assert/strict'
import { after, afterEach } from 'node:test'
import type { Browser, BrowserContextOptions } from 'playwright-core'
import { launch, Palette } from './browser.ts'

export const browser: Browser = await launch()
const visited: Palette[] = []

after(() => browser.close())
afterEach(async () => {
  for (const { page } of visited.filter(({ page }) => !page.isClosed())) {
    await page.unrouteAll({ behavior: 'ignoreErrors' })
  }
  assert.deepEqual(
    visited.flatMap(({ errors }) => errors.splice(0)),
    [],
  )
})

/** A page on which an uncaught error fails the test. */
export async function visit(options?: BrowserContextOptions): Promise<Palette> {
  return watch(await Palette.visit(browser, options))
}

export function watch(palette: Palette): Palette {
  visited.push(palette)
  return palette
}

export function isSearch(url: URL): boolean {
  return url.pathname === '/api/super-search'
}
