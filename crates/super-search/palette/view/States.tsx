// What the palette says about an answer: that it is unfinished, partial, empty or failed.

import type { ReactNode } from 'react'
import { IS_APPLE } from '../host/shortcut.ts'
import { type Key, useTranslate } from '../locales.ts'
import type { IndexState, Page } from '../search/routes.ts'
import { counted, numeral } from './format.ts'
import { Icon } from './Icon.tsx'

export const SYNTAX_ID = 'dss-syntax'

function warningsOf({ queryCut, loose, total }: Page): Key[] {
  const warnings: Key[] = []
  if (queryCut) warnings.push('queryCut')
  if (loose && total > 0) warnings.push('loose')
  return warnings
}

/** The lines above the results. */
export function Notices({ page }: { page: Page | undefined }): ReactNode {
  const t = useTranslate()
  if (!page) return null
  const { complete, indexed, total, skippedCount } = page.index
  return (
    <>
      {!complete && indexed < total && (
        <div className="dss-notice dss-late">
          <span>{t('indexing', { indexed: numeral(t, indexed), total: numeral(t, total) })}</span>
          <progress aria-label={t('progress')} value={indexed} max={total} />
        </div>
      )}
      {warningsOf(page).map(warning => (
        <div key={warning} className="dss-notice dss-warning">
          <Icon name="notice" size={14} />
          {t(warning)}
        </div>
      ))}
      {skippedCount > 0 && <Skipped index={page.index} />}
    </>
  )
}

function Skipped({ index: { skipped, skippedCount } }: { index: IndexState }): ReactNode {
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

export function Failure({ reason, onRetry }: { reason: string; onRetry(): void }): ReactNode {
  const t = useTranslate()
  return (
    <div className="dss-blank" role="alert">
      <strong>{t('failed')}</strong>
      <p>{reason}</p>
      <button type="button" className="dss-button" onClick={onRetry}>
        {t('retry')}
      </button>
    </div>
  )
}

interface AnswerProps {
  page: Page | undefined
  recent: boolean
}

function headline({ page, recent }: AnswerProps): Key {
  if (!page || (recent && !page.index.complete)) return 'searching'
  if (recent) return 'noConversations'
  return page.index.complete ? 'noMatch' : 'noMatchYet'
}

/** Stands in for the list while it has no rows. */
export function Empty({ page, recent, onClearFilters }: AnswerProps & { onClearFilters?(): void }): ReactNode {
  const t = useTranslate()
  const state = headline({ page, recent })
  return (
    <div className={state === 'searching' ? 'dss-blank dss-late' : 'dss-blank'}>
      <strong>{t(state)}</strong>
      {page && !recent && (
        <p>
          {t('searched', {
            messages: counted(t, 'messages', page.messages ?? 0),
            conversations: counted(t, 'conversations', page.sessions ?? 0),
          })}
          <br />
          {t('notSearched')}
        </p>
      )}
      {page && onClearFilters && (
        <button type="button" className="dss-button" onClick={onClearFilters}>
          {t('clearFilters')}
        </button>
      )}
    </div>
  )
}

/** The count, which screen readers announce, and the hints of syntax and keys. */
export function Footer({ page, recent }: AnswerProps): ReactNode {
  const t = useTranslate()
  const keys: [string, Key][] = [
    ['↑↓', 'select'],
    ['↵', 'open'],
    [IS_APPLE ? '⌘C' : 'Ctrl+C', 'copy'],
    ['Esc', 'close'],
  ]
  return (
    <div className="dss-footer">
      <span role="status">
        {page && counted(t, recent ? 'conversations' : 'matches', page.total)}
        <span className="dss-unseen">{page && warningsOf(page).map(warning => ` ${t(warning)}`)}</span>
      </span>
      <span className="dss-syntax" title={t('syntax')} aria-hidden="true">
        {t('syntaxHint')}
      </span>
      <span id={SYNTAX_ID} hidden>
        {t('syntax')}
      </span>
      <span className="dss-keys">
        {keys.map(([key, action]) => (
          <span key={action}>
            <kbd>{key}</kbd> {t(action)}
          </span>
        ))}
      </span>
    </div>
  )
}
