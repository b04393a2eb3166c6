// Types queries a key at a time, and prints how long each key's rows took to reach the screen: in the palette, and in
// the host's own search of names as a baseline.

import { setTimeout as sleep } from 'node:timers/promises'
import type { Locator, Page } from 'playwright-core'
import { launch, Palette } from '../../tests/palette/browser.ts'
import { writeLog } from '../../tests/palette/logs.ts'
import { HUGE_ANSWER } from '../../tests/palette/samples.ts'

interface Sample {
  /** From the key until the frame that shows its rows is on the screen. */
  painted: number
  /** The part of that between sending the request and having its whole answer. */
  request: number | undefined
}

declare const window: Window & { sample: Promise<Sample>; longestTask: number }

const TARGET_MS = 100
const ROUNDS = 4
const OPENINGS = 20
/** Between one key's rows and the next key. The preview loads meanwhile, as it does for a typist. */
const REST_MS = 120
const QUERIES: Record<string, string[]> = {
  'One letter': [...'etaoinsr'],
  'Common word': ['session', 'plugin'],
  'Rare word': ['needle1234x'],
  'Two terms': ['tool result'],
  Chinese: ['会话日志', '插件配置', '工具调用'],
}
/** What the page holds once it has drawn a key's answer. */
const MATCHES = '.dss-body[aria-busy=false] [role=option] mark'
const RECENT = '.dss-body[aria-busy=false] [role=option]'
const NAMES = '[role=tree][aria-label="Search results"]'

/** Runs in the page, before a key: sets `window.sample` to what that key will cost. */
function watchNextKey([answer, startsWith]: string[]): void {
  performance.clearResourceTimings()
  let pressed = 0
  let hasStarted = false
  const listening = new AbortController()
  const options = { capture: true, signal: listening.signal }
  // Chinese arrives as text from an input method, without a key event.
  for (const type of ['keydown', 'beforeinput']) {
    window.addEventListener(type, event => (pressed ||= event.timeStamp), options)
  }
  window.addEventListener(startsWith, () => (hasStarted = true), options)

  // The browser reports when an element is first on the screen, so a new one joins the frame that has the answer.
  const probe = Object.assign(document.createElement('span'), { textContent: '.' })
  probe.setAttribute('elementtiming', 'answer')
  probe.style.cssText = 'position: fixed; top: 50%; left: 50%'
  const addProbe = (): void => {
    if (!hasStarted || !document.querySelector(answer)) return void requestAnimationFrame(addProbe)
    listening.abort()
    ;(document.querySelector('dialog') ?? document.body).append(probe)
  }
  requestAnimationFrame(addProbe)

  window.sample = new Promise((resolve, reject) => {
    setTimeout(reject, 30_000, 'a key gave no rows')
    new PerformanceObserver((entries, observer) => {
      observer.disconnect()
      probe.remove()
      const request = performance.getEntriesByType('resource').find(({ name }) => /search(\/recent)?\?/.test(name))
      resolve({ painted: entries.getEntries()[0].startTime - pressed, request: request?.duration })
    }).observe({ type: 'element' })
  })
}

async function measure(page: Page, answer: string, startsWith: string, press: () => Promise<void>): Promise<Sample> {
  await sleep(REST_MS)
  await page.evaluate(watchNextKey, [answer, startsWith])
  await press()
  return page.evaluate(() => window.sample)
}

async function type(field: Locator, answer: string, queries: string[]): Promise<Sample[]> {
  const page = field.page()
  const samples: Sample[] = []
  for (const query of Array(ROUNDS).fill(queries).flat()) {
    await field.fill('')
    await sleep(REST_MS)
    for (const character of query) {
      const press = (): Promise<void> => page.keyboard.type(character)
      // A trailing space leaves the query as it was.
      if (character === ' ') await press()
      else samples.push(await measure(page, answer, 'input', press))
    }
  }
  return samples
}

function percentile(values: number[], share: number): string {
  const value = values.toSorted((a, b) => a - b).at(Math.ceil(values.length * share) - 1)
  return value === undefined ? '–' : `${value.toFixed(0)} ms`
}

function printRow(name: string, samples: Sample[]): void {
  const painted = samples.map(sample => sample.painted)
  const requests = samples.flatMap(sample => sample.request ?? [])
  const times = [...[0.5, 0.95, 1].map(share => percentile(painted, share)), percentile(requests, 0.5)]
  const inTime = painted.filter(ms => ms < TARGET_MS).length
  console.log(`| ${name} | ${times.join(' | ')} | ${inTime} of ${samples.length} |`)
}

/** The longest that the page cannot take a key while `work` runs. A browser reports nothing under 50 ms. */
async function longestPause(page: Page, work: () => Promise<unknown>): Promise<string> {
  await page.evaluate(() => {
    window.longestTask = 0
    new PerformanceObserver(tasks => {
      window.longestTask = Math.max(window.longestTask, ...tasks.getEntries().map(task => task.duration))
    }).observe({ type: 'longtask' })
  })
  await work()
  await sleep(1000)
  return `${Math.round(await page.evaluate(() => window.longestTask))} ms`
}

async function readAHugeAnswer(palette: Palette): Promise<void> {
  const { page } = palette
  writeLog({ id: 'huge', project: 'huge', daysAgo: 1, turns: [['Go on and on.', HUGE_ANSWER]] })
  await palette.open()
  const preview = await longestPause(page, async () => {
    await palette.search('"leviathan is here"')
    await page.waitForSelector('.dss-message mark')
  })
  const whole = await longestPause(page, async () => {
    await palette.press('F3')
    await page.waitForSelector('mark[data-current]')
  })
  console.log(
    `\nLongest pause, ${HUGE_ANSWER.length} characters of Markdown: ${preview} to preview, ${whole} to show whole`,
  )
}

const browser = await launch()
try {
  const palette = await Palette.visit(browser)
  const { page } = palette
  await palette.open()
  await palette.dialog
    .getByRole('status')
    .getByText(/\d,\d{3} conversations/)
    .waitFor()
  await palette.dialog.getByRole('progressbar').waitFor({ state: 'detached' })
  // The host is busy listing the sessions for its own sidebar at first.
  await page.waitForLoadState('networkidle')

  console.log(`\nKey to painted rows, 2,000 sessions, Chromium ${browser.version()}\n`)
  console.log(`| Keys | Median | 95th percentile | Slowest | Request, median | Under ${TARGET_MS} ms |`)
  console.log('|---|---|---|---|---|---|')
  const all: Sample[] = []
  for (const [kind, queries] of Object.entries(QUERIES)) {
    const samples = await type(palette.field, MATCHES, queries)
    printRow(kind, samples)
    all.push(...samples)
  }
  printRow('**All typing**', all)

  const openings: Sample[] = []
  while (openings.length < OPENINGS) {
    await palette.close()
    await page.keyboard.down('Control')
    await page.keyboard.down('Shift')
    openings.push(await measure(page, RECENT, 'keydown', () => palette.press('K')))
    await page.keyboard.up('Shift')
    await page.keyboard.up('Control')
  }
  printRow('The shortcut, to recent conversations', openings)

  await palette.close()
  await page.getByRole('button', { name: 'Search sessions' }).click()
  const names = await type(
    page.getByRole('textbox', { name: 'Search session names' }),
    NAMES,
    Object.values(QUERIES).flat(),
  )
  printRow("Baseline: all typing, in the host's search of names", names)
  await readAHugeAnswer(palette)
} finally {
  await browser.close()
}
