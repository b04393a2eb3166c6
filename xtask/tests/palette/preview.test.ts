// Reading a hit, and using it again.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { assertAccessible } from './accessibility.ts'
import { eventually, isInSight } from './browser.ts'
import { MARKUP, PASTE, RECIPE, SCRIPT, TTL_ANSWER, TTL_CODE } from './samples.ts'
import { visit } from './suite.ts'

const palette = await visit()
const { page, dialog, preview, message } = palette

test('the preview shows the hit among its neighbours, and reads on in both directions', async () => {
  await palette.open('quartz')
  const texts = (): Promise<string[]> => preview.locator('.dss-text').allTextContents()
  await eventually(texts, ['Answer 5', 'Question 6', 'The clock runs on a quartz crystal.', 'Question 7', 'Answer 7'])
  await preview.getByRole('button', { name: 'Show earlier messages (9)' }).click()
  await preview.getByText('Question 1', { exact: true }).waitFor()
  assert(await isInSight(message.locator('mark')))
  await preview.getByRole('button', { name: 'Show later messages (586)' }).click()
  await preview.getByRole('button', { name: 'Show later messages (566)' }).waitFor()
  assert.equal(new Set(await texts()).size, 34)
  assert.equal(await message.count(), 1)
})

test('a message is copied whole, by key or by button', async () => {
  await palette.open('jitter')
  await palette.press('Control+C')
  await eventually(() => palette.clipboard(), TTL_ANSWER)
  await preview.getByText('Copied').waitFor()
  await palette.press('Control+A', 'Control+C')
  await eventually(() => palette.clipboard(), 'jitter')

  // The engine sends only the start of so long a neighbour.
  await palette.search('groundhog')
  const neighbour = preview.getByRole('article').filter({ hasText: 'pasted log' })
  await neighbour.getByRole('button', { name: 'Copy' }).click()
  await eventually(async () => (await palette.clipboard()) === PASTE, true)
  await neighbour.getByRole('button', { name: 'Show the whole message' }).click()
  await eventually(async () => (await neighbour.locator('.dss-text').textContent()) === PASTE, true)
})

test('markup in a conversation stays text', async () => {
  await palette.open('pangolin onerror')
  await eventually(() => message.locator('.dss-text').allTextContents(), [MARKUP])
  assert.deepEqual(await palette.titles(), ['<i>pangolin</i>'])
  assert.equal(await dialog.locator('img, i, .dss-text b, .dss-snippet b').count(), 0)
})

test('an answer is drawn as Markdown, with its matches marked and a button for its code', async () => {
  await palette.open('jitter')
  await eventually(() => message.locator('ol > li').count(), 2)
  assert.deepEqual(await message.getByRole('columnheader').allTextContents(), ['Setting', 'Before', 'After'])
  assert.deepEqual(await message.locator('mark').allTextContents(), ['jitter', 'jitter', 'jitter'])
  assert.equal(await message.locator('pre mark').count(), 2)
  await message.getByRole('button', { name: 'Copy code' }).click()
  await eventually(() => palette.clipboard(), TTL_CODE)
  await assertAccessible(palette)

  for (const query of ['jitter', 'same expires', 'lifetime 660']) {
    await palette.search(query)
    assert.doesNotMatch(await palette.rows.first().locator('.dss-snippet').innerText(), /[*`|]|--/, query)
    assert.notEqual(await palette.rows.first().locator('mark').count(), 0, query)
  }
})

test('in an answer, HTML stays text, only web addresses are links, and no image is fetched', async () => {
  const fetched: string[] = []
  page.on('request', request => request.url().includes('chart.png') && fetched.push(request.url()))
  await palette.open('narwhal')
  await message.getByText('<img src=x onerror=').waitFor()
  await message.getByText('2 * 3').waitFor()
  const links = await message.locator('a').evaluateAll(all => all.map(link => link.getAttribute('href')))
  assert.deepEqual(links, ['https://example.invalid/narwhal', 'https://example.invalid/chart.png'])
  assert.deepEqual(await message.locator('mark').allTextContents(), ['narwhal', 'narwhal', 'narwhal'])
  assert.equal(await dialog.locator('img, .dss-text b').count(), 0)
  assert.deepEqual(fetched, [])
})

test('a title is copied as itself, and the code of a long neighbour whole', async () => {
  await palette.open('zookeeping')
  await palette.press('Control+C')
  await eventually(() => palette.clipboard(), 'Zookeeping')

  await palette.search('lemur')
  await preview.getByRole('article').filter({ hasText: 'line 0 of' }).getByRole('button', { name: 'Copy code' }).click()
  await eventually(async () => (await palette.clipboard()) === SCRIPT, true)
})

test("Chinese bold and tables, tasks and bare addresses are drawn as in the host's chat", async () => {
  await palette.open('okapi')
  await eventually(() => message.locator('strong').allTextContents(), ['注意：'])
  const links = await message.locator('a').evaluateAll(all => all.map(link => link.getAttribute('href')))
  assert.deepEqual(links, ['https://example.invalid/a_b', 'http://www.example.invalid'])
  const tasks = await message.getByRole('checkbox').evaluateAll(all => all.map(box => box.matches(':checked')))
  assert.deepEqual(tasks, [true, false])
  assert.deepEqual(await message.getByRole('listitem').allTextContents(), [' fed', ' washed'])
  const lineCount = await message.getByText('数据库迁移').evaluate(cell => {
    const range = new Range()
    range.selectNodeContents(cell)
    return range.getClientRects().length
  })
  assert.equal(lineCount, 1)
  await assertAccessible(palette)
  await page.screenshot({ path: 'markdown.png' })
})

test('a million characters show whole without moving the reader, and keys go from match to match', async () => {
  await palette.open('leviathan')
  const first = message.getByText('is here')
  await eventually(() => isInSight(first), true)
  const top = async (): Promise<number> => Math.round((await first.boundingBox())?.y ?? 0)
  const before = await top()
  // A click by the mouse would first scroll to the button.
  await message.getByText('Show the whole message').dispatchEvent('click')
  await eventually(() => message.locator('mark').count(), 2)
  assert(Math.abs((await top()) - before) <= 2)

  const current = message.locator('p:has(mark[data-current])')
  for (const [key, text] of [
    ['Alt+ArrowDown', 'ends'],
    ['Alt+ArrowUp', 'is here'],
  ]) {
    await palette.press(key)
    await eventually(() => current.textContent(), `The leviathan ${text}.`)
    await eventually(() => isInSight(current.locator('mark')), true)
  }
  await palette.press('Alt+Enter')
  await palette.sees('too long for the message box, so it was copied')
})

test('a message, or the selected part, is quoted after what was typed, and nothing is sent', async () => {
  await palette.goTo('lockfile')
  await page.keyboard.type('Compare with this')
  await palette.open('headings jump')
  await palette.press('Alt+Enter')
  await palette.closed()
  await page.keyboard.type('And this')

  await palette.open('preload')
  await message.getByText('Preload', { exact: true }).dblclick()
  await message.getByRole('button', { name: 'Quote' }).click()
  await palette.closed()
  const source = '> From the conversation “Fonts flash on first load” (fonts), TIME:\n>'
  const quotes = [`${source}\n> Headings jump when the web font arrives.`, 'And this', `${source}\n> Preload`]
  const draft = (await palette.draft()).replaceAll(/(?<=\(fonts\), ).*\d(?=:$)/gm, 'TIME')
  assert.equal(draft, ['Compare with this', ...quotes, ''].join('\n\n'))
  assert.equal(await palette.chat.getByText('Compare with this').count(), 0)
})

test('a selection across messages is quoted as their Markdown, and one undo takes only the quotation away', async () => {
  await palette.press('Control+A', 'Backspace')
  await page.keyboard.type('My own words')
  await palette.open('soufflé')
  const start = await message.locator('mark').boundingBox()
  const end = await preview.getByText('Thanks, that rose well.').boundingBox()
  assert(start && end)
  await page.mouse.move(start.x + 1, start.y + start.height / 2)
  await page.mouse.down()
  await page.mouse.move(end.x + end.width - 2, end.y + end.height / 2, { steps: 4 })
  await page.mouse.up()
  await palette.press('Alt+Enter')
  await palette.closed()
  const [own, , , , ...quoted] = (await palette.draft()).trimEnd().split('\n')
  assert.equal(own, 'My own words')
  assert.equal(quoted.map(line => line.slice(2)).join('\n'), `soufflé?\n\n${RECIPE}\n\nThanks, that rose well.`)

  await palette.press('Control+Z')
  await eventually(() => palette.draft(), 'My own words')
  await palette.press('Control+A', 'Backspace')
})
