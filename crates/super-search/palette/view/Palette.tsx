import { type ReactNode, useCallback, useEffect, useLayoutEffect, useMemo, useRef, useState } from 'react'
import type { Cell } from '../../../dsh-core/page/cell.ts'
import type { Host } from '../host/index.ts'
import { useTranslate } from '../locales.ts'
import { type AsTyped, type Filters, isFiltered, NO_FILTERS, toParameters } from '../search/filters.ts'
import type { Row } from '../search/groups.ts'
import type { Parameters } from '../search/routes.ts'
import { useResults } from '../search/use-results.ts'
import { Dialog } from './Dialog.tsx'
import { Empty, Failure } from './Empty.tsx'
import { FilterBar } from './FilterBar.tsx'
import { Footer } from './Footer.tsx'
import { intentOf } from './keys.ts'
import { Notices } from './Notices.tsx'
import { Preview, type PreviewHandle } from './Preview.tsx'
import { QueryField } from './QueryField.tsx'
import { ResultList } from './ResultList.tsx'
import { TypeAhead } from './TypeAhead.tsx'
import { useFolderNames } from './use-folder-names.ts'
import { useOpening } from './use-opening.ts'
import { useSelection } from './use-selection.ts'

interface Props {
  host: Host
  /** What is typed while a hit is opening, which is meant for the draft. */
  typedAhead: Cell<string>
  onClose(): void
  /** Closes it, and gives the keyboard to the composer. */
  onDone(): void
}

/** One run of the palette, from opening to closing. */
export function Palette({ host, typedAhead, onClose, onDone }: Props): ReactNode {
  const t = useTranslate()
  const field = useRef<HTMLInputElement>(null)
  const typeAhead = useRef<HTMLTextAreaElement>(null)
  const preview = useRef<PreviewHandle>(null)
  const [query, setQuery] = useState('')
  /** It holds for that one query. */
  const [wish, setWish] = useState<{ query: string; asTyped: AsTyped }>()
  const [filters, setFilters] = useState(NO_FILTERS)
  const [attempt, setAttempt] = useState(0)
  const asTyped = wish?.query === query ? wish.asTyped : undefined
  const request = useMemo(() => toParameters(query, filters, asTyped), [query, filters, asTyped, attempt])
  const { results, loadNextPage, unfold, retry } = useResults(request)
  const { groups, selected, select, move } = useSelection(results)
  const { opening, open } = useOpening(host.navigate, onDone)

  const [page] = results.pages
  const nameFolder = useFolderNames(host, page?.counts)
  const answered = results.request === request
  const answeredQuery = String(results.request?.q ?? '')
  const recent = !answeredQuery
  const mended = (page?.mended ?? []).map(({ typed, used }) => `${typed}:${used}`).join(',')

  function choose(row: Row): void {
    select(row)
    const group = groups.find(({ rows }) => rows.includes(row))
    if (row.folded && group) unfold(group)
    else open(row.hit)
  }

  // A key that outruns the answer is meant for that answer, not for the rows still on show.
  const [early, setEarly] = useState<{ request: Parameters; action: 'choose' | 'quote' | 'copy' }>()
  useEffect(() => {
    if (early?.request !== request || !answered) return
    setEarly(undefined)
    if (early.action !== 'choose') preview.current?.takeHit(early.action)
    else if (selected) choose(selected)
  })

  function onKey(event: KeyboardEvent): void {
    const intent = field.current && intentOf(event, field.current)
    if (!intent) return
    // Typing goes to the query from wherever it would otherwise be lost.
    if (intent.kind === 'type' || intent.kind === 'move') focusField()
    if (intent.kind === 'type') return
    event.preventDefault()
    if (intent.kind === 'move') move(intent.rows)
    else if (intent.kind === 'stepMatch') preview.current?.stepMatch(intent.by)
    // A held Enter may be the one that pressed the sidebar's entry.
    else if (!event.repeat) setEarly({ request, action: intent.kind })
  }

  const changeFilters = useCallback((change: Partial<Filters>) => setFilters(last => ({ ...last, ...change })), [])
  const focusField = useCallback(() => (typeAhead.current ?? field.current)?.focus(), [])
  const isOpening = opening?.state === 'opening'
  useLayoutEffect(() => {
    // After a refusal, the button of an offer may have taken the focus.
    if (isOpening || document.activeElement === document.body) focusField()
  }, [isOpening, focusField])

  return (
    <Dialog label={t('name')} onClose={onClose} onKey={onKey} onIdle={focusField}>
      <QueryField ref={field} selected={selected} onQuery={setQuery} onClose={onClose} />
      {isOpening && <TypeAhead ref={typeAhead} typed={typedAhead} />}
      <FilterBar
        filters={filters}
        counts={page?.counts}
        nameFolder={nameFolder}
        onChange={changeFilters}
        onPicked={focusField}
      />
      {page && (
        <Notices
          page={page}
          filters={filters}
          onSearchAsTyped={asTyped => setWish({ query, asTyped })}
          onFilter={changeFilters}
        />
      )}
      <div className="dss-body" aria-busy={!answered}>
        <div className="dss-results">
          {selected && (
            <ResultList
              groups={groups}
              recent={recent}
              isStory={!recent && results.request?.role === 'file'}
              selected={selected}
              nameFolder={nameFolder}
              onSelect={select}
              onChoose={choose}
              onNearEnd={loadNextPage}
            />
          )}
          {results.failure && answered && (
            <Failure failure={results.failure} onRetry={page ? retry : () => setAttempt(attempt + 1)} />
          )}
          {!selected && !(results.failure && answered) && (
            <Empty
              page={page}
              recent={recent}
              onFilter={changeFilters}
              onClearFilters={isFiltered(filters) ? () => setFilters(NO_FILTERS) : undefined}
            />
          )}
        </div>
        {selected && (
          <Preview
            ref={preview}
            host={host}
            hit={selected.hit}
            marks={{ q: answeredQuery, mended, literal: results.request?.literal ? 1 : undefined }}
            opening={opening?.hit.sessionId === selected.hit.sessionId ? opening.state : undefined}
            nameFolder={nameFolder}
            onOpen={consent => open(selected.hit, consent)}
            onQuoted={onDone}
          />
        )}
      </div>
      <Footer page={page} recent={recent} />
    </Dialog>
  )
}
