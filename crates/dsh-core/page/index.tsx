// What every plugin adds to the host's web page: a card on its Plugins page, a notice of a lasting fault, a line
// that shows a turn's notes, and its slash command's answer. Each is drawn only on a host that has a place for it.

import type { ReactNode } from 'react'
import { Card } from './Card.tsx'
import { CommandAnswer } from './CommandAnswer.tsx'
import { FaultNotices } from './FaultNotices.tsx'
import type { DockProps, PageContext, TurnProps } from './host.ts'
import { dictionaries, type Translate } from './locales.ts'
import { joinPlugins, useLedPlugins } from './plugins.ts'
import { packageName } from './self.ts'
import styles from './styles.css'
import { TurnNotes } from './TurnNotes.tsx'

/** Only what every host has: one missing service would stop the whole page from booting. */
export const inject: string[] = ['slots', 'locale']

export function apply(ctx: PageContext): void {
  const locale = `${packageName}.page`
  ctx.effect(() => ctx.locale.register(locale, dictionaries))
  ctx.effect(() => addStyles(styles))
  ctx.effect(joinPlugins)

  function Answer(props: DockProps & { t: Translate }): ReactNode {
    return <CommandAnswer {...props} ctx={ctx} />
  }

  function Faults({ t, wide }: { t: Translate; wide: boolean }): ReactNode {
    return <FaultNotices t={t} wide={wide} plugins={useLedPlugins()} />
  }

  function Notes(props: TurnProps & { t: Translate }): ReactNode {
    const plugins = useLedPlugins()
    return plugins.length > 0 ? <TurnNotes {...props} plugins={plugins} /> : null
  }

  const id = `${packageName}-page`
  const { slots } = ctx
  const card = { name: 'plugins.bundle.config', key: packageName, locale }
  const faults = { name: 'sidebar.footer.action', id, order: 0, locale }
  const answer = { name: 'conversation.input.dock', id, locale }
  const notes = { name: 'conversation.chat.turnTail', id, locale }
  slots.inject(card.name, () => slots.register(card, Card))
  slots.inject(faults.name, () => slots.register(faults, Faults))
  slots.inject(answer.name, () => slots.register(answer, Answer))
  // Older hosts show notes in their chat, and have a slot of that name which takes one plugin only.
  ctx.inject(['uiConversation'], scope => scope.slots.inject(notes.name, () => scope.slots.register(notes, Notes)))
}

/** Returns what removes them. */
export function addStyles(css: string): () => void {
  const style = document.createElement('style')
  // The host hands an untagged sheet to whichever plugin loads next.
  style.dataset.plugin = packageName
  style.textContent = css
  document.head.append(style)
  return () => style.remove()
}
