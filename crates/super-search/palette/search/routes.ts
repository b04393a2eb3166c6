// Calls the engine's routes. The types of their answers are generated from the engine's, in `answers.ts`.

import type * as answers from './answers.ts'
import { failureOfStatus, RequestFailure } from './failure.ts'

/** `[start, end)` in UTF-16 units. */
export type Span = [number, number]
export type Parameters = Record<string, string | number | undefined>

/** A match, or the last message of a recent conversation, which lacks what only a match has. */
export type Hit = Omit<answers.Latest, 'messages'> & Partial<answers.Hit>
export type Page = Omit<answers.Recent, 'conversations'> & Partial<Omit<answers.Results, 'hits'>> & { hits: Hit[] }

/** What the preview marks: the query, and its mended words as `typed:used,…`. */
export interface Marks {
  q: string
  mended: string
  literal?: number
}

/** Keeps a row's first match within its first line. */
const SNIPPET_RADIUS = 60
/** Well past the longest that the engine holds a request, and its wait for a restart. */
const TIMEOUT_MS = 12_000

/** Files, commands and errors are what the agent did, and not messages. */
export function isAction(role: answers.Role): boolean {
  return role === 'file' || role === 'command' || role === 'error'
}

/** Matches for `q`, or recent conversations if it is blank. */
export async function fetchPage(parameters: Parameters, signal: AbortSignal): Promise<Page> {
  if (parameters.q) {
    const layout = { near: 1, grouped: 1, text: 0, radius: SNIPPET_RADIUS }
    return get<answers.Results>('', { ...parameters, ...layout }, signal)
  }
  const { conversations, ...page } = await get<answers.Recent>('/recent', parameters, signal)
  return { ...page, hits: conversations }
}

/** The messages around one of a conversation's. Around an action, the other actions are among them. */
export function fetchExcerpt(
  hit: Hit,
  { seq, messageId, role }: Hit | answers.Shown,
  parameters: Marks & { before: number; after: number },
  signal?: AbortSignal,
): Promise<answers.Preview> {
  const actions = isAction(hit.role) ? { actions: 1, role } : {}
  // The message came from the index, so there is nothing to wait for.
  return get('/messages', { sessionId: hit.sessionId, seq, messageId, wait: 0, ...actions, ...parameters }, signal)
}

/** Rejects with the reason if nothing answers. */
export async function reachHost(signal: AbortSignal): Promise<undefined> {
  await get('/workspaces', { wait: 0 }, signal)
}

async function get<T>(route: string, parameters: Parameters, signal?: AbortSignal): Promise<T> {
  const url = new URL(`api/super-search${route}`, document.baseURI)
  for (const [name, value] of Object.entries(parameters)) {
    if (value !== undefined && value !== '') url.searchParams.set(name, String(value))
  }
  const timeout = AbortSignal.timeout(TIMEOUT_MS)
  const lost = (): never => {
    throw new RequestFailure(timeout.aborted ? 'slow' : 'unreachable')
  }
  const response = await fetch(url, { signal: signal ? AbortSignal.any([signal, timeout]) : timeout }).catch(lost)
  const isJson = response.headers.get('content-type')?.includes('json')
  const body = isJson ? await response.json().catch(lost) : undefined
  signal?.throwIfAborted()
  if (response.ok && isJson) return body
  throw failureOfStatus(response.status, body?.error)
}
