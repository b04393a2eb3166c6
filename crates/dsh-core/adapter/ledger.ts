// The faults that an engine cannot record itself, in the default ledger and in the format of src/ledger.rs.

import { appendFile, mkdir, rename, stat } from 'node:fs/promises'
import { homedir } from 'node:os'
import { dirname, join } from 'node:path'
import { packageName } from './manifest.ts'

const MAX_FILE_BYTES = 1 << 20
const MAX_LINE_UNITS = 2000

let written: Promise<void> = Promise.resolve()

export function fault(what: string, cause?: unknown): void {
  const message = cause === undefined ? what : `${what}: ${reason(cause)}`
  const line = `[${new Date().toISOString()}] fault: ${message.slice(0, MAX_LINE_UNITS).replace(/[\p{Cc}\s]+/gu, ' ')}\n`
  // A ledger that cannot be written is silent; `doctor` says so.
  written = written.then(() => append(line)).catch(() => {})
}

export function reason(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}

/** Runs what must not throw into the host or leave a promise unhandled, since either can end it. */
export function contain(what: string, work: () => unknown): void {
  const report = (error: unknown): void => fault(what, error)
  try {
    Promise.resolve(work()).catch(report)
  } catch (error) {
    report(error)
  }
}

async function append(line: string): Promise<void> {
  const home = (process.env.DSH_HOME?.trim() ? process.env.DSH_HOME : '~/.dsh').replace(/^~(?=$|[/\\])/, homedir)
  const file = join(home, 'logs', `${packageName}.log`)
  await mkdir(dirname(file), { recursive: true })
  const { size } = await stat(file).catch(() => ({ size: 0 }))
  if (size + Buffer.byteLength(line) > MAX_FILE_BYTES) await rename(file, `${file}.1`)
  await appendFile(file, line, { mode: 0o600 })
}
