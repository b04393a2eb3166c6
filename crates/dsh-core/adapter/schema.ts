// The settings' schema. It describes and never rejects, since a rejection can stop the host; the engine validates.

import { isRecord } from './compat.ts'
import { manifest, packageName } from './manifest.ts'

interface StandardSchema {
  '~standard': { version: 1; vendor: string; validate(value: unknown): unknown }
}

interface Field {
  description(text: string): Field
  volatile?(): Field
}

interface Schemastery {
  any(): Field
  object(fields: Record<string, Field>): StandardSchema
}

/** The host supplies it, to a linked folder too, since `package.json` names it as a peer. rc.8 does not. */
const LIBRARY = '@deepseek-ai/schemastery'

export async function settingsSchema(): Promise<StandardSchema> {
  try {
    return described((await import(LIBRARY)).default)
  } catch {
    return { '~standard': { version: 1, vendor: packageName, validate: (value: unknown) => ({ value }) } }
  }
}

function described(z: Schemastery): StandardSchema {
  const fields = manifest.settings.map(({ name, description, control }) => {
    const field = z.any().description(description)
    // The host sends only volatile fields to its page, and lets the page change only those.
    return [name, control && field.volatile ? field.volatile() : field]
  })
  const schema = z.object(Object.fromEntries(fields))
  const strict = schema['~standard']
  const validate = (value: unknown): unknown => (isRecord(value ?? {}) ? strict.validate(value ?? {}) : { value })
  return Object.defineProperty(schema, '~standard', { value: { ...strict, validate } })
}
