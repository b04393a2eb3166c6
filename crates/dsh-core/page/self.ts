// Which plugin this script belongs to. The bundler fills both values in.

import type { Manifest } from '../adapter/wire.ts'

/** One of the bundle's `locale/*.json`. */
export interface LocaleFile {
  meta: { title: string }
  /** The everyday settings, in the order of the form. */
  settings?: Record<string, { label: string; hint: string; choices?: Record<string, string> }>
}

export type Language = 'en' | 'zh'

declare const MANIFEST: Manifest
declare const LOCALES: Record<Language, LocaleFile>

export const manifest: Manifest = MANIFEST
export const localeFiles: Record<Language, LocaleFile> = LOCALES
export const packageName: string = `dsh-${manifest.id}`
