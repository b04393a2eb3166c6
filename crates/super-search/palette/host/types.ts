// The parts of the host's browser API that the palette uses. What some host lacks is optional.

import type { ComponentType } from 'react'
import type { Observable } from '../../../dsh-core/page/cell.ts'
import type { Translate } from '../locales.ts'

type Dispose = () => void

export interface HostContext {
  slots: {
    inject(slot: string, register: () => Dispose): void
    register(entry: SlotEntry, view: ComponentType<{ t: Translate; wide: boolean }>): Dispose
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

interface SlotEntry {
  name: string
  id: string
  order: number
  /** Gives the view a `t` for this namespace, and draws it again when the language changes. */
  locale: string
}

interface Services {
  sessions: Sessions
  shortcuts: Shortcuts
  uiWorkspace: WorkspaceActions
  workspaces: { list?: Observable<{ items: readonly { path: string; title: string }[] }> }
  conversation: { input?: { for(scope: object): Composer } }
}

interface WorkspaceActions {
  openSession?(id: string): void
  unarchiveSession?(id: string): Promise<void>
  clearMain?(): void
  mainReference?: { sessionId: string }
}

interface Sessions {
  list?: Observable<{ byId: Record<string, unknown>; current?: string }>
  open?(id: string): void
  clear?(): void
  refresh?(): Promise<void>
  scope?(id: string): object | undefined
  binding?(id: string): { session?: Session } | undefined
}

export interface Session extends Observable<SessionState> {
  loadOlder?(): Promise<void>
  loadThrough?(seq: number): Promise<void>
}

interface SessionState {
  openState?: 'cold' | 'loading' | 'open' | 'error'
  openError?: { message: string } | null
  hasMore?: boolean
}

/** A draft together with its references to files, which a plain string would turn into text. */
interface RichDraft {
  text: string
}

/** A stretch of one revision of the draft. */
interface Insertion {
  start: number
  end: number
  draftRev: number
}

export interface Composer {
  state: Observable<{ draft: string; phase: string }>
  draftSnapshot?: RichDraft
  actions?: { captureInsertion?(): Insertion; insertText?(text: string, at: Insertion): boolean }
  setDraft(draft: string | RichDraft): void
}

export interface Binding {
  code: string
  modifiers: string[]
}

export interface Shortcuts {
  runtime: 'desktop' | 'web'
  platform: 'macos' | 'windows' | 'linux'
  /** `modified` once the user has changed or removed the keys; `aria` only while they work. */
  catalog: Observable<readonly { id: string; keys: readonly string[]; modified: boolean; aria?: string }[]>
  register(command: {
    id: string
    label(): string
    aliases: string[]
    defaults: Record<string, Binding>
    regions: string[]
    modals: string[]
    resolve(): { status: 'handled'; run(): void }
  }): Dispose
  /** Lists keys that a plugin handles itself, and that the user cannot change. */
  registerFixed?(command: { id: string; label(): string; keys: string[]; bindings: Binding[]; group: string }): Dispose
}
