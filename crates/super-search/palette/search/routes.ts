// The engine's routes, as far as the palette reads them.

/** `[start, end)` in UTF-16 units. */
export type Span = [number, number]
export type Role = 'user' | 'assistant' | 'title'
export type Parameters = Record<string, string | number | undefined>

export interface Workspace {
  cwd?: string
  sessions: number
}

export interface IndexState {
  complete: boolean
  indexed: number
  total: number
  skippedCount: number
  skipped: { path: string; reason: string }[]
}

/** A match, or the last message of a recent conversation. */
export interface Hit {
  sessionId: string
  cwd?: string
  title?: string
  titleHighlights?: Span[]
  archived: boolean
  subagent: boolean
  role: Role
  seq: number
  messageId?: string
  time: number
  snippet: string
  highlights?: Span[]
}

export interface Page {
  hits: Hit[]
  total: number
  truncated: boolean
  loose?: boolean
  queryCut?: boolean
  /** How many conversations and messages were searched. */
  sessions?: number
  messages?: number
  index: IndexState
}

export interface Message {
  seq: number
  messageId?: string
  role: Role
  time: number
  text: string
  cut: boolean
  highlights: Span[]
  focus: boolean
}

/** Consecutive messages, and how many more lie on each side. */
export interface Excerpt {
  messages: Message[]
  earlier: number
  later: number
}

/** Keeps a row's first match within its first line. */
const SNIPPET_RADIUS = 60

/** Matches for `q`, or recent conversations if it is blank. */
export async function fetchPage(parameters: Parameters, signal: AbortSignal): Promise<Page> {
  if (parameters.q) return get('', { ...parameters, text: 0, radius: SNIPPET_RADIUS }, signal)
  const { conversations, ...page } = await get<Page & { conversations: Hit[] }>('/recent', parameters, signal)
  return { ...page, hits: conversations }
}

export function fetchWorkspaces(
  wait: number,
  signal: AbortSignal,
): Promise<{ workspaces: Workspace[]; index: IndexState }> {
  return get('/workspaces', { wait }, signal)
}

export function fetchExcerpt(
  sessionId: string,
  { seq, messageId }: Hit | Message,
  parameters: { q: string; before: number; after: number },
  signal?: AbortSignal,
): Promise<Excerpt> {
  // The message came from the index, so there is nothing to wait for.
  return get('/messages', { sessionId, seq, messageId, wait: 0, ...parameters }, signal)
}

async function get<T>(route: string, parameters: Parameters, signal?: AbortSignal): Promise<T> {
  const url = new URL(`api/super-search${route}`, document.baseURI)
  for (const [name, value] of Object.entries(parameters)) {
    if (value !== undefined && value !== '') url.searchParams.set(name, String(value))
  }
  const response = await fetch(url, { signal })
  const isJson = response.headers.get('content-type')?.includes('json')
  const body = isJson ? await response.json() : undefined
  signal?.throwIfAborted()
  if (response.ok && isJson) return body
  throw new Error(body?.error ?? `HTTP ${response.status} ${response.statusText}`.trim())
}
