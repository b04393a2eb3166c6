import type { ReactNode } from 'react'
import { useTranslate } from '../locales.ts'
import type { Fix } from '../search/answers.ts'
import type { Hit } from '../search/routes.ts'
import { numeral } from './format.ts'

/** Above the preview: what came of an error, or what had been asked when a file was changed. */
export function Story({ hit: { fix, asked } }: { hit: Hit }): ReactNode {
  const t = useTranslate()
  if (!fix && !asked) return null
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to reach it to scroll it
    <div className="dss-story" tabIndex={0}>
      {asked && <p dir="auto">{t('asked', { asked })}</p>}
      {fix && <Steps fix={fix} />}
    </div>
  )
}

function Steps({ fix: { fixed, command, steps, omitted, answer } }: { fix: Fix }): ReactNode {
  const t = useTranslate()
  const passed = steps.length + omitted > 0 ? 'fix.fixed' : 'fix.passed'
  return (
    <>
      <b>{t(fixed ? passed : 'fix.notFixed')}</b>
      <code>{command}</code>
      {steps.length > 0 && (
        <ol>
          {steps.map(({ role, text }, index) => (
            <li key={index}>
              <span className="dss-role">{t(`role.${role}`)}</span> <code>{text}</code>
            </li>
          ))}
        </ol>
      )}
      {omitted > 0 && <span className="dss-role">{t('fix.omitted', { count: numeral(t, omitted) })}</span>}
      {answer && <p dir="auto">{answer}</p>}
    </>
  )
}
