import { memo, type ReactNode, useLayoutEffect, useRef } from 'react'
import { Icon } from '../Icon.tsx'
import { useTranslate } from '../locales.ts'
import type { Counts } from '../search/answers.ts'
import { type Filters, PERIODS, SOURCES } from '../search/filters.ts'
import { numeral } from './format.ts'
import type { NameFolder } from './use-folder-names.ts'

interface Props {
  filters: Filters
  /** How many rows each choice of workspace would give. */
  counts: Counts | undefined
  nameFolder: NameFolder
  onChange(change: Partial<Filters>): void
  /** A choice was made with the pointer, so the keyboard is free to go back to the query. */
  onPicked(): void
}

export const FilterBar = memo(function FilterBar(props: Props): ReactNode {
  const { filters, counts, nameFolder, onChange, onPicked } = props
  const t = useTranslate()
  const totals = new Map([['all', counts?.all]])
  for (const { cwd, total } of counts?.workspaces ?? []) totals.set(cwd ?? 'none', total)
  // The chosen workspace keeps its chip, even with nothing in it.
  if (!totals.has(filters.workspace)) totals.set(filters.workspace, counts && 0)

  // The chips are in order of their counts, so each answer can move the chosen one.
  const scopes = useRef<HTMLDivElement>(null)
  useLayoutEffect(() => {
    if (filters.workspace === 'all') return
    scopes.current?.querySelector(':checked')?.scrollIntoView({ block: 'nearest', inline: 'nearest' })
  }, [counts, filters])

  const chip = ([workspace, total]: [string, number | undefined]): ReactNode => (
    <label key={workspace} className="dss-chip" title={isFolder(workspace) ? workspace : undefined}>
      <input
        type="radio"
        name="dss-workspace"
        checked={filters.workspace === workspace}
        onChange={() => onChange({ workspace })}
      />
      <span className="dss-clip">
        {isFolder(workspace) ? nameFolder(workspace) : t(workspace === 'all' ? 'workspace.all' : 'workspace.none')}
      </span>{' '}
      {total !== undefined && <small>{numeral(t, total)}</small>}
    </label>
  )
  const day = (end: 'from' | 'to', limits: { min?: string; max: string }): ReactNode => (
    <label className="dss-day">
      {t(end)}
      <input
        type="date"
        value={filters[end]}
        {...limits}
        onChange={({ target }) => onChange({ [end]: target.value })}
      />
    </label>
  )

  return (
    <div className="dss-filters">
      <div
        ref={scopes}
        className="dss-scopes"
        role="radiogroup"
        aria-label={t('workspace')}
        onWheel={event => event.currentTarget.scrollBy(event.deltaY, 0)}
      >
        {[...totals].map(chip)}
      </div>
      <Menu
        label={t('source')}
        choices={SOURCES.map(source => [source, t(`source.${source}`)])}
        value={filters.source}
        onChange={source => onChange({ source })}
        onPicked={onPicked}
      />
      <Menu
        label={t('period')}
        choices={PERIODS.map(period => [period, t(`period.${period}`)])}
        value={filters.period}
        onChange={period => onChange({ period })}
        onPicked={onPicked}
      />
      {filters.period === 'range' && (
        <div className="dss-range">
          {day('from', { max: filters.to || LAST_DAY })}
          {day('to', { min: filters.from, max: LAST_DAY })}
        </div>
      )}
    </div>
  )
})

function isFolder(workspace: string): boolean {
  return workspace !== 'all' && workspace !== 'none'
}

/** Without a limit, the field takes years of six digits. */
const LAST_DAY = '9999-12-31'

interface MenuProps<Value> {
  label: string
  /** The first is the default. */
  choices: [value: Value, name: string][]
  value: Value
  onChange(value: Value): void
  onPicked(): void
}

/** A native menu laid invisibly over a chip, which is then as wide as the choice and not as the longest one. */
function Menu<Value extends string>({ label, choices, value, onChange, onPicked }: MenuProps<Value>): ReactNode {
  const byPointer = useRef(false)
  return (
    <span className="dss-chip" data-active={value !== choices[0]?.[0] || undefined}>
      <span aria-hidden="true">{choices.find(([choice]) => choice === value)?.[1]}</span>
      <Icon name="chevron" size={14} />
      <select
        aria-label={label}
        value={value}
        onPointerDown={() => {
          byPointer.current = true
        }}
        onKeyDown={() => {
          byPointer.current = false
        }}
        onChange={({ target }) => {
          onChange(target.value as Value)
          if (byPointer.current) setTimeout(onPicked)
        }}
        // Picking what is chosen already is no change.
        onPointerUp={({ target }) => target instanceof HTMLOptionElement && setTimeout(onPicked)}
      >
        {choices.map(([choice, name]) => (
          <option key={choice} value={choice}>
            {name}
          </option>
        ))}
      </select>
    </span>
  )
}
