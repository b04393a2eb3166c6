// One journey on the oldest host, whose page differs most from the newest.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { eventually } from './browser.ts'
import { visit } from './suite.ts'

test('a hit opens at its message, another is quoted there, and an archived one stays readable', async () => {
  const palette = await visit()
  await palette.goTo('quartz')
  await eventually(() => palette.markedInChat(), { words: ['quartz'], inView: true })

  await palette.page.keyboard.type('As ')
  await palette.open()
  await palette.close()
  await palette.page.keyboard.type('before')
  await palette.open('jitter')
  await palette.message.getByRole('table').waitFor()
  await palette.press('Alt+Enter')
  await palette.closed()
  await palette.page.keyboard.type('Why?')
  assert.match(await palette.draft(), /^As before\n\n> From the conversation “Cache stampede.*660 s \|\n\nWhy\?$/s)

  await palette.open('发票模板')
  await palette.press('Enter')
  await palette.sees('archived, so it cannot be opened')
})
