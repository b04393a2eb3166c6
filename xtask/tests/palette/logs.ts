// Writes session logs that the real host accepts, without running a turn for each.

import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { zstdCompressSync } from 'node:zlib'
import { setting } from './settings.ts'

export interface Conversation {
  id: string
  /** A folder under the scratch workspace, or null for none. */
  project: string | null
  title?: string
  daysAgo: number
  turns: [question: string, answer: string][]
  /** Numbers the last turn's events again from an earlier point, which the host refuses. */
  repeatsSeq?: boolean
}

export function logPath(id: string, project: string | null): string {
  const key = project === null ? '_no-cwd' : `--${folderOf(project).replace(/^\//, '').replaceAll('/', '-')}--`
  const folder = join(setting('DSH_HOME'), 'sessions', key, id)
  mkdirSync(folder, { recursive: true })
  return join(folder, 'session.jsonl.zstd')
}

export function folderOf(project: string): string {
  return join(setting('PALETTE_PROJECTS'), project)
}

export function writeLog({ id, project, title, daysAgo, turns, repeatsSeq }: Conversation): void {
  const events = turns.flatMap(([question, answer], index) => turnEvents(id, index + 1, question, answer))
  if (title) events.push({ type: 'session/title', data: { title, messageSeqs: [], source: { kind: 'user' } } })
  const createdAt = Date.now() - daysAgo * 86_400_000 - events.length * 100
  const rows = events.map((event, index) => {
    const seq = repeatsSeq && index >= 10 ? index - 3 : index
    return { ...event, seq, time: createdAt + index * 100 }
  })
  const cwd = project === null ? undefined : folderOf(project)
  if (cwd) mkdirSync(cwd, { recursive: true })
  const first = { type: 'session', version: 0, id, createdAt, cwd, delegationDepth: 0 }
  writeFileSync(logPath(id, project), Buffer.concat([frame([first]), frame(rows)]))
}

function turnEvents(session: string, turn: number, question: string, answer: string): object[] {
  const message = (role: string, text: string, source: object): object => ({
    id: `${session}-${turn}-${role}`,
    role,
    content: [{ type: 'text', text }],
    source,
  })
  const model = { kind: 'model', provider: 'deepseek-official', model: 'deepseek-v4-flash' }
  const step = { turn, step: 1 }
  return [
    { type: 'turn/start', data: { turn } },
    { type: 'step/start', data: step },
    { type: 'user/message', data: message('user', question, { kind: 'user' }), surfaceOp: 'append' },
    { type: 'assistant/message', data: { ...step, message: message('assistant', answer, model) }, surfaceOp: 'append' },
    { type: 'step/end', data: step },
    { type: 'turn/end', data: { turn, reason: { kind: 'completed' } } },
  ]
}

function frame(rows: object[]): Buffer {
  return zstdCompressSync(rows.map(row => `${JSON.stringify(row)}\n`).join(''))
}
