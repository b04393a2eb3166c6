// ⌘⇧K or Ctrl+Shift+K: a command that users can rebind where the host has such commands, else a key listener.

import { type Cell, createCell, type Observable } from '../../../dsh-core/page/cell.ts'
import type { Translate } from '../locales.ts'
import type { Binding, HostContext, Shortcuts } from './types.ts'

/** The shortcut in force, for the eye and for `aria-keyshortcuts`. */
export interface Keys {
  label: string
  aria: string | undefined
}

export const IS_APPLE: boolean = /Mac|iPhone|iPad/.test(navigator.platform)

const COMMAND = 'super-search.open'
const BINDING: Binding = { code: 'KeyK', modifiers: ['primary', 'shift'] }
const OWN_KEYS: Keys = IS_APPLE
  ? { label: '⌘⇧K', aria: 'Meta+Shift+K' }
  : { label: 'Ctrl+Shift+K', aria: 'Control+Shift+K' }
// The host refuses the whole command if it has this default for `web:linux`.
const PROFILES = ['desktop:macos', 'desktop:windows', 'desktop:linux', 'web:macos', 'web:windows']

export function bindShortcut(ctx: HostContext, t: Translate, open: () => void): Observable<Keys> {
  const keys = createCell(OWN_KEYS)
  ctx.effect(() => {
    const listen = (event: KeyboardEvent): void => {
      if (keys.getSnapshot() !== OWN_KEYS || !isShortcut(event)) return
      event.preventDefault()
      open()
    }
    window.addEventListener('keydown', listen, true)
    return () => window.removeEventListener('keydown', listen, true)
  })
  ctx.inject(['shortcuts'], scope => {
    const shortcuts = scope.get('shortcuts')
    try {
      if (shortcuts) scope.effect(() => registerCommand(shortcuts, t, open, keys))
    } catch (error) {
      console.warn('dsh-super-search: the host refused the shortcut, so it cannot be rebound.', error)
    }
  })
  return keys
}

function isShortcut(event: KeyboardEvent): boolean {
  // The letter where the layout has Latin ones, else the key's place.
  const isK = /^[a-z]$/i.test(event.key) ? event.key.toLowerCase() === 'k' : event.code === 'KeyK'
  return isK && (event.metaKey || event.ctrlKey) && event.shiftKey && !event.altKey && !event.isComposing
}

function registerCommand(shortcuts: Shortcuts, t: Translate, run: () => void, keys: Cell<Keys>): () => void {
  const hasDefault = PROFILES.includes(`${shortcuts.runtime}:${shortcuts.platform}`)
  let usesOwnKeys = false
  let unlistOwnKeys: (() => void) | undefined
  const unregister = shortcuts.register({
    id: COMMAND,
    label: () => t(usesOwnKeys ? 'otherKeys' : 'name'),
    aliases: ['super search', 'search conversations'],
    defaults: Object.fromEntries(PROFILES.map(profile => [profile, BINDING])),
    regions: ['page', 'editable'],
    modals: [],
    resolve: () => ({ status: 'handled', run }),
  })

  // Where the command can have no default, our listener stands in until the user changes it, and is listed beside it.
  function follow(): void {
    const command = shortcuts.catalog.getSnapshot().find(({ id }) => id === COMMAND)
    const needsOwnKeys = !hasDefault && !command?.modified
    keys.set(needsOwnKeys ? OWN_KEYS : { label: spell(command?.keys ?? []), aria: command?.aria })
    if (needsOwnKeys === usesOwnKeys) return
    usesOwnKeys = needsOwnKeys
    if (needsOwnKeys) unlistOwnKeys = listOwnKeys(shortcuts, t)
    else unlistOwnKeys?.()
  }
  follow()
  const unsubscribe = shortcuts.catalog.subscribe(follow)
  return () => {
    unsubscribe()
    unlistOwnKeys?.()
    unregister()
    keys.set(OWN_KEYS)
  }
}

function listOwnKeys(shortcuts: Shortcuts, t: Translate): (() => void) | undefined {
  return shortcuts.registerFixed?.({
    id: `${COMMAND}.fixed`,
    label: () => t('name'),
    keys: OWN_KEYS.label.split('+'),
    bindings: [BINDING],
    group: 'application',
  })
}

/** The host puts plus signs among the keys on Windows only. */
function spell(keys: readonly string[]): string {
  return keys.filter(key => key !== '+').join(IS_APPLE ? '' : '+')
}
