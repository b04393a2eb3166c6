import { Fragment, type ReactNode, useState } from 'react'
import { IS_APPLE } from '../host/shortcut.ts'
import { type Key, type Translate, useTranslate } from '../locales.ts'
import type { Page } from '../search/routes.ts'
import { counted } from './format.ts'
import { SYNTAX_ID } from './ids.ts'

const SYNTAX = ['words', 'phrase', 'exclude', 'either', 'prefix', 'literal'] as const
const ALT = IS_APPLE ? '⌥' : 'Alt+'
const KEYS: [string, Key][] = [
  ['↑↓', 'select'],
  ['↵', 'open'],
  [`${ALT}↵`, 'quote'],
  [`${ALT}↑↓`, 'match'],
  [IS_APPLE ? '⌘C' : 'Ctrl+C', 'copy'],
  ['Esc', 'close'],
]

/** The count, which screen readers announce, and the hints of syntax and keys. */
export function Footer({ page, recent }: { page: Page | undefined; recent: boolean }): ReactNode {
  const t = useTranslate()
  const [showsSyntax, setShowsSyntax] = useState(false)
  return (
    <>
      <dl id={SYNTAX_ID} className="dss-syntax" hidden={!showsSyntax}>
        {SYNTAX.map(rule => (
          <Fragment key={rule}>
            <dt>{t(`example.${rule}`)}</dt>
            <dd>{t(`syntax.${rule}`)}</dd>
          </Fragment>
        ))}
      </dl>
      <div className="dss-footer">
        <span role="status">{page && (recent ? counted(t, 'conversations', page.total) : countMatches(t, page))}</span>
        <button
          type="button"
          className="dss-quiet"
          aria-expanded={showsSyntax}
          aria-controls={SYNTAX_ID}
          onClick={() => setShowsSyntax(!showsSyntax)}
        >
          {t('syntax')}
        </button>
        <span className="dss-keys">
          {KEYS.map(([key, action]) => (
            <span key={action}>
              <kbd>{key}</kbd> {t(action)}
            </span>
          ))}
        </span>
      </div>
    </>
  )
}

function countMatches(t: Translate, { total, wholeTotal = total }: Page): string {
  const whole = counted(t, 'matches', wholeTotal)
  const near = counted(t, 'near', total - wholeTotal)
  if (total === wholeTotal) return whole
  return wholeTotal === 0 ? near : t('wholeAndNear', { whole, near })
}
