// ⌘⇧K or Ctrl+Shift+K: a command that users can rebind where the host has such commands, else a key listener.

import { type Cell, createCell, type Observable } from '../cell.ts'
import type { HostContext, Shortcuts } from './types.ts'

/** The shortcut in force, for the eye and for `aria-keyshortcuts`. */
export interface Keys {
  label: string
  aria: string | undefined
}

export const IS_APPLE: boolean = /Mac|iPhone|iPad/.test(navigator.platform)

const COMMAND = 'super-search.open'
const OWN_KEYS: Keys = IS_APPLE
  ? { label: '⌘⇧K', aria: 'Meta+Shift+K' }
  : { label: 'Ctrl+Shift+K', aria: 'Control+Shift+K' }
// The host refuses the whole command if it has this default for `web:linux`.
const PROFILES = ['desktop:macos', 'desktop:windows', 'desktop:linux', 'web:macos', 'web:windows']

export function bindShortcut(ctx: HostContext, label: () => string, open: () => void): Observable<Keys> {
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
      if (shortcuts) scope.effect(() => registerCommand(shortcuts, label, open, keys))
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

function registerCommand(shortcuts: Shortcuts, label: () => string, run: () => void, keys: Cell<Keys>): () => void {
  const binding = { code: 'KeyK', modifiers: ['primary', 'shift'] }
  const unregister = shortcuts.register({
    id: COMMAND,
    label,
    aliases: ['super search', 'search conversations'],
    defaults: Object.fromEntries(PROFILES.map(profile => [profile, binding])),
    regions: ['page', 'editable'],
    modals: [],
    resolve: () => ({ status: 'handled', run }),
  })
  const hasDefault = PROFILES.includes(`${shortcuts.runtime}:${shortcuts.platform}`)
  const follow = (): void => {
    const bound = shortcuts.catalog.getSnapshot().find(command => command.id === COMMAND)
    const label = bound?.keys.join('') ?? ''
    keys.set(label || hasDefault ? { label, aria: bound?.aria } : OWN_KEYS)
  }
  follow()
  const unsubscribe = shortcuts.catalog.subscribe(follow)
  return () => {
    unsubscribe()
    unregister()
    keys.set(OWN_KEYS)
  }
}
