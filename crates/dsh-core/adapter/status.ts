// Offers the engine's status and its form to the web page, and its slash command. None of it reaches the model.

import type { Engine } from './engine.ts'
import type { CommandResult, Context } from './host.ts'
import { contain, reason } from './ledger.ts'
import { manifest } from './manifest.ts'
import { mountRoute } from './routes.ts'

export function offerStatus(ctx: Context, engine: Engine): void {
  mountRoute(ctx, engine, manifest.statusRoute)
  mountRoute(ctx, engine, manifest.languageRoute, ['POST'])
  mountRoute(ctx, engine, manifest.saveRoute, ['POST'])

  const handler = (invocation?: { rawInput?: string }): Promise<CommandResult> =>
    engine.call<string>({ method: 'command', params: { input: invocation?.rawInput ?? '' } }).then(
      text => ({ kind: 'success', text }),
      error => ({ kind: 'error', text: reason(error) }),
    )
  const register = (scope: Context): void => {
    const { id, commandHint } = manifest
    const description = `Show what ${id} is doing, or why it is not`
    // Without `input`, the page sends a command that has words after it to the model.
    const input = commandHint ? { hint: commandHint } : undefined
    const dispose = scope.get('commands')?.register({ name: id, description, input, handler })
    if (dispose) scope.effect(() => dispose)
  }
  ctx.inject(['commands'], scope => contain('the host refused the slash command', () => register(scope)))
}
