// What the plugins of one host know of each other in a turn. Each bundle has its own copy of this module, so the state
// lies on the global object.

import type { Others } from './wire.ts'

interface SharedTurn {
  /** By plugin: the places of its open findings that the model has been told. */
  places: Map<string, string[]>
  /** Several plugins may add a note to the one further step that a turn can get. */
  furtherStep: 'none' | 'asked' | 'taken'
}

/** Bundles of different releases may meet, so a change to `SharedTurn` needs a new name here. */
const KEY = Symbol.for('dsh-core.turns.v1')

const holder = globalThis as { [KEY]?: Map<string, SharedTurn> }
holder[KEY] ??= new Map()
const turns = holder[KEY]

export function sharedTurn(agent: string): SharedTurn {
  const turn = turns.get(agent) ?? { places: new Map(), furtherStep: 'none' }
  turns.set(agent, turn)
  return turn
}

export function others(turn: SharedTurn, plugin: string): Others {
  const places = [...turn.places].flatMap(([teller, told]) => (teller === plugin ? [] : told))
  return { places, hasHadFurtherStep: turn.furtherStep === 'taken' }
}

export function endSharedTurn(agent: string): void {
  turns.delete(agent)
}
