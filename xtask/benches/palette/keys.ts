// Types queries into the palette a key at a time, and prints how long each key's rows took to be painted.

import { setTimeout as sleep } from 'node:timers/promises'
import { launch, Palette } from '../../tests/palette/browser.ts'

interface Sample {
  /** From the key to the end of the frame that shows its rows. */
  painted: number
  /** The part of that between sending the request and having its whole answer. */
  request: number
}

declare const window: Window & { sample: Promise<Sample> }

const TARGET_MS = 100
const ROUNDS = 4
/** Between one key's rows and the next key. The preview loads meanwhile, as it does for a typist. */
const REST_MS = 120
const QUERIES: Record<string, string[]> = {
  'One letter': [...'etaoinsr'],
  'Common word': ['session', 'plugin'],
  'Rare word': ['needle1234x'],
  'Two terms': ['tool result'],
  Chinese: ['会话日志', '插件配置', '工具调用'],
}

/** Runs in the page, before a key: sets `window.sample` to what that key will cost. */
function watchNextKey(): void {
  const body = document.querySelector('.dss-body')
  if (!body) throw new Error('the palette is not open')
  performance.clearResourceTimings()
  let pressed: number | undefined
  // Chinese arrives as text from an input method, without a key event.
  const listening = new AbortController()
  for (const type of ['keydown', 'beforeinput']) {
    window.addEventListener(type, event => (pressed ??= event.timeStamp), { capture: true, signal: listening.signal })
  }
  window.sample = new Promise((resolve, reject) => {
    const afterPaint = (): void => {
      const now = performance.now()
      const request = performance.getEntriesByType('resource').find(({ name }) => name.includes('/super-search?'))
      if (pressed === undefined || !request || !body.querySelector('[role=option] mark')) reject('a key gave no rows')
      else resolve({ painted: now - pressed, request: request.duration })
    }
    const observer = new MutationObserver(() => {
      if (body.ariaBusy === 'true') return
      observer.disconnect()
      listening.abort()
      // A task posted from a frame's callback runs once that frame has been laid out and painted.
      requestAnimationFrame(() => scheduler.postTask(afterPaint, { priority: 'user-blocking' }))
    })
    observer.observe(body, { attributeFilter: ['aria-busy'] })
  })
}

async function type(palette: Palette, query: string): Promise<Sample[]> {
  const samples: Sample[] = []
  await palette.search('')
  for (const character of query) {
    await sleep(REST_MS)
    // A trailing space leaves the query as it was.
    if (character !== ' ') await palette.page.evaluate(watchNextKey)
    await palette.page.keyboard.type(character)
    if (character !== ' ') samples.push(await palette.page.evaluate(() => window.sample))
  }
  return samples
}

function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1]
}

function printRow(name: string, samples: Sample[]): void {
  const painted = samples.map(sample => sample.painted)
  const requests = samples.map(sample => sample.request)
  const times = [...[0.5, 0.95, 1].map(share => percentile(painted, share)), percentile(requests, 0.5)]
  const inTime = painted.filter(ms => ms < TARGET_MS).length
  console.log(`| ${name} | ${times.map(ms => `${ms.toFixed(0)} ms`).join(' | ')} | ${inTime} of ${samples.length} |`)
}

const browser = await launch()
try {
  const palette = await Palette.visit(browser)
  await palette.open()
  await palette.dialog.getByRole('status').getByText('2,000 conversations').waitFor()
  await palette.dialog.getByRole('progressbar').waitFor({ state: 'detached' })
  // The host is busy listing the sessions for its own sidebar at first.
  await palette.page.waitForLoadState('networkidle')

  console.log(`\nKey to painted rows, 2,000 sessions, Chromium ${browser.version()}\n`)
  console.log(`| Query | Median | 95th percentile | Slowest | Request, median | Keys under ${TARGET_MS} ms |`)
  console.log('|---|---|---|---|---|---|')
  const all: Sample[] = []
  for (const [kind, queries] of Object.entries(QUERIES)) {
    const samples: Sample[] = []
    for (const query of Array(ROUNDS).fill(queries).flat()) samples.push(...(await type(palette, query)))
    printRow(kind, samples)
    all.push(...samples)
  }
  printRow('All', all)
} finally {
  await browser.close()
}
