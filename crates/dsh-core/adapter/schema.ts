// The settings' schema. It describes and never rejects, since a rejection can stop the host; the engine validates.

import { isRecord } from './compat.ts'
import { manifest, packageName } from './manifest.ts'

interface StandardSchema {
  '~standard': { version: 1; vendor: string; validate(value: unknown): unknown }
}

interface Field {
  description(text: string): Field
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
  // No field is volatile, so the host neither sends one to its page nor saves one from there.
  const fields = manifest.settings.map(({ name, description }) => [name, z.any().description(description)])
  const schema = z.object(Object.fromEntries(fields))
  const strict = schema['~standard']
  const validate = (value: unknown): unknown => (isRecord(value ?? {}) ? strict.validate(value ?? {}) : { value })
  return Object.defineProperty(schema, '~standard', { value: { ...strict, validate } })
}
