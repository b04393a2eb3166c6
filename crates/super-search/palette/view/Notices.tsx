// The lines above the results, which say that an answer is unfinished or is not quite what was asked.

import type { ReactNode } from 'react'
import { Icon } from '../Icon.tsx'
import { type Translate, useTranslate } from '../locales.ts'
import type { Progress, Reading } from '../search/answers.ts'
import { type AsTyped, type Filters, isBackwards } from '../search/filters.ts'
import type { Page } from '../search/routes.ts'
import { OtherRoles } from './Empty.tsx'
import { counted, days, numeral } from './format.ts'

interface Props {
  page: Page
  filters: Filters
  onSearchAsTyped(asTyped: AsTyped): void
  onFilter(change: Partial<Filters>): void
}

export function Notices({ page, filters, onSearchAsTyped, onFilter }: Props): ReactNode {
  const t = useTranslate()
  const { mended = [], otherRoles = [], readings = [] } = page
  const { complete, indexed, total, skippedCount } = page.index
  const warnings = page.ignored.map(({ value, reason }) => t('ignored', { value, reason }))
  if (page.queryCut) warnings.push(t('queryCut'))
  return (
    <>
      {!complete && indexed < total && (
        <div className="dss-notice dss-late">
          <span>{t('indexing', { indexed: numeral(t, indexed), total: numeral(t, total) })}</span>
          <progress aria-label={t('progress')} value={indexed} max={total} />
        </div>
      )}
      {mended.length > 0 && (
        <div className="dss-notice">
          {t('mended', { used: mended.map(({ used }) => used).join(' ') })}
          <button type="button" className="dss-link" onClick={() => onSearchAsTyped('words')}>
            {t('asTyped', { typed: mended.map(({ typed }) => typed).join(' ') })}
          </button>
        </div>
      )}
      {readings.map((reading, index) => (
        <div key={index} className="dss-notice">
          {explain(t, reading)}
          {reading.kind !== 'literal' && (
            <button type="button" className="dss-link" onClick={() => onSearchAsTyped('all')}>
              {t('allAsTyped')}
            </button>
          )}
        </div>
      ))}
      {isBackwards(filters) && (
        <div className="dss-notice dss-warning" role="alert">
          <Icon name="notice" size={14} />
          {t('backwards')}
          <button type="button" className="dss-link" onClick={() => onFilter({ from: filters.to, to: filters.from })}>
            {t('swap')}
          </button>
        </div>
      )}
      {otherRoles.length > 0 && page.total > 0 && (
        <div className="dss-notice">
          {t('otherRoles')}
          <OtherRoles roles={otherRoles} look="dss-link" onFilter={onFilter} />
        </div>
      )}
      {warnings.map(warning => (
        <div key={warning} className="dss-notice dss-warning" role="alert">
          <Icon name="notice" size={14} />
          {warning}
        </div>
      ))}
      {skippedCount > 0 && <Skipped index={page.index} />}
    </>
  )
}

function explain(t: Translate, reading: Reading): string {
  // The filters are sent as numbers, which need no reading.
  if (reading.kind === 'after' || reading.kind === 'before') return ''
  const period = reading.kind === 'period' ? days(t, reading.after, reading.before) : ''
  return t(`reading.${reading.kind}`, { text: reading.text, period })
}

function Skipped({ index: { skipped, skippedCount } }: { index: Progress }): ReactNode {
  const t = useTranslate()
  const unlisted = skippedCount - skipped.length
  return (
    <details className="dss-skipped">
      <summary className="dss-notice">
        <Icon name="notice" size={14} />
        {counted(t, 'skipped', skippedCount)}
        <Icon name="chevron" size={14} />
      </summary>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to reach it to scroll it */}
      <ul tabIndex={0}>
        {skipped.map(({ path, reason }) => (
          <li key={path + reason}>
            {reason}
            <small>{path}</small>
          </li>
        ))}
        {unlisted > 0 && <li>{t('skipped.rest', { count: numeral(t, unlisted) })}</li>}
      </ul>
    </details>
  )
}
