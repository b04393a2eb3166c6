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
  get(name: 'configForms'): { get(rowId: string): HostForm } | undefined
  /** Runs `use` for as long as the services exist, which may be never. */
  inject(services: string[], use: (scope: PageContext) => void): void
}

/** The host's own way to save a row's settings. */
export interface HostForm extends Observable<{ status: 'loading' | 'ready' | 'unavailable'; writable: boolean }> {
  /** Resolves to false if the host refuses. */
  mutate(changes: Change[]): Promise<boolean>
}

export type Change = { op: 'set'; path: [string]; value: unknown } | { op: 'unset'; path: [string] }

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
