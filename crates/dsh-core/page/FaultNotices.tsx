import { type ReactNode, useEffect, useState } from 'react'
import { languageOf, type Translate } from './locales.ts'
import type { Plugin } from './plugins.ts'
import { Sentence } from './Sentence.tsx'
import { useStatus } from './use-status.ts'

const ASK_EVERY_MS = 10_000

/** A notice in a corner of the page for each plugin that has a lasting fault. */
export function FaultNotices({ t, plugins }: { t: Translate; plugins: Plugin[] }): ReactNode {
  if (plugins.length === 0) return null
  return (
    <div className="dshc-notices" aria-live="polite">
      {plugins.map(plugin => (
        <FaultNotice key={plugin.id} t={t} plugin={plugin} />
      ))}
    </div>
  )
}

/** Once dismissed, it stays away over reloads, until that fault has been mended and comes again. */
function FaultNotice({ t, plugin }: { t: Translate; plugin: Plugin }): ReactNode {
  const health = useStatus(plugin.statusRoute, ASK_EVERY_MS)?.health
  const storageKey = `dsh-${plugin.id}.dismissed-fault.v1`
  const [dismissed, setDismissed] = useState(() => localStorage.getItem(storageKey))

  const isMended = health !== undefined && health.state !== 'faulty'
  useEffect(() => {
    if (!isMended) return
    localStorage.removeItem(storageKey)
    setDismissed(null)
  }, [isMended, storageKey])

  if (health?.state !== 'faulty' || health.says.en === dismissed) return null
  const dismiss = (): void => {
    setDismissed(health.says.en)
    localStorage.setItem(storageKey, health.says.en)
  }
  const language = languageOf(t)
  return (
    <div className="dshc-notice">
      <strong data-state="faulty">{plugin.titles[language]}</strong>
      <p>
        <Sentence text={health.says[language]} />
      </p>
      <p className="dshc-muted">{health.fix && <Sentence text={health.fix[language]} />}</p>
      <button type="button" onClick={dismiss}>
        {t('dismiss')}
      </button>
    </div>
  )
}
