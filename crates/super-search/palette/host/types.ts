// The parts of the host's browser API that the palette uses. What some host lacks is optional.

import type { ComponentType } from 'react'
import type { Observable } from '../cell.ts'
import type { Translate } from '../locales.ts'

type Dispose = () => void

export interface HostContext {
  slots: {
    inject(slot: string, register: () => Dispose): void
    register(seat: Seat, view: ComponentType<{ t: Translate; wide: boolean }>): Dispose
  }
  locale: {
    register(namespace: string, dictionaries: Record<string, Record<string, string>>): Dispose
    bind(namespace: string): Translate
  }
  effect(start: () => Dispose): void
  get<Name extends keyof Services>(name: Name): Services[Name] | undefined
  /** Runs `use` for as long as the services exist, which may be never. */
  inject(services: (keyof Services)[], use: (scope: HostContext) => void): void
}

interface Seat {
  name: string
  id: string
  order: number
  /** Gives the view a `t` for this namespace, and draws it again when the language changes. */
  locale: string
}

interface Services {
  sessions: Sessions
  shortcuts: Shortcuts
  uiWorkspace: { openSession?(id: string): void }
}

export interface Sessions {
  list?: Observable<{ byId: Record<string, unknown>; current?: string }>
  open?(id: string): void
  clear?(): void
  refresh?(): Promise<void>
  binding?(id: string): { session?: Session } | undefined
}

export interface Session extends Observable<SessionState> {
  loadOlder?(): Promise<void>
}

export interface SessionState {
  openState?: 'cold' | 'loading' | 'open' | 'error'
  openError?: { message: string } | null
  hasMore?: boolean
  /** Only on hosts that number events as the log on disk does. Later ones renumber old logs as they read them. */
  chat?: { order: readonly string[]; nodes: { get(key: string): { anchorSeq: number } | undefined } }
}

export interface Shortcuts {
  runtime: 'desktop' | 'web'
  platform: 'macos' | 'windows' | 'linux'
  catalog: Observable<readonly { id: string; keys: readonly string[]; aria?: string }[]>
  register(command: {
    id: string
    label(): string
    aliases: string[]
    defaults: Record<string, { code: string; modifiers: string[] }>
    regions: string[]
    modals: string[]
    resolve(): { status: 'handled'; run(): void }
  }): Dispose
}
