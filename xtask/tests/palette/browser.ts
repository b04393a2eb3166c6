// Chromium on the real host's page, and the palette as a user handles it.

import assert from 'node:assert/strict'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { isDeepStrictEqual } from 'node:util'
import type { Browser, BrowserContextOptions, Locator, Page } from 'playwright-core'
import { setting } from './settings.ts'

/** Long enough for a busy machine; only a failing test waits it out. */
const PATIENCE_MS = 60_000

export const requireTool: NodeJS.Require = createRequire(join(setting('PALETTE_PACKAGES'), 'index.js'))

export function launch(): Promise<Browser> {
  const { chromium }: typeof import('playwright-core') = requireTool('playwright-core')
  return chromium.launch({ executablePath: setting('CHROMIUM') })
}

/** Waits until `read` gives `expected`. */
export async function eventually<T>(read: () => T | Promise<T>, expected: T): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS
  while (!isDeepStrictEqual(await read(), expected) && Date.now() < deadline) await sleep(25)
  assert.deepEqual(await read(), expected)
}

export class Palette {
  readonly page: Page
  readonly entry: Locator
  readonly dialog: Locator
  readonly field: Locator
  readonly list: Locator
  readonly rows: Locator
  readonly selected: Locator
  readonly preview: Locator
  /** The selected message in the preview. */
  readonly message: Locator
  /** The host's own conversation and message box. */
  readonly chat: Locator
  readonly composer: Locator
  /** What the page threw and nobody caught. */
  readonly errors: Error[] = []

  constructor(page: Page) {
    this.page = page
    this.entry = page.getByRole('button', { name: /^(Search conversations|搜索会话内容)$/ })
    this.dialog = page.getByRole('dialog', { name: /^(Search conversations|搜索会话内容)$/ })
    this.field = this.dialog.locator('input[role=combobox]')
    this.list = this.dialog.getByRole('listbox')
    this.rows = this.list.getByRole('option')
    this.selected = this.list.getByRole('option', { selected: true })
    this.preview = this.dialog.getByRole('region')
    this.message = this.preview.locator('[aria-current=true]')
    this.chat = page.locator('[data-chat-flow]').first()
    this.composer = page.locator('[data-composer-card] :is(textarea, [data-composer-input])')
    page.setDefaultTimeout(PATIENCE_MS)
    page.on('pageerror', error => this.errors.push(error))
  }

  /** A new visitor's page, past the host's first-run notice. */
  static async visit(browser: Browser, options: BrowserContextOptions = {}): Promise<Palette> {
    const defaults = { locale: 'en-US', permissions: ['clipboard-read', 'clipboard-write'] }
    const palette = new Palette(await browser.newPage({ ...defaults, ...options }))
    await palette.page.goto(setting('PALETTE_URL'))
    await palette.entry.waitFor()
    return palette
  }

  /** Starts a fresh run, and waits for the answer to `query`. */
  async open(query = ''): Promise<void> {
    await this.close()
    await this.page.keyboard.press('Control+Shift+K')
    await this.search(query)
  }

  async close(): Promise<void> {
    if (await this.dialog.isVisible()) await this.page.keyboard.press('Escape')
    await this.closed()
  }

  closed(): Promise<void> {
    return this.dialog.waitFor({ state: 'detached' })
  }

  async search(query: string): Promise<void> {
    await this.field.fill(query)
    await this.answered()
  }

  answered(): Promise<void> {
    return this.dialog.locator('.dss-body[aria-busy=false]').waitFor()
  }

  async press(...keys: string[]): Promise<void> {
    for (const key of keys) await this.page.keyboard.press(key)
  }

  /** Moves the pointer within a row, which a single jump onto the page would not count as. */
  async pointAt(text: string): Promise<void> {
    const row = this.rows.filter({ hasText: text })
    await row.hover({ position: { x: 20, y: 10 } })
    await row.hover()
    await eventually(() => row.getAttribute('aria-selected'), 'true')
  }

  /** Opens the first hit in the host. */
  async goTo(query: string): Promise<void> {
    await this.open(query)
    await this.selected.waitFor()
    await this.press('Enter')
    await this.closed()
  }

  /** The words that are marked in the host's chat, and whether the first is in the window. */
  markedInChat(): Promise<{ words: string[]; inView: boolean }> {
    return this.page.evaluate(() => {
      const ranges = [...(CSS.highlights.get('super-search') ?? [])] as Range[]
      const box = ranges[0]?.getBoundingClientRect()
      const found = box && document.elementFromPoint(box.left + box.width / 2, box.top + box.height / 2)
      const inView = Boolean(found?.closest('[data-chat-anchor-key]') && ranges[0].intersectsNode(found))
      return { words: [...new Set(ranges.map(String))], inView }
    })
  }

  draft(): Promise<string> {
    return this.composer.evaluate(box =>
      box instanceof HTMLTextAreaElement ? box.value : [...box.children].map(line => line.textContent).join('\n'),
    )
  }

  status(): Promise<string | null> {
    return this.dialog.getByRole('status').textContent()
  }

  sees(text: string | RegExp): Promise<void> {
    return this.dialog.getByText(text).first().waitFor()
  }

  titles(): Promise<string[]> {
    return this.list.locator('.dss-title').allTextContents()
  }

  clipboard(): Promise<string> {
    return this.page.evaluate(() => navigator.clipboard.readText())
  }
}

export function hasFocus(locator: Locator): Promise<boolean> {
  return locator.evaluate(element => element === document.activeElement)
}

/** Whether its first line is what the eye finds at that place: neither clipped, nor scrolled away, nor covered. */
export function isInSight(locator: Locator): Promise<boolean> {
  return locator.evaluate(element => {
    const [box] = element.getClientRects()
    if (!box) return false
    const at = (y: number): Element | null => document.elementFromPoint(box.left + box.width / 2, y)
    return element.contains(at(box.top + 2)) && element.contains(at(box.bottom - 2))
  })
}
