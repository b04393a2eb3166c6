// Names for workspaces: the sidebar's, and told apart where two are the same.

import { useMemo, useState } from 'react'
import type { Host } from '../host/index.ts'
import { useTranslate } from '../locales.ts'
import type { Counts } from '../search/answers.ts'

export type NameFolder = (cwd: string) => string

/** The title of the workspace that a host makes by itself. Its sidebar shows a translation. */
const DEFAULT_TITLE = 'default-workspace'

export function useFolderNames(host: Host, counts: Counts | undefined): NameFolder {
  const defaultName = useTranslate()('workspace.default')
  // Every folder seen in this run, so that a name does not change when its twin drops out of the results.
  const [folders, setFolders] = useState<string[]>([])
  const unseen = (counts?.workspaces ?? []).flatMap(({ cwd }) => (cwd && !folders.includes(cwd) ? [cwd] : []))
  if (unseen.length > 0) setFolders([...folders, ...unseen])

  return useMemo(() => {
    const titles = host.workspaceNames()
    const titleOf = (cwd: string): string => {
      const title = titles.get(cwd) || tail(cwd, 1)
      return title === DEFAULT_TITLE ? defaultName : title
    }
    const foldersByTitle = Map.groupBy(folders, titleOf)
    return cwd => {
      const title = titleOf(cwd)
      const twins = (foldersByTitle.get(title) ?? []).filter(other => other !== cwd)
      if (twins.length === 0) return title
      const path = shortestOwnTail(cwd, twins)
      return title === tail(cwd, 1) ? path : `${title} (${path})`
    }
  }, [host, folders, defaultName])
}

function shortestOwnTail(cwd: string, others: string[]): string {
  for (let depth = 1; tail(cwd, depth) !== tail(cwd, depth + 1); depth++) {
    if (others.every(other => tail(other, depth) !== tail(cwd, depth))) return tail(cwd, depth)
  }
  return cwd
}

function tail(cwd: string, depth: number): string {
  return cwd.split(/[\\/]/).filter(Boolean).slice(-depth).join('/') || cwd
}
