// Lets a plugin's own tools take part in what the host does for `read` and `edit`.

import type { Agent, Context, Execution } from './host.ts'
import { contain } from './ledger.ts'
import type { Seen } from './wire.ts'

/** How the host's record of what the agent has read compares with each file. */
export function seenFiles(ctx: Context, agent: Agent, paths: string[]): Promise<Seen[]> {
  const compare = async (path: string): Promise<Seen> => {
    const { target, version } = await locate(ctx, path)
    const intent = await ctx.waterfall('fs/write-intent', target, { agent }, async () => undefined)
    // Without the host's policy nothing is recorded, and `edit` accepts every file.
    if (intent === undefined) return 'current'
    if (intent.version === undefined) return 'never'
    return intent.version === version ? 'current' : 'stale'
  }
  return Promise.all(paths.map(compare))
}

/** Records that the agent knows each file as it is now, so that `edit` and `write` accept it. */
export async function markSeen(ctx: Context, agent: Agent, paths: string[]): Promise<void> {
  for (const path of paths) {
    const { target, version } = await locate(ctx, path)
    ctx.emit('fs/observed', target, version === undefined ? { kind: 'absent' } : { kind: 'present', version }, {
      agent,
    })
  }
}

async function locate(ctx: Context, path: string): Promise<{ target: object; version: unknown }> {
  const fs = ctx.get('fs')
  if (!fs) throw new Error('this profile has no file service')
  const target = await fs.resolve(path)
  return { target, version: (await fs.stat(target))?.version }
}

/**
 * The host loads a folder's `AGENTS.md` when it hears of a `read` there. Running a real `read` would also record the
 * file as seen, so only its result event is repeated, for each file that one of our tools has visited.
 */
export class Visits {
  readonly #paths = new Map<string, string[]>()

  constructor(ctx: Context) {
    const take = (exec: Execution): string[] => this.#take(exec)
    // `this` carries the agent's scope, so the event reaches only the listeners that a real `read` would.
    ctx.on('tools/result', function (exec, result) {
      for (const path of take(exec)) {
        const read = { ...exec, name: 'read', arguments: { file_path: path }, token: Symbol('visit') }
        contain('a visit to a file was not passed on', () => ctx.emit(this, 'tools/result', read, result))
      }
    })
  }

  add(agent: string, call: string, paths: string[]): void {
    const key = `${agent} ${call}`
    this.#paths.set(key, [...(this.#paths.get(key) ?? []), ...paths])
  }

  #take(exec: Execution): string[] {
    const key = `${exec.agent?.id} ${exec.callId}`
    const paths = this.#paths.get(key) ?? []
    this.#paths.delete(key)
    return paths
  }
}
