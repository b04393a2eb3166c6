// All that the palette's views ask of the host.

import { addToDraft } from './composer.ts'
import { createNavigation, type Navigate } from './navigation.ts'
import type { HostContext } from './types.ts'

export interface Host {
  navigate: Navigate
  /** False if there is no composer that can take the text. */
  addToDraft(text: string): boolean
  /** The sidebar's name for each workspace's folder. */
  workspaceNames(): Map<string, string>
}

export function createHost(ctx: HostContext): Host {
  return {
    navigate: createNavigation(ctx),
    addToDraft: text => addToDraft(ctx, text),
    workspaceNames() {
      const workspaces = ctx.get('workspaces')?.list?.getSnapshot().items ?? []
      return new Map(workspaces.map(({ path, title }) => [path, title]))
    },
  }
}
