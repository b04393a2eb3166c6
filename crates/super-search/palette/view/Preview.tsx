import { forwardRef, type ReactNode, startTransition, useImperativeHandle, useState } from 'react'
import type { Host } from '../host/index.ts'
import { Icon } from '../Icon.tsx'
import { useTranslate } from '../locales.ts'
import type { Hit, Marks } from '../search/routes.ts'
import { useExcerpt } from '../search/use-excerpt.ts'
import { Failure } from './Empty.tsx'
import { Heading } from './Heading.tsx'
import { Story } from './Story.tsx'
import { Transcript } from './Transcript.tsx'
import type { NameFolder } from './use-folder-names.ts'
import type { Consent, Progress } from './use-opening.ts'
import { type Use, useReuse } from './use-reuse.ts'

export interface PreviewHandle {
  takeHit(use: Use): void
  stepMatch(by: number): void
}

interface Props {
  host: Host
  hit: Hit
  marks: Marks
  opening: Progress | undefined
  nameFolder: NameFolder
  onOpen(consent?: Consent): void
  onQuoted(): void
}

/** The selected hit among its neighbours. */
export const Preview = forwardRef<PreviewHandle, Props>(function Preview(props, handle): ReactNode {
  const { host, hit, marks, opening, nameFolder, onOpen, onQuoted } = props
  const t = useTranslate()
  const { reading, extend, retry } = useExcerpt(hit, marks)
  const { outcome, quote, takeHit } = useReuse(host, hit, reading, onQuoted)

  // Counted from the hit's first match, for one reading of one query.
  const readingKey = JSON.stringify([hit.sessionId, hit.seq, hit.role, hit.messageId, reading?.marks])
  const [steps, setSteps] = useState<{ readingKey: string; count: number }>()
  function stepMatch(by: number): void {
    // It may draw the whole of a very long message, which must not hold up the keys.
    startTransition(() =>
      setSteps(last => ({ readingKey, count: (last?.readingKey === readingKey ? last.count : 0) + by })),
    )
  }
  useImperativeHandle(handle, () => ({ takeHit, stepMatch }))

  return (
    <section className="dss-preview" aria-label={t('preview')} aria-busy={!reading}>
      <div className="dss-heading">
        <Heading hit={hit} nameFolder={nameFolder} />
        {marks.q && (
          <>
            <button
              type="button"
              className="dss-quiet"
              title={t('previousMatch')}
              aria-label={t('previousMatch')}
              onClick={() => stepMatch(-1)}
            >
              <Icon name="up" size={14} />
            </button>
            <button
              type="button"
              className="dss-quiet"
              title={t('nextMatch')}
              aria-label={t('nextMatch')}
              onClick={() => stepMatch(1)}
            >
              <Icon name="chevron" size={14} />
            </button>
          </>
        )}
        <button type="button" className="dss-button" onClick={() => onOpen()}>
          {t(opening === 'opening' ? 'opening' : 'open')}
        </button>
      </div>
      {opening && opening !== 'opening' && <Refused refusal={opening} onAgree={onOpen} />}
      <div aria-live="polite">{outcome && <div className="dss-notice">{t(outcome)}</div>}</div>
      <Story hit={hit} />
      {!reading && <p className="dss-blank dss-late">{t('loading')}</p>}
      {reading?.failure && <Failure headline="previewFailed" failure={reading.failure} onRetry={retry} />}
      {reading?.excerpt && (
        <Transcript
          key={readingKey}
          reading={reading}
          excerpt={reading.excerpt}
          matchSteps={steps?.readingKey === readingKey ? steps.count : undefined}
          onQuote={quote}
          onExtend={extend}
        />
      )}
    </section>
  )
})

const OFFERS: Partial<Record<string, Consent>> = { archived: 'unarchive', noRow: 'anywhere' }

function Refused({
  refusal,
  onAgree,
}: {
  refusal: Exclude<Progress, 'opening'>
  onAgree(consent: Consent): void
}): ReactNode {
  const t = useTranslate()
  const offer = OFFERS[refusal.kind]
  return (
    <div className="dss-notice dss-warning" role="alert">
      <Icon name="notice" size={14} />
      <span>
        {t(`refused.${refusal.kind}`)}
        {refusal.kind === 'failed' && <small>{refusal.reason}</small>}
      </span>
      {offer && (
        // biome-ignore lint/a11y/noAutofocus: it answers the user's Enter, so that a second Enter accepts it
        <button type="button" className="dss-button" autoFocus onClick={() => onAgree(offer)}>
          {t(offer)}
        </button>
      )}
    </div>
  )
}
