import { Fragment, memo, type ReactNode, useEffect, useRef } from 'react'
import { Icon } from '../Icon.tsx'
import { useTranslate } from '../locales.ts'
import type { Group, Row } from '../search/groups.ts'
import type { Hit } from '../search/routes.ts'
import { Marked } from '../text/Marked.tsx'
import { Snippet } from '../text/Snippet.tsx'
import { fullTime, numeral, shortTime } from './format.ts'
import { Heading } from './Heading.tsx'
import { LIST_ID, rowId } from './ids.ts'
import type { NameFolder } from './use-folder-names.ts'
import { useHover } from './use-hover.ts'

/** How close the end of the list comes before the next page is asked for. */
const LOOKAHEAD_PX = 240

interface Props {
  groups: Group[]
  /** Whether these are recent conversations, each a single row, and not matches. */
  recent: boolean
  /** Whether these are the changes to a file, in order of time. */
  isStory: boolean
  selected: Row
  nameFolder: NameFolder
  onSelect(row: Row): void
  onChoose(row: Row): void
  onNearEnd(): void
}

/** The list that the query field controls. The focus stays in that field, which also handles the keys. */
export function ResultList(props: Props): ReactNode {
  const { groups, recent, isStory, selected, nameFolder, onSelect, onChoose, onNearEnd } = props
  const t = useTranslate()
  const list = useRef<HTMLDivElement>(null)
  const touched = useRef(false)
  const hover = useHover()

  function watchEnd(): void {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = list.current ?? {}
    if (scrollHeight - scrollTop - clientHeight < LOOKAHEAD_PX) onNearEnd()
  }
  // Also after drawing, since a page can fold into rows too few to scroll.
  useEffect(watchEnd)

  const firstNear = groups.findIndex(({ best }) => best.match === 'near')
  const option = (row: Row): ReactNode => (
    // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: see above
    <div
      key={row.key}
      id={rowId(row)}
      className="dss-row"
      role="option"
      aria-selected={row.key === selected.key}
      onPointerMove={event => hover.onMove(event, () => onSelect(row))}
      onPointerLeave={hover.cancel}
      // A finger cannot hover, so its first tap previews.
      onClick={() => (touched.current && row.key !== selected.key && !row.folded ? onSelect(row) : onChoose(row))}
    >
      <RowContent hit={row.hit} folded={row.folded} recent={recent} nameFolder={nameFolder} />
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
      {(recent || isStory) && (
        <div className="dss-caption" aria-hidden="true">
          {t(recent ? 'recent' : 'story')}
        </div>
      )}
      {groups.map(({ best, rows }, index) =>
        recent ? (
          rows.map(option)
        ) : (
          <Fragment key={best.sessionId}>
            {index === firstNear && (
              <div className="dss-caption dss-near-caption" aria-hidden="true">
                {t('nearMatches')}
              </div>
            )}
            {/* biome-ignore lint/a11y/useSemanticElements: a listbox cannot hold a fieldset */}
            <div className="dss-group" role="group" aria-labelledby={`dss-group-${index}`}>
              <div id={`dss-group-${index}`} className="dss-heading" aria-hidden="true">
                <Heading hit={best} nameFolder={nameFolder} />
              </div>
              {best.spread && (
                <div className="dss-spread" aria-hidden="true">
                  {t('spread')}
                </div>
              )}
              {rows.map(option)}
            </div>
          </Fragment>
        ),
      )}
    </div>
  )
}

interface RowProps {
  hit: Hit
  folded: number | undefined
  recent: boolean
  nameFolder: NameFolder
}

const RowContent = memo(function RowContent({ hit, folded, recent, nameFolder }: RowProps): ReactNode {
  const t = useTranslate()
  if (folded) {
    return (
      <span className="dss-unfold">
        {t('unfold', { count: numeral(t, folded) })}
        <Icon name="chevron" size={14} />
      </span>
    )
  }
  // A conversation's opening says more about it than its last message does.
  const about = hit.role === 'user' || hit.role === 'assistant' ? hit.about : undefined
  const role = about ? 'user' : hit.role
  const Words = role === 'assistant' ? Snippet : Marked
  return (
    <>
      {recent && (
        <span className="dss-heading">
          <Heading hit={hit} nameFolder={nameFolder} />
        </span>
      )}
      <span className="dss-role">{t(hit.report && !about ? 'subagent' : `role.${role}`)}</span>
      <span className={recent ? 'dss-snippet dss-clip' : 'dss-snippet dss-clamp'}>
        {hit.match === 'near' && <span className="dss-badge">{t('nearMatch')}</span>}
        {hit.fix && <span className="dss-badge">{t(hit.fix.fixed ? 'fixed' : 'notFixed')}</span>}
        <Words text={about ?? hit.snippet} spans={hit.highlights} />
      </span>
      <span className="dss-time" title={fullTime(t, hit.time)}>
        {shortTime(t, hit.time)}
      </span>
      {hit.asked && <span className="dss-asked dss-clip">{t('asked', { asked: hit.asked })}</span>}
    </>
  )
})
