// The browser half of super-search: a sidebar entry, a shortcut and the palette that both open, beside the core's page.

import { type ReactNode, useLayoutEffect, useSyncExternalStore } from 'react'
import { createCell } from '../../dsh-core/page/cell.ts'
import type { PageContext } from '../../dsh-core/page/host.ts'
import * as page from '../../dsh-core/page/index.tsx'
import { type Ending, isHostDialogOpen, rememberFocus } from './host/focus.ts'
import { createHost } from './host/index.ts'
import { bindShortcut } from './host/shortcut.ts'
import type { HostContext } from './host/types.ts'
import { en, type Translate, Translation, zh } from './locales.ts'
import filters from './styles/filters.css'
import frame from './styles/frame.css'
import markdown from './styles/markdown.css'
import preview from './styles/preview.css'
import results from './styles/results.css'
import { Entry } from './view/Entry.tsx'
import { Palette } from './view/Palette.tsx'

const ID = 'super-search'
const NAMESPACE = 'superSearch'

export const inject: string[] = page.inject

export function apply(ctx: HostContext & PageContext): void {
  page.apply(ctx)
  addPalette(ctx)
}

function addPalette(ctx: HostContext): void {
  ctx.effect(() => ctx.locale.register(NAMESPACE, { en, zh }))
  ctx.effect(() => page.addStyles(frame + filters + results + preview + markdown))

  const host = createHost(ctx)
  const isOpen = createCell(false)
  const typedAhead = createCell('')
  let giveFocusBack: ReturnType<typeof rememberFocus> | undefined
  let ending: Ending = 'left'

  function open(): void {
    if (isOpen.getSnapshot() || isHostDialogOpen()) return
    giveFocusBack = rememberFocus(ctx)
    typedAhead.set('')
    isOpen.set(true)
  }

  function close(): void {
    ending = 'left'
    isOpen.set(false)
  }

  function closeToComposer(): void {
    ending = 'done'
    isOpen.set(false)
  }

  const shortcut = bindShortcut(ctx, key => ctx.locale.bind(NAMESPACE)(key), open)

  // A run's whole state lives in `Palette`, so closing drops it and opening twice keeps it.
  function Overlay({ t }: { t: Translate }): ReactNode {
    const isShown = useSyncExternalStore(isOpen.subscribe, isOpen.getSnapshot)
    // Only once the dialog has left the page, since its removal clears the selection.
    useLayoutEffect(() => {
      if (isShown) return
      giveFocusBack?.(ending, typedAhead.getSnapshot())
      giveFocusBack = undefined
    }, [isShown])
    if (!isShown) return null
    return (
      <Translation.Provider value={t}>
        <Palette host={host} typedAhead={typedAhead} onClose={close} onDone={closeToComposer} />
      </Translation.Provider>
    )
  }

  function FooterAction({ t, wide }: { t: Translate; wide: boolean }): ReactNode {
    const keys = useSyncExternalStore(shortcut.subscribe, shortcut.getSnapshot)
    return <Entry label={t('name')} shortLabel={t('shortName')} keys={keys} wide={wide} onOpen={open} />
  }

  const views = { 'shell.overlay': Overlay, 'sidebar.footer.action': FooterAction }
  for (const [name, view] of Object.entries(views)) {
    ctx.slots.inject(name, () => ctx.slots.register({ name, id: ID, order: 10, locale: NAMESPACE }, view))
  }
}
