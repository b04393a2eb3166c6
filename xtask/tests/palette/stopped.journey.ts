// It ends the host, so it runs after the others.

import { test } from 'node:test'
import { eventually } from './browser.ts'
import { setting } from './settings.ts'
import { visit } from './suite.ts'

test('Enter on a hit after the host has stopped says so, and the conversation stays', async () => {
  const palette = await visit()
  await palette.goTo('lockfile')
  await palette.page.keyboard.type('Half')
  await palette.open('preload')
  await palette.message.waitFor()
  process.kill(Number(setting('PALETTE_HOST_PID')), 'SIGKILL')
  await palette.press('Enter')
  await palette.sees('The app does not answer, so nothing was opened')
  await palette.close()
  await palette.chat.getByText('Copy the lockfile').waitFor()
  await eventually(() => palette.draft(), 'Half')
})
