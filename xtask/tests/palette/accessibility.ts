import assert from 'node:assert/strict'
import type axeCore from 'axe-core'
import { type Palette, requireTool } from './browser.ts'

declare const axe: typeof axeCore

/** Runs all of axe's default rules, colour contrast among them, over the open palette or another part of the page. */
export async function assertAccessible({ page, dialog }: Pick<Palette, 'page' | 'dialog'>): Promise<void> {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(requireTool('axe-core').source)
  const { violations, passes, incomplete } = await dialog.evaluate(element => axe.run(element))
  const faults = violations.flatMap(({ id, nodes }) => nodes.map(node => `${id}: ${node.html}\n${node.failureSummary}`))
  assert.deepEqual(faults, [])
  // Over the background of the host's own page, axe looks at the contrast and cannot work it out.
  const isOnHostsPage = await dialog.evaluate(element => !element.matches('dialog'))
  const judged = isOnHostsPage ? [...passes, ...incomplete] : passes
  assert(judged.some(({ id }) => id === 'color-contrast'))
}
