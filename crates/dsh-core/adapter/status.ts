// Offers the engine's status and its form to the web page, and its slash command. None of it reaches the model.

import type { Engine } from './engine.ts'
import type { CommandResult, Context, Disposer } from './host.ts'
import { contain, reason } from './ledger.ts'
import { manifest } from './manifest.ts'
import { mountRoute } from './routes.ts'
import type { Words } from './wire.ts'

const REFUSED = 'the host refused the slash command'

export function offerStatus(ctx: Context, engine: Engine): void {
  mountRoute(ctx, engine, manifest.statusRoute)
  mountRoute(ctx, engine, manifest.saveRoute, ['POST'])

  const handler = (invocation?: { rawInput?: string }): Promise<CommandResult> =>
    engine.call<string>({ method: 'command', params: { input: invocation?.rawInput ?? '' } }).then(
      text => ({ kind: 'success', text }),
      error => ({ kind: 'error', text: reason(error) }),
    )
  let language: keyof Words = 'en'
  let registerAnew = (): void => {}
  const register = (scope: Context): void => {
    const { id, commandHint } = manifest
    const descriptions = { en: `Show what ${id} is doing, or why it is not`, zh: `查看 ${id} 在做什么，或为何没有工作` }
    let dispose: Disposer | undefined
    registerAnew = () => {
      dispose?.()
      // Without `input`, the page sends a command that has words after it to the model.
      const input = { hint: commandHint[language] }
      dispose = scope.get('commands')?.register({ name: id, description: descriptions[language], input, handler })
    }
    scope.effect(() => () => {
      registerAnew = () => {}
      dispose?.()
    })
    registerAnew()
  }
  ctx.inject(['commands'], scope => contain(REFUSED, () => register(scope)))

  // The host keeps one wording of a command for all pages, so it follows the page that spoke last.
  mountRoute(ctx, engine, manifest.languageRoute, ['POST'], query => {
    const told = query.get('language') === 'zh' ? 'zh' : 'en'
    if (told === language) return
    language = told
    contain(REFUSED, registerAnew)
  })
}
