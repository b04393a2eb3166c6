// The parts of the host's browser API that this page uses.

import type { ComponentType } from 'react'

type Dispose = () => void

export interface Observable<T> {
  getSnapshot(): T
  subscribe(listener: () => void): Dispose
}

export interface PageContext {
  slots: {
    inject(slot: string, register: () => Dispose): void
    register<Props>(entry: { name: string; locale: string }, view: ComponentType<Props>): Dispose
  }
  locale: { register(namespace: string, dictionaries: Record<string, Record<string, string>>): Dispose }
  effect(start: () => Dispose): void
  on(event: 'command/executed', listener: (sessionId: string, name: string, result: CommandResult) => void): Dispose
  /** Runs `use` for as long as the services exist, which may be never. */
  inject(services: string[], use: (scope: PageContext) => void): void
}

export interface CommandResult {
  kind: 'success' | 'error'
  text?: string
}

/** What a view above the message box is given. */
export interface DockProps {
  sessionId: string
  session: { blank?: boolean; awaitingFirstTurn?: boolean; running?: boolean }
  input: { draft: string; phase?: string }
}

/** A message that no person typed. */
export interface Injected {
  seq: number
  content: { text?: string }[]
  source: { kind: string; summary?: string }
}

interface ChatNodes {
  turnDataSource(turn: number, kind: 'context'): Observable<readonly Injected[]>
}

export interface TurnProps {
  sessionId: string
  turn: { turn: number }
  useChat<T>(select: (chat: { nodes: ChatNodes }) => T): T
}
