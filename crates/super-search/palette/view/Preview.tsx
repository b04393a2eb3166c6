import { forwardRef, type ReactNode, useEffect, useImperativeHandle, useLayoutEffect, useRef, useState } from 'react'
import type { Refusal } from '../host/navigation.ts'
import { useTranslate } from '../locales.ts'
import type { Hit, Message } from '../search/routes.ts'
import { fetchWhole, isSameMessage, type Reading, type Side, useExcerpt } from '../search/use-excerpt.ts'
import { reasonOf } from '../tasks.ts'
import { type NameFolder, numeral } from './format.ts'
import { Heading } from './Heading.tsx'
import { Icon } from './Icon.tsx'
import { type CopyState, PreviewMessage } from './PreviewMessage.tsx'

const COPIED_MS = 2000

export interface PreviewHandle {
  copySelected(): void
}

interface Props {
  hit: Hit
  query: string
  opening: 'opening' | Refusal | undefined
  nameFolder: NameFolder
  onOpen(): void
}

/** The selected hit among its neighbours. */
export const Preview = forwardRef<PreviewHandle, Props>(function Preview(props, handle): ReactNode {
  const { hit, query, opening, nameFolder, onOpen } = props
  const t = useTranslate()
  const [reading, extend] = useExcerpt(hit, query)
  const [copied, setCopied] = useState<{ message: Message; state: CopyState }>()
  const [copyWanted, setCopyWanted] = useState<Hit>()
  const current = reading && isSameMessage(reading.hit, hit)

  function copy(from: Reading, message: Message): void {
    fetchWhole(from, message)
      .then(({ text }) => navigator.clipboard.writeText(text))
      .then(
        () => setCopied({ message, state: 'copied' }),
        () => setCopied({ message, state: 'copyFailed' }),
      )
  }

  // The key can come before the message does.
  useImperativeHandle(handle, () => ({ copySelected: () => setCopyWanted(hit) }))
  useEffect(() => {
    if (!copyWanted || !current) return
    setCopyWanted(undefined)
    const message = reading.excerpt?.messages.find(({ focus }) => focus)
    if (message && isSameMessage(copyWanted, hit)) copy(reading, message)
  })

  useEffect(() => {
    const timer = copied?.state === 'copied' ? setTimeout(() => setCopied(undefined), COPIED_MS) : undefined
    return () => clearTimeout(timer)
  }, [copied])

  return (
    <section className="dss-preview" aria-label={t('preview')} aria-busy={!current}>
      <div className="dss-heading">
        <Heading hit={hit} nameFolder={nameFolder} />
        <button type="button" className="dss-button" onClick={onOpen}>
          {t(opening === 'opening' ? 'opening' : 'open')}
        </button>
      </div>
      {opening && opening !== 'opening' && (
        <div className="dss-notice dss-warning" role="alert">
          <Icon name="notice" size={14} />
          <span>
            {t(`refused.${opening.kind}`)}
            {opening.kind === 'failed' && <small>{opening.reason}</small>}
          </span>
        </div>
      )}
      {reading && (
        <Transcript
          key={JSON.stringify([reading.hit.sessionId, reading.hit.seq, reading.hit.messageId, reading.query])}
          reading={reading}
          copyStateOf={message => (copied?.message === message ? copied.state : undefined)}
          onCopy={message => copy(reading, message)}
          onExtend={extend}
        />
      )}
      <span className="dss-unseen" aria-live="polite">
        {copied && t(copied.state)}
      </span>
    </section>
  )
})

interface TranscriptProps {
  reading: Reading
  copyStateOf(message: Message): CopyState | undefined
  onCopy(message: Message): void
  onExtend(side: Side): void
}

function Transcript({ reading, copyStateOf, onCopy, onExtend }: TranscriptProps): ReactNode {
  const t = useTranslate()
  const scroller = useRef<HTMLDivElement>(null)
  const [wholeFailure, setWholeFailure] = useState<string>()
  const { excerpt } = reading
  const failure = reading.failure ?? wholeFailure

  // Earlier messages arrive above what is being read, which has to stay where it is.
  const heightBelow = useRef<number>(undefined)
  useLayoutEffect(() => {
    const element = scroller.current
    if (!element) return
    if (heightBelow.current === undefined) scrollToMatch(element)
    else element.scrollTop = element.scrollHeight - heightBelow.current
  }, [excerpt?.earlier])

  function whole(message: Message): Promise<Message | undefined> {
    setWholeFailure(undefined)
    return fetchWhole(reading, message).catch((error: unknown) => void setWholeFailure(reasonOf(error)))
  }

  function extend(side: Side): void {
    const element = scroller.current
    heightBelow.current = element ? element.scrollHeight - element.scrollTop : undefined
    // The button goes when nothing is left, and the focus must not go with it.
    element?.focus()
    onExtend(side)
  }

  const more = (side: Side): ReactNode =>
    excerpt?.[side] ? (
      <button type="button" className="dss-quiet dss-more" onClick={() => extend(side)}>
        {t(side, { count: numeral(t, excerpt[side]) })}
      </button>
    ) : null

  return (
    <>
      {failure !== undefined && (
        <div className="dss-notice dss-warning" role="alert">
          {t('previewFailed', { reason: failure })}
        </div>
      )}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to reach it to scroll it */}
      <div ref={scroller} className="dss-transcript" tabIndex={0}>
        {more('earlier')}
        {excerpt?.messages.length === 0 && <p className="dss-blank">{t('gone')}</p>}
        {excerpt?.messages.map((message, index) => (
          <PreviewMessage
            key={excerpt.earlier + index}
            message={message}
            copyState={copyStateOf(message)}
            onCopy={() => onCopy(message)}
            fetchWhole={() => whole(message)}
          />
        ))}
        {more('later')}
      </div>
    </>
  )
}

/** Starts at the selected message with a little of the one before, or further down if its match needs that. */
function scrollToMatch(scroller: HTMLElement): void {
  const message = scroller.querySelector('[aria-current=true]')
  if (!message) return
  const { top, height } = scroller.getBoundingClientRect()
  const start = message.getBoundingClientRect().top - top
  const match = (message.querySelector('mark')?.getBoundingClientRect().top ?? top) - top
  scroller.scrollTop = Math.max(start - height / 4, match - height * 0.6)
}
