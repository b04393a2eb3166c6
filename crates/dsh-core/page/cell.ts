import type { Observable } from './host.ts'

export type { Observable }

export interface Cell<T> extends Observable<T> {
  set(value: T): void
}

export function createCell<T>(initial: T): Cell<T> {
  const listeners = new Set<() => void>()
  let current = initial
  return {
    getSnapshot: () => current,
    subscribe(listener) {
      listeners.add(listener)
      return () => listeners.delete(listener)
    },
    set(value) {
      current = value
      for (const listener of listeners) listener()
    },
  }
}
