import { memo, type ReactNode } from 'react'
import { useTranslate } from '../locales.ts'
import type { Hit } from '../search/routes.ts'
import { Marked } from '../text/Marked.tsx'
import type { NameFolder } from './use-folder-names.ts'

/** A conversation's title, labels and workspace, on one line. */
export const Heading = memo(function Heading({ hit, nameFolder }: { hit: Hit; nameFolder: NameFolder }): ReactNode {
  const t = useTranslate()
  return (
    <>
      <span className="dss-title dss-clip" title={hit.title} dir="auto">
        {hit.title ? <Marked text={hit.title} spans={hit.titleHighlights} /> : t('untitled')}
      </span>
      {hit.archived && <span className="dss-badge">{t('archived')}</span>}
      {hit.subagent && <span className="dss-badge">{t('subagent')}</span>}
      <span className="dss-folder dss-clip" title={hit.cwd}>
        {hit.cwd && nameFolder(hit.cwd)}
      </span>
    </>
  )
})
