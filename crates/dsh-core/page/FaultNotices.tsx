import { type ReactNode, useEffect, useId, useState } from 'react'
import { languageOf, type Translate } from './locales.ts'
import type { Plugin } from './plugins.ts'
import { Sentence } from './Sentence.tsx'
import { useStatus } from './use-status.ts'

const ASK_EVERY_MS = 10_000
const ASK_WHILE_SHOWN_MS = 2000

interface Props {
  t: Translate
  /** False on the collapsed sidebar. */
  wide: boolean
}

/** A notice for each plugin that has a lasting fault. They take room at the foot of the sidebar, and so cover nothing. */
export function FaultNotices({ plugins, ...props }: Props & { plugins: Plugin[] }): ReactNode {
  if (plugins.length === 0) return null
  return (
    <div className="dshc-notices" data-rail={!props.wide || undefined} aria-live="polite">
      {plugins.map(plugin => (
        <FaultNotice key={plugin.id} {...props} plugin={plugin} />
      ))}
    </div>
  )
}

/** Once dismissed, it stays away over reloads, until that fault has been mended and comes again. */
function FaultNotice({ t, wide, plugin }: Props & { plugin: Plugin }): ReactNode {
  const [isShown, setIsShown] = useState(false)
  const popover = useId()
  const health = useStatus(plugin.statusRoute, isShown ? ASK_WHILE_SHOWN_MS : ASK_EVERY_MS)?.health
  const storageKey = `dsh-${plugin.id}.dismissed-fault.v1`
  const [dismissed, setDismissed] = useState(() => localStorage.getItem(storageKey))

  const isMended = health !== undefined && health.state !== 'faulty'
  useEffect(() => {
    if (!isMended) return
    localStorage.removeItem(storageKey)
    setDismissed(null)
  }, [isMended, storageKey])

  const isDue = health?.state === 'faulty' && health.says.en !== dismissed
  if (isDue !== isShown) setIsShown(isDue)
  if (!isDue) return null
  const dismiss = (): void => {
    setDismissed(health.says.en)
    localStorage.setItem(storageKey, health.says.en)
  }
  const language = languageOf(t)
  const notice = (
    // The sidebar has room for one. Of those that share a name, the browser keeps one open and folds the others.
    <details className="dshc-notice" name={wide ? 'dshc-notice' : undefined} open>
      <summary>
        <strong data-state="faulty">{plugin.titles[language]}</strong>
      </summary>
      <p>
        <Sentence text={health.says[language]} />
      </p>
      <p className="dshc-muted">{health.fix && <Sentence text={health.fix[language]} />}</p>
      <button type="button" onClick={dismiss}>
        {t('dismiss')}
      </button>
    </details>
  )
  if (wide) return notice
  // The collapsed sidebar has room only for a button. React 18 knows no popovers, and passes their attributes on.
  return (
    <>
      <button
        type="button"
        className="dshc-alarm"
        aria-label={`${plugin.titles[language]}: ${t('faulty')}`}
        title={health.says[language]}
        {...{ popovertarget: popover }}
      >
        !
      </button>
      <div id={popover} {...{ popover: 'auto' }}>
        {notice}
      </div>
    </>
  )
}
