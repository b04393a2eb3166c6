import { type ReactNode, useLayoutEffect, useRef } from 'react'
import { useTranslate } from '../locales.ts'
import type { Preview, Shown } from '../search/answers.ts'
import { fetchWhole, type Reading, type Side } from '../search/use-excerpt.ts'
import { numeral } from './format.ts'
import { PreviewMessage } from './PreviewMessage.tsx'
import { holdPlace, scrollToHit, scrollToMatch } from './scrolling.ts'

interface Props {
  reading: Reading
  excerpt: Preview
  /** How many matches the reader has gone on from the hit's first. Absent until the first step. */
  matchSteps: number | undefined
  onQuote(message: Shown): void
  onExtend(side: Side): void
}

/** The scrolling list of messages. */
export function Transcript({ reading, excerpt, matchSteps, onQuote, onExtend }: Props): ReactNode {
  const t = useTranslate()
  const scroller = useRef<HTMLDivElement>(null)
  const restorePlace = useRef<() => void>(undefined)

  // Earlier messages arrive above what is being read, which has to stay where it is.
  useLayoutEffect(() => {
    if (restorePlace.current) restorePlace.current()
    else if (scroller.current) scrollToHit(scroller.current)
  }, [excerpt.earlier])

  useLayoutEffect(() => {
    if (scroller.current && matchSteps !== undefined) scrollToMatch(scroller.current, matchSteps)
  }, [matchSteps])

  function extend(side: Side): void {
    restorePlace.current = holdPlace(scroller.current?.querySelector('.dss-message'))
    onExtend(side)
  }

  const more = (side: Side): ReactNode =>
    excerpt[side] > 0 && (
      <button type="button" className="dss-quiet dss-more" onClick={() => extend(side)}>
        {t(side, { count: numeral(t, excerpt[side]) })}
      </button>
    )

  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to reach it to scroll it
    <div ref={scroller} className="dss-transcript" tabIndex={0}>
      {more('earlier')}
      {excerpt.messages.length === 0 && <p className="dss-blank">{t('gone')}</p>}
      {excerpt.messages.map((message, index) => (
        <PreviewMessage
          key={excerpt.earlier + index}
          index={index}
          message={message}
          showsEveryMatch={message.focus && matchSteps !== undefined}
          onQuote={() => onQuote(message)}
          fetchWhole={() => fetchWhole(reading, message)}
        />
      ))}
      {more('later')}
    </div>
  )
}
