// Runs a Node script, and ends it with all that it has started once our input closes, even if whoever held that is killed.

import { spawn } from 'node:child_process'

// On Windows, Node's children end with it. Elsewhere they need a process group of their own.
const detached: boolean = process.platform !== 'win32'
const child = spawn(process.execPath, process.argv.slice(2), { stdio: ['ignore', 'inherit', 'inherit'], detached })

function end(): void {
  try {
    if (detached && child.pid !== undefined) process.kill(-child.pid, 'SIGKILL')
  } finally {
    process.exit()
  }
}

child.on('exit', end)
process.on('SIGINT', end)
process.stdin.on('end', end).resume()
