// Which plugin this bundle is, and where its engine lies.

import { fileURLToPath } from 'node:url'
import type { Manifest } from './wire.ts'

/** Filled in by the bundler, from the engine's `manifest` command. */
declare const MANIFEST: Manifest

export const manifest: Manifest = MANIFEST

export const packageName: string = `dsh-${manifest.id}`

const platform = `${process.platform}-${process.arch}`

export const enginePath: string = fileURLToPath(
  new URL(`../bin/${platform}/${packageName}${process.platform === 'win32' ? '.exe' : ''}`, import.meta.url),
)

export const noEngine: string = `this bundle has no engine for ${platform}; install one that has, or install from git to build it`
