// Calls the routes that every plugin has.

import type { Edit, Saved } from '../adapter/wire.ts'
import { type Language, manifest } from './self.ts'

/** Well past the engine's wait for the host to apply a save. */
const TIMEOUT_MS = 30_000

/** The page may be served below a prefix. */
export function urlOf(route: string): URL {
  return new URL(`.${route}`, document.baseURI)
}

export async function saveEdits(edits: Edit[]): Promise<Saved> {
  const response = await post(manifest.saveRoute, { edits: JSON.stringify(edits) })
  if (!response.ok) throw new Error(`HTTP ${response.status}`)
  return response.json()
}

/** If this fails, the slash command answers in the language that it last knew. */
export function tellLanguage(language: Language): void {
  post(manifest.languageRoute, { language }).catch(() => {})
}

function post(route: string, parameters: Record<string, string>): Promise<Response> {
  const url = urlOf(route)
  url.search = new URLSearchParams(parameters).toString()
  return fetch(url, { method: 'POST', signal: AbortSignal.timeout(TIMEOUT_MS) })
}
