#!/usr/bin/env node
// The package's `bin`: hands the command line to this platform's engine.

import { spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { enginePath, noEngine } from './manifest.ts'

const { status, error } = spawnSync(enginePath, process.argv.slice(2), { stdio: 'inherit' })
if (error) console.error(`error: ${existsSync(enginePath) ? error.message : noEngine}`)
process.exitCode = status ?? 2
