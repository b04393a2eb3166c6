import { memo, type ReactNode, useEffect, useRef } from 'react'
import { useTranslate } from '../locales.ts'
import type { Group, Row } from '../search/groups.ts'
import type { Hit } from '../search/routes.ts'
import { fullTime, type NameFolder, numeral, shortTime } from './format.ts'
import { Heading } from './Heading.tsx'
import { Icon } from './Icon.tsx'
import { Marked } from './Marked.tsx'

export const LIST_ID = 'dss-results'
/** How close the end of the list comes before the next page is asked for. */
const LOOKAHEAD_PX = 240

export function rowId(row: Row): string {
  return `dss-${encodeURIComponent(row.key)}`
}

interface Props {
  groups: Group[]
  /** Whether these are recent conversations, each a single row, and not matches. */
  recent: boolean
  selected: Row
  nameFolder: NameFolder
  onSelect(row: Row): void
  onChoose(row: Row): void
  onNearEnd(): void
}

/** The list that the query field controls. The focus stays in that field, which also handles the keys. */
export function ResultList({ groups, recent, selected, nameFolder, onSelect, onChoose, onNearEnd }: Props): ReactNode {
  const t = useTranslate()
  const list = useRef<HTMLDivElement>(null)
  const touched = useRef(false)

  function watchEnd(): void {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = list.current ?? {}
    if (scrollHeight - scrollTop - clientHeight < LOOKAHEAD_PX) onNearEnd()
  }
  // Also after drawing, since a page can fold into rows too few to scroll.
  useEffect(watchEnd)

  const option = (row: Row): ReactNode => (
    // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: see above
    <div
      key={row.key}
      id={rowId(row)}
      className="dss-row"
      role="option"
      aria-selected={row.key === selected.key}
      // Rows that scroll under a resting pointer must not take the selection from the keyboard.
      onPointerMove={event => event.pointerType === 'mouse' && (event.movementX || event.movementY) && onSelect(row)}
      // A finger cannot hover, so its first tap previews.
      onClick={() => (touched.current && row.key !== selected.key && !row.unfolds ? onSelect(row) : onChoose(row))}
    >
      <RowContent hit={row.hit} unfolds={row.unfolds} recent={recent} nameFolder={nameFolder} />
    </div>
  )

  return (
    <div
      ref={list}
      id={LIST_ID}
      className="dss-list"
      role="listbox"
      aria-label={t(recent ? 'recent' : 'results')}
      tabIndex={-1}
      onScroll={watchEnd}
      onMouseDown={event => event.preventDefault()}
      onPointerDown={event => {
        touched.current = event.pointerType === 'touch'
      }}
    >
      {recent && (
        <div className="dss-caption" aria-hidden="true">
          {t('recent')}
        </div>
      )}
      {groups.map(({ best, rows }, index) =>
        recent ? (
          rows.map(option)
        ) : (
          // biome-ignore lint/a11y/useSemanticElements: a listbox cannot hold a fieldset
          <div key={best.sessionId} className="dss-group" role="group" aria-labelledby={`dss-group-${index}`}>
            <div id={`dss-group-${index}`} className="dss-heading" aria-hidden="true">
              <Heading hit={best} nameFolder={nameFolder} />
            </div>
            {rows.map(option)}
          </div>
        ),
      )}
    </div>
  )
}

interface RowProps {
  hit: Hit
  unfolds: number | undefined
  recent: boolean
  nameFolder: NameFolder
}

const RowContent = memo(function RowContent({ hit, unfolds, recent, nameFolder }: RowProps): ReactNode {
  const t = useTranslate()
  if (unfolds) {
    return (
      <span className="dss-unfold">
        {t('unfold', { count: numeral(t, unfolds) })}
        <Icon name="chevron" size={14} />
      </span>
    )
  }
  return (
    <>
      {recent && (
        <span className="dss-heading">
          <Heading hit={hit} nameFolder={nameFolder} />
        </span>
      )}
      <span className="dss-role">{t(`role.${hit.role}`)}</span>
      <span className={recent ? 'dss-snippet dss-clip' : 'dss-snippet dss-clamp'}>
        <Marked text={hit.snippet} spans={hit.highlights} />
      </span>
      <span className="dss-time" title={fullTime(t, hit.time)}>
        {shortTime(t, hit.time)}
      </span>
    </>
  )
})
