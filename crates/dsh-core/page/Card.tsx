import { type ReactNode, useState } from 'react'
import type { Status } from '../adapter/wire.ts'
import { Form } from './Form.tsx'
import type { HostForm } from './host.ts'
import { languageOf, type Translate } from './locales.ts'
import { Sentence } from './Sentence.tsx'
import { manifest } from './self.ts'
import { useStatus } from './use-status.ts'

const ASK_EVERY_MS = 2000

/** The plugin's status and settings, on its own page of the Plugins page. */
export function Card({ t, form }: { t: Translate; form: HostForm | undefined }): ReactNode {
  const [saves, setSaves] = useState(0)
  const status = useStatus(manifest.statusRoute, ASK_EVERY_MS, saves)
  const hasEngine = status && Object.keys(status.settings).length > 0
  return (
    <div className="dshc-card">
      <section>
        <h4>{t('status')}</h4>
        <div className="dshc-box dshc-health" role="status">
          {status ? <State t={t} status={status} /> : t('unknown')}
        </div>
      </section>
      {hasEngine && (
        <section>
          <h4>{t('settings')}</h4>
          {form && <Form t={t} form={form} inForce={status.settings} onSaved={() => setSaves(saves + 1)} />}
          <SettingsInForce t={t} status={status} />
        </section>
      )}
      {hasEngine && (
        <section>
          <h4>{t('recent')}</h4>
          <Recent t={t} status={status} />
        </section>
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

function SettingsInForce({ t, status }: Props): ReactNode {
  const lines = Object.entries(status.settings).map(([name, value]) => `${name}: ${JSON.stringify(value)}`)
  return (
    <details className="dshc-muted">
      <summary>{t('inForce')}</summary>
      <pre>{lines.join('\n')}</pre>
      <p>{t('inTheFile')}</p>
    </details>
  )
}

function Recent({ t, status: { recent } }: Props): ReactNode {
  if (recent.length === 0) return <p className="dshc-muted">{t('nothingYet')}</p>
  const style = { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', hourCycle: 'h23' } as const
  const format = new Intl.DateTimeFormat(languageOf(t), style)
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to reach it to scroll it
    <ol className="dshc-box dshc-recent" tabIndex={0}>
      {recent.map(({ time, message }, index) => (
        <li key={index}>
          <time dateTime={time}>{format.format(new Date(time))}</time>
          <span>{message}</span>
        </li>
      ))}
    </ol>
  )
}
