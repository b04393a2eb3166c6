// What every plugin adds to the host's web page: a card on its Plugins page, a notice of a lasting fault, and a line
// that shows a turn's notes. Each is drawn only on a host that has a place for it.

import type { ReactNode } from 'react'
import { Card } from './Card.tsx'
import { FaultNotices } from './FaultNotices.tsx'
import type { PageContext, TurnProps } from './host.ts'
import { dictionaries, type Translate } from './locales.ts'
import { joinPlugins, useLedPlugins } from './plugins.ts'
import { manifest, packageName } from './self.ts'
import styles from './styles.css'
import { TurnNotes } from './TurnNotes.tsx'

/** Only what every host has: one missing service would stop the whole page from booting. */
export const inject: string[] = ['slots', 'locale']

export function apply(ctx: PageContext): void {
  const locale = `${packageName}.page`
  ctx.effect(() => ctx.locale.register(locale, dictionaries))
  ctx.effect(() => addStyles(styles))
  ctx.effect(joinPlugins)

  function OwnCard({ t }: { t: Translate }): ReactNode {
    return <Card t={t} form={ctx.get('configForms')?.get(manifest.id)} />
  }

  function Faults({ t }: { t: Translate }): ReactNode {
    return <FaultNotices t={t} plugins={useLedPlugins()} />
  }

  function Notes(props: TurnProps & { t: Translate }): ReactNode {
    const plugins = useLedPlugins()
    return plugins.length > 0 ? <TurnNotes {...props} plugins={plugins} /> : null
  }

  const id = `${packageName}-page`
  const { slots } = ctx
  const card = { name: 'plugins.bundle.config', key: packageName, locale }
  const faults = { name: 'shell.overlay', id, locale }
  const notes = { name: 'conversation.chat.turnTail', id, locale }
  slots.inject(card.name, () => slots.register(card, OwnCard))
  slots.inject(faults.name, () => slots.register(faults, Faults))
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
