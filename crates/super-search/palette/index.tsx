// The browser half of super-search: a sidebar entry, a shortcut and the palette that both open.

import { type ReactNode, useSyncExternalStore } from 'react'
import { createCell } from './cell.ts'
import { createNavigation } from './host/navigation.ts'
import { bindShortcut } from './host/shortcut.ts'
import type { HostContext } from './host/types.ts'
import { en, type Translate, Translation, zh } from './locales.ts'
import filters from './styles/filters.css'
import frame from './styles/frame.css'
import preview from './styles/preview.css'
import results from './styles/results.css'
import { Entry } from './view/Entry.tsx'
import { Palette } from './view/Palette.tsx'

const ID = 'super-search'
const NAMESPACE = 'superSearch'

/** Only what every host has: one missing service would stop the whole page from booting. */
export const inject: string[] = ['slots', 'locale']

export function apply(ctx: HostContext): void {
  ctx.effect(() => ctx.locale.register(NAMESPACE, { en, zh }))
  ctx.effect(addStyles)

  const isOpen = createCell(false)
  const open = (): void => isOpen.set(true)
  const close = (): void => isOpen.set(false)
  const shortcut = bindShortcut(ctx, () => ctx.locale.bind(NAMESPACE)('name'), open)
  const navigation = createNavigation(ctx)

  // A run's whole state lives in `Palette`, so closing drops it and opening twice keeps it.
  function Overlay({ t }: { t: Translate }): ReactNode {
    if (!useSyncExternalStore(isOpen.subscribe, isOpen.getSnapshot)) return null
    return (
      <Translation.Provider value={t}>
        <Palette navigation={navigation} onClose={close} />
      </Translation.Provider>
    )
  }

  function FooterAction({ t, wide }: { t: Translate; wide: boolean }): ReactNode {
    const keys = useSyncExternalStore(shortcut.subscribe, shortcut.getSnapshot)
    return <Entry label={t('name')} shortLabel={t('shortName')} keys={keys} wide={wide} onOpen={open} />
  }

  const seats = { 'shell.overlay': Overlay, 'sidebar.footer.action': FooterAction }
  for (const [name, view] of Object.entries(seats)) {
    ctx.slots.inject(name, () => ctx.slots.register({ name, id: ID, order: 10, locale: NAMESPACE }, view))
  }
}

function addStyles(): () => void {
  const style = document.createElement('style')
  // The host hands an untagged sheet to whichever plugin loads next.
  style.dataset.plugin = `dsh-${ID}`
  style.textContent = frame + filters + results + preview
  document.head.append(style)
  return () => style.remove()
}
