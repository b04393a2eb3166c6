// A page with the browser API of hosts after 0.2.3-alpha.2, which have React 19, as their source describes it.
// The query string chooses a variant.

import * as React from 'react'
import { createRoot } from 'react-dom/client'

type Dictionary = Record<string, string>

interface Command {
  id: string
  label(): string
  defaults: Record<string, { code: string }>
  resolve(): { run(): void }
}

interface Plugin {
  inject: string[]
  apply(ctx: object): void
}

export interface StandIn {
  react: string
  opened: string[]
  commands: string[]
  rebind(code: string): void
  unload(): void
}

const SLOTS = ['shell.overlay', 'sidebar.footer.action']
const variant = new URLSearchParams(location.search)
const platform = variant.get('platform') ?? 'windows'
const disposers: (() => void)[] = []
const watchers = new Set<() => void>()
const dictionaries = new Map<string, Dictionary>()
let command: Command | undefined
let code: string | undefined

const standIn: StandIn = {
  react: React.version,
  opened: [],
  commands: [],
  rebind(to) {
    code = to
    for (const watcher of watchers) watcher()
  },
  unload() {
    for (const dispose of disposers.reverse()) dispose()
  },
}

const bind = (namespace: string) => (key: string, values?: Dictionary) =>
  dictionaries.get(namespace)?.[key]?.replace(/\{(\w+)\}/g, (_, name) => values?.[name] ?? '')

const shortcuts = {
  runtime: 'web',
  platform,
  catalog: {
    getSnapshot: () =>
      command ? [{ id: command.id, keys: code ? ['Ctrl', '+', 'Shift', '+', code.slice(3)] : [], aria: code }] : [],
    subscribe(watcher: () => void) {
      watchers.add(watcher)
      return () => watchers.delete(watcher)
    },
  },
  register(added: Command) {
    if (variant.has('clash') || 'web:linux' in added.defaults) throw new Error(`${added.id} is refused`)
    command = added
    code = added.defaults[`web:${platform}`]?.code
    standIn.commands.push(`${added.id}: ${added.label()}`)
    return () => {
      command = undefined
      standIn.commands.pop()
    }
  },
}
document.addEventListener('keydown', event => {
  if (event.ctrlKey && event.shiftKey && event.code === code) command?.resolve().run()
})

const required = {
  locale: {
    bind,
    register(namespace: string, { en }: { en: Dictionary }) {
      dictionaries.set(namespace, en)
      return () => dictionaries.delete(namespace)
    },
  },
  slots: {
    inject: (slot: string, register: () => () => void) => SLOTS.includes(slot) && disposers.push(register()),
    register({ locale }: { locale: string }, view: React.ComponentType<object>) {
      const root = createRoot(document.body.appendChild(document.createElement('div')))
      const props = { t: bind(locale), wide: true }
      root.render(React.createElement(React.StrictMode, null, React.createElement(view, props)))
      return () => root.unmount()
    },
  },
}
const uiWorkspace = { openSession: (id: string) => standIn.opened.push(id) }
const optional: Record<string, object> = variant.has('bare') ? {} : { shortcuts, uiWorkspace, sessions: {} }

const ctx = {
  ...required,
  get: (name: string) => optional[name],
  effect: (start: () => () => void) => disposers.push(start()),
  inject: (names: string[], use: (scope: object) => void) => names.every(name => name in optional) && use(ctx),
}

function load({ id, factory }: { id: string; factory(require: (name: string) => unknown): Plugin }): void {
  const plugin = factory(name => {
    if (name !== 'react') throw new Error(`${id} requires ${name}, which not every host has`)
    return React
  })
  const missing = plugin.inject.filter(name => !(name in required))
  if (missing.length > 0) throw new Error(`${id} waits for ${missing}, which stops the page`)
  plugin.apply(ctx)
}

Object.assign(window, { standIn, __ModuleLoader__: { load } })
