// What stands in for the list or the preview while there is nothing to show.

import type { ReactNode } from 'react'
import { type Key, useTranslate } from '../locales.ts'
import type { Role } from '../search/answers.ts'
import type { RequestFailure } from '../search/failure.ts'
import type { Filters } from '../search/filters.ts'
import type { Page } from '../search/routes.ts'
import { counted } from './format.ts'

interface FailureProps {
  headline?: Key
  failure: RequestFailure
  onRetry(): void
}

export function Failure({ headline = 'failed', failure, onRetry }: FailureProps): ReactNode {
  const t = useTranslate()
  return (
    <div className="dss-blank" role="alert">
      <strong>{t(headline)}</strong>
      <p>{t(`failure.${failure.kind}`)}</p>
      {failure.message && <p>{failure.message}</p>}
      <button type="button" className="dss-button" onClick={onRetry}>
        {t('retry')}
      </button>
    </div>
  )
}

interface EmptyProps {
  page: Page | undefined
  recent: boolean
  onFilter(change: Partial<Filters>): void
  onClearFilters?(): void
}

export function Empty({ page, recent, onFilter, onClearFilters }: EmptyProps): ReactNode {
  const t = useTranslate()
  if (!page || (recent && !page.index.complete)) {
    return (
      <div className="dss-blank dss-late">
        <strong>{t('searching')}</strong>
      </div>
    )
  }
  const { searched = 0, sessions = 0, leftOut = 0, excluded = [], otherRoles = [] } = page
  const noMatch = page.index.complete ? 'noMatch' : 'noMatchYet'
  return (
    <div className="dss-blank">
      <strong>{t(recent ? 'noConversations' : noMatch)}</strong>
      {leftOut > 0 && (
        <p>
          {t('excluded', {
            leftOut: counted(t, 'leftOut', leftOut),
            words: excluded.map(word => `-${word}`).join(' '),
          })}
        </p>
      )}
      {otherRoles.length > 0 && (
        <>
          <p>{t('otherRoles')}</p>
          <div className="dss-choices">
            <OtherRoles roles={otherRoles} look="dss-button" onFilter={onFilter} />
          </div>
        </>
      )}
      {!recent && searched > 0 && (
        <p>
          {t('searched', {
            entries: counted(t, 'entries', searched),
            conversations: counted(t, 'conversations', sessions),
          })}
          <br />
          {t('notSearched')}
        </p>
      )}
      {onClearFilters && (
        <button type="button" className="dss-button" onClick={onClearFilters}>
          {t('clearFilters')}
        </button>
      )}
    </div>
  )
}

interface RolesProps {
  roles: Role[]
  look: 'dss-button' | 'dss-link'
  onFilter(change: Partial<Filters>): void
}

/** A button for each of files, commands and errors that has a match. */
export function OtherRoles({ roles, look, onFilter }: RolesProps): ReactNode {
  const t = useTranslate()
  return roles.map(role => (
    <button key={role} type="button" className={look} onClick={() => onFilter({ source: role })}>
      {t(`source.${role}`)}
    </button>
  ))
}
