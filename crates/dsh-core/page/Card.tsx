import { type ReactNode, useState } from 'react'
import type { Status } from '../adapter/wire.ts'
import { Form } from './Form.tsx'
import { languageOf, type Translate } from './locales.ts'
import { Sentence } from './Sentence.tsx'
import { manifest } from './self.ts'
import { useStatus } from './use-status.ts'

const ASK_EVERY_MS = 2000

/** The plugin's status and settings, on its own page of the Plugins page. */
export function Card({ t }: { t: Translate }): ReactNode {
  const [saves, setSaves] = useState(0)
  const status = useStatus(manifest.statusRoute, ASK_EVERY_MS, saves)
  // The engine's last answer outlasts a failed request or a restart, and with it the form and what was typed there.
  const [last, setLast] = useState<{ answer: Status; settings: Status['settings'] }>()
  const hasEngine = status && Object.keys(status.settings).length > 0
  if (hasEngine && status !== last?.answer) setLast({ answer: status, settings: status.settings })

  function showSaved(settings: Status['settings']): void {
    setLast(last => last && { ...last, settings })
    setSaves(saves => saves + 1)
  }

  return (
    <div className="dshc-card">
      <section>
        <h4>{t('status')}</h4>
        <div className="dshc-box dshc-health" role="status">
          {status ? <State t={t} status={status} /> : t('unknown')}
        </div>
      </section>
      {last && (
        <>
          <section>
            <h4>{t('settings')}</h4>
            <Form t={t} inForce={last.settings} onAnswer={showSaved} />
            <SettingsInForce t={t} settings={last.settings} />
          </section>
          <section>
            <h4>{t('recent')}</h4>
            <Lately t={t} status={last.answer} />
          </section>
        </>
      )}
    </div>
  )
}

interface Props {
  t: Translate
  status: Status
}

function State({ t, status: { health } }: Props): ReactNode {
  const language = languageOf(t)
  return (
    <>
      <strong data-state={health.state}>{t(health.state)}</strong>
      <p>
        <Sentence text={health.says[language]} />
      </p>
      {health.fix && (
        <p className="dshc-muted">
          <Sentence text={health.fix[language]} />
        </p>
      )}
    </>
  )
}

function SettingsInForce({ t, settings }: { t: Translate; settings: Status['settings'] }): ReactNode {
  const lines = Object.entries(settings).map(([name, value]) => `${name}: ${JSON.stringify(value)}`)
  return (
    <details className="dshc-muted">
      <summary>{t('inForce')}</summary>
      <pre>{lines.join('\n')}</pre>
      <p>{t('inTheFile')}</p>
    </details>
  )
}

function Lately({ t, status: { lately } }: Props): ReactNode {
  if (lately.length === 0) return <p className="dshc-muted">{t('nothingYet')}</p>
  const style = { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', hourCycle: 'h23' } as const
  const format = new Intl.DateTimeFormat(languageOf(t), style)
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to reach it to scroll it
    <ol className="dshc-box dshc-recent" tabIndex={0}>
      {lately.map(({ time, says }, index) => (
        <li key={index}>
          <time dateTime={time}>{format.format(new Date(time))}</time>
          <span>
            <Sentence text={says[languageOf(t)]} />
          </span>
        </li>
      ))}
    </ol>
  )
}
