import { type KeyboardEvent, type ReactNode, useCallback, useEffect, useMemo, useRef, useState } from 'react'
import type { Navigation } from '../host/navigation.ts'
import { useTranslate } from '../locales.ts'
import { type Filters, isFiltered, NO_FILTERS, toParameters } from '../search/filters.ts'
import type { Row } from '../search/groups.ts'
import type { Parameters } from '../search/routes.ts'
import { useResults, useWorkspaces } from '../search/use-results.ts'
import { Dialog } from './Dialog.tsx'
import { FilterBar } from './FilterBar.tsx'
import { folderNamer } from './format.ts'
import { Icon } from './Icon.tsx'
import { Preview, type PreviewHandle } from './Preview.tsx'
import { LIST_ID, ResultList, rowId } from './ResultList.tsx'
import { Empty, Failure, Footer, Notices, SYNTAX_ID } from './States.tsx'
import { useOpening } from './use-opening.ts'
import { useSelection } from './use-selection.ts'

const MOVES: Record<string, number> = { ArrowDown: 1, ArrowUp: -1, PageDown: 6, PageUp: -6 }

/** One run of the palette, from opening to closing. */
export function Palette({ navigation, onClose }: { navigation: Navigation; onClose(): void }): ReactNode {
  const t = useTranslate()
  const field = useRef<HTMLInputElement>(null)
  const preview = useRef<PreviewHandle>(null)
  const [query, setQuery] = useState('')
  const [filters, setFilters] = useState(NO_FILTERS)
  const [attempt, setAttempt] = useState(0)
  const request = useMemo(() => toParameters(query, filters), [query, filters, attempt])
  const [results, loadMore] = useResults(request)
  const workspaces = useWorkspaces(attempt)
  const nameFolder = useMemo(() => folderNamer(workspaces.flatMap(({ cwd }) => cwd ?? [])), [workspaces])
  const { groups, selected, select, move, unfold } = useSelection(results)
  const [opening, open] = useOpening(navigation, onClose)

  const [page] = results.pages
  const answered = results.request === request
  const answeredQuery = String(results.request?.q ?? '')
  const recent = !answeredQuery

  function choose(row: Row): void {
    select(row)
    if (row.unfolds) unfold(row)
    else open(row.hit)
  }

  // An Enter that outruns the answer is meant for that answer, not for the rows still on show.
  const [entered, setEntered] = useState<Parameters>()
  useEffect(() => {
    if (entered !== request || !answered) return
    setEntered(undefined)
    if (selected) choose(selected)
  })

  function onKey(event: KeyboardEvent): void {
    const { key, target, ctrlKey, metaKey, shiftKey, altKey } = event
    const input = field.current
    const command = ctrlKey || metaKey
    const hasSelection = input?.selectionStart !== input?.selectionEnd || getSelection()?.toString()
    if (command && !shiftKey && key.toLowerCase() === 'c' && !hasSelection) preview.current?.copySelected()
    if (command || altKey) return
    if (target !== input) {
      // Typing goes to the query from wherever it would otherwise be lost.
      if (/^(\S|Backspace)$/u.test(key) && !(target as Element).matches('[type=date]')) input?.focus()
    } else if (key === 'Enter' || MOVES[key]) {
      event.preventDefault()
      if (key !== 'Enter') move(MOVES[key] ?? 0)
      // A held Enter may be the one that pressed the sidebar's entry.
      else if (!event.repeat) setEntered(request)
    }
  }

  const changeFilters = useCallback((change: Partial<Filters>) => setFilters(last => ({ ...last, ...change })), [])
  const focusField = useCallback(() => field.current?.focus(), [])
  const backToField = (change: () => void) => (): void => {
    change()
    focusField()
  }

  return (
    <Dialog label={t('name')} onClose={onClose} onKey={onKey}>
      <div className="dss-query">
        <Icon name="search" size={18} />
        <input
          ref={field}
          type="text"
          role="combobox"
          aria-label={t('name')}
          aria-describedby={SYNTAX_ID}
          aria-autocomplete="list"
          aria-expanded={selected !== undefined}
          aria-controls={selected && LIST_ID}
          aria-activedescendant={selected && rowId(selected)}
          placeholder={t('placeholder')}
          autoComplete="off"
          autoCapitalize="off"
          spellCheck={false}
          enterKeyHint="go"
          // The letters of an unfinished composition are not the query.
          onChange={event => (event.nativeEvent as InputEvent).isComposing || setQuery(event.target.value.trim())}
          onCompositionEnd={event => setQuery(event.currentTarget.value.trim())}
        />
        <button type="button" className="dss-close" aria-label={t('close')} onClick={onClose}>
          <Icon name="close" />
        </button>
      </div>
      <FilterBar
        filters={filters}
        workspaces={workspaces}
        nameFolder={nameFolder}
        onChange={changeFilters}
        onPicked={focusField}
      />
      <Notices page={page} />
      <div className="dss-body" aria-busy={!answered}>
        <div className="dss-results">
          {selected && (
            <ResultList
              groups={groups}
              recent={recent}
              selected={selected}
              nameFolder={nameFolder}
              onSelect={select}
              onChoose={choose}
              onNearEnd={loadMore}
            />
          )}
          {results.failure !== undefined ? (
            <Failure reason={results.failure} onRetry={backToField(() => setAttempt(attempt + 1))} />
          ) : (
            !selected && (
              <Empty
                page={page}
                recent={recent}
                onClearFilters={isFiltered(filters) ? backToField(() => setFilters(NO_FILTERS)) : undefined}
              />
            )
          )}
        </div>
        {selected && (
          <Preview
            ref={preview}
            hit={selected.hit}
            query={answeredQuery}
            opening={opening?.hit.sessionId === selected.hit.sessionId ? opening.state : undefined}
            nameFolder={nameFolder}
            onOpen={() => open(selected.hit)}
          />
        )}
      </div>
      <Footer page={page} recent={recent} />
    </Dialog>
  )
}
