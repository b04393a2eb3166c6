#!/usr/bin/env node
// The `bin` of a release's installer, which `pnpm dlx` runs. It checks the bundles beside it, takes this platform's
// engine out of the first, and hands that the command line. What happens then is in `src/cli/install.rs`.

import { spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { gunzipSync } from 'node:zlib'

interface Bundle {
  plugin: string
  file: string
  sha256: string
}

const TAR_BLOCK = 512

const here = fileURLToPath(new URL('.', import.meta.url))
const list = join(here, 'bundles.json')
const platform = `${process.platform}-${process.arch}`

function checked({ file, sha256 }: Bundle): Buffer {
  const bytes = readFileSync(join(here, file))
  if (createHash('sha256').update(bytes).digest('hex') !== sha256) {
    throw new Error(`${file} does not match its checksum, so nothing was installed`)
  }
  return bytes
}

/** Reads only what `cargo xtask dist` writes: plain files with short names. */
function fileIn(tar: Buffer, name: string): Buffer | undefined {
  const field = (start: number, length: number) => tar.toString('utf8', start, start + length).split('\0')[0] ?? ''
  for (let header = 0; field(header, 100) !== ''; ) {
    const size = Number.parseInt(field(header + 124, 12), 8)
    const start = header + TAR_BLOCK
    if (field(header, 100) === name) return tar.subarray(start, start + size)
    header = start + Math.ceil(size / TAR_BLOCK) * TAR_BLOCK
  }
  return undefined
}

function install(): number {
  const [first, ...others]: [Bundle, ...Bundle[]] = JSON.parse(readFileSync(list, 'utf8'))
  for (const bundle of others) checked(bundle)
  const name = `dsh-${first.plugin}${process.platform === 'win32' ? '.exe' : ''}`
  const program = fileIn(gunzipSync(checked(first)), `package/bin/${platform}/${name}`)
  if (!program) throw new Error(`this release has no engines for ${platform}; install from git to build them`)

  // Not in the system's folder for temporary files, where programs may not be allowed to run.
  const scratch = mkdtempSync(join(here, 'engine-'))
  try {
    const engine = join(scratch, name)
    writeFileSync(engine, program, { mode: 0o755 })
    const command = ['install-bundles', '--list', list, '--platform', platform, ...process.argv.slice(2)]
    const { status, error } = spawnSync(engine, command, { stdio: 'inherit' })
    if (error) throw new Error(`the engines do not start here (${error.message}); install from git to build them`)
    return status ?? 2
  } finally {
    rmSync(scratch, { recursive: true, force: true, maxRetries: 3 })
  }
}

try {
  process.exitCode = install()
} catch (error) {
  console.error(`error: ${error instanceof Error ? error.message : error}`)
  process.exitCode = 2
}
