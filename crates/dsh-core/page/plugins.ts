// The plugins on this page that are built on the core. Each brings its own copy of this script, but people should see
// one stack of notices and one line of notes. So they list themselves on the window, and the first draws for all.

import { useSyncExternalStore } from 'react'
import { type Language, localeFiles, manifest } from './self.ts'

export interface Plugin {
  id: string
  statusRoute: string
  titles: Record<Language, string>
}

/** Bundles of different releases may meet, so a change to `Plugin` needs a new name here. */
const LIST = 'dshCorePluginsV1'
const CHANGED = `${LIST}:changed`
const NONE: Plugin[] = []

const shared = window as { [LIST]?: Plugin[] }
const self: Plugin = {
  id: manifest.id,
  statusRoute: manifest.statusRoute,
  titles: { en: localeFiles.en.meta.title, zh: localeFiles.zh.meta.title },
}

/** Returns what takes this plugin off the list again. */
export function joinPlugins(): () => void {
  setPlugins([...(shared[LIST] ?? []), self])
  return () => setPlugins((shared[LIST] ?? []).filter(plugin => plugin !== self))
}

/** All the plugins if this one draws for them, else none. */
export function useLedPlugins(): Plugin[] {
  const plugins = useSyncExternalStore(subscribe, () => shared[LIST] ?? NONE)
  return plugins[0] === self ? plugins : NONE
}

function setPlugins(plugins: Plugin[]): void {
  shared[LIST] = plugins
  window.dispatchEvent(new Event(CHANGED))
}

function subscribe(listener: () => void): () => void {
  window.addEventListener(CHANGED, listener)
  return () => window.removeEventListener(CHANGED, listener)
}
