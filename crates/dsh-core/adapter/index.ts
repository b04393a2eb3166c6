// The module that the host loads. It starts the plugin's engine and mirrors it in the host. It holds no plugin's rules.

import { Answers } from './answers.ts'
import { Engine } from './engine.ts'
import { attachHooks } from './hooks.ts'
import type { Context } from './host.ts'
import { contain, fault } from './ledger.ts'
import { manifest } from './manifest.ts'
import { Mirror } from './mirror.ts'
import { settingsSchema } from './schema.ts'
import { offerStatus } from './status.ts'

export const name: string = manifest.id

export const inject: string[] = ['tools', 'agents']

export const Config: object = await settingsSchema()

/** A throw from here would stop the host. */
export async function apply(ctx: Context, config: unknown): Promise<void> {
  await connect(ctx, config).catch(error => fault('the plugin could not attach to this host', error))
}

async function connect(ctx: Context, config: unknown): Promise<void> {
  const answers = new Answers(ctx)
  const engine = new Engine(ctx.get('profileContext')?.name ?? null, question =>
    question.method === 'register'
      ? mirror.register(question.params.agent, question.params.surface)
      : answers.to(question),
  )
  const mirror: Mirror = new Mirror(ctx, engine)
  ctx.effect(() => () => {
    mirror.clearAgents()
    return engine.stop()
  })
  attachHooks(ctx, engine, mirror)
  offerStatus(ctx, engine)

  // Not calling `next` spares the plugin a remount, and so keeps the engine's state.
  ctx.on('internal/update', changed => {
    // `next` would have done this.
    ctx.fiber.config = changed
    contain('the settings could not be read', () => engine.configure(changed ?? {}))
  })
  await engine.start(config ?? {})
}
