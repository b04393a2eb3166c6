// The form's fields, and the way between a setting's value and what its control holds.

import type { Control } from '../adapter/wire.ts'
import { type Language, localeFiles, manifest } from './self.ts'

export interface Field {
  name: string
  control: Control
  label: string
  hint: string
  /** A label for each choice that has one. */
  choices?: Record<string, string>
}

/** What a control holds. */
export type Entry = boolean | string

/** The settings that the locale files label; for a plugin that labels none, all that have a control. */
export function everydayFields(language: Language): Field[] {
  const all = manifest.settings.flatMap(({ name, control, description }) =>
    control ? [{ name, control, label: name, hint: description }] : [],
  )
  const labelled = Object.entries(localeFiles[language].settings ?? {}).flatMap(([name, words]) => {
    const field = all.find(field => field.name === name)
    return field ? [{ ...field, ...words }] : []
  })
  return labelled.length > 0 ? labelled : all
}

export function toEntry({ control }: Field, value: unknown): Entry {
  if (control.kind === 'switch') return value === true
  return Array.isArray(value) ? value.join('\n') : String(value ?? '')
}
