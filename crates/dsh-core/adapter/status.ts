// Offers the engine's status to the web page and as a slash command. Neither reaches the model.

import type { Engine } from './engine.ts'
import type { CommandResult, Context } from './host.ts'
import { contain, reason } from './ledger.ts'
import { manifest } from './manifest.ts'
import { mountRoute } from './routes.ts'

export function offerStatus(ctx: Context, engine: Engine): void {
  mountRoute(ctx, engine, manifest.statusRoute)

  const handler = (): Promise<CommandResult> =>
    engine.call<string>({ method: 'statusText' }).then(
      text => ({ kind: 'success', text }),
      error => ({ kind: 'error', text: reason(error) }),
    )
  const register = (scope: Context): void => {
    const command = { name: manifest.id, description: `Show what ${manifest.id} is doing, or why it is not`, handler }
    const dispose = scope.get('commands')?.register(command)
    if (dispose) scope.effect(() => dispose)
  }
  ctx.inject(['commands'], scope => contain('the host refused the slash command', () => register(scope)))
}
