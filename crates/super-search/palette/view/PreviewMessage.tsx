import { type ReactNode, useRef, useState } from 'react'
import { useTranslate } from '../locales.ts'
import type { Message, Span } from '../search/routes.ts'
import { fullTime } from './format.ts'
import { Icon } from './Icon.tsx'
import { Marked } from './Marked.tsx'

/** How much of a message shows at first, in UTF-16 units. Laying out a pasted log would hold up typing. */
const FOCUS_LENGTH = 4000
const NEIGHBOUR_LENGTH = 400

export type CopyState = 'copied' | 'copyFailed'

interface Props {
  message: Message
  copyState: CopyState | undefined
  onCopy(): void
  fetchWhole(): Promise<Message | undefined>
}

export function PreviewMessage({ message, copyState, onCopy, fetchWhole }: Props): ReactNode {
  const t = useTranslate()
  const article = useRef<HTMLElement>(null)
  const [whole, setWhole] = useState<Message>()
  const { text, highlights } = whole ?? message
  const [from, to] = whole ? [0, text.length] : firstPart(message)

  async function showWhole(): Promise<void> {
    // The button is about to go, and the focus must not go with it.
    article.current?.focus({ preventScroll: true })
    setWhole(await fetchWhole())
  }

  return (
    <article ref={article} className="dss-message" data-role={message.role} aria-current={message.focus} tabIndex={-1}>
      <div className="dss-byline">
        <b>{t(`role.${message.role}`)}</b>
        <span>{fullTime(t, message.time)}</span>
        <button type="button" className="dss-quiet" data-state={copyState} onClick={onCopy}>
          <Icon name={copyState === 'copied' ? 'check' : 'copy'} size={14} />
          {t(copyState ?? 'copy')}
        </button>
      </div>
      <div className="dss-text" dir="auto">
        {from > 0 && '…'}
        <Marked text={text} spans={highlights} part={[from, to]} />
        {to < text.length && '…'}
      </div>
      {to - from < text.length && (
        <button type="button" className="dss-quiet" onClick={showWhole}>
          {t('whole')}
        </button>
      )}
      {(whole?.cut ?? (message.cut && message.focus)) && <small>{t('cut')}</small>}
    </article>
  )
}

/** The start of a message, or the stretch around its first match if that lies further on. */
function firstPart({ text, highlights, focus }: Message): Span {
  const length = focus ? FOCUS_LENGTH : NEIGHBOUR_LENGTH
  const match = focus ? (highlights[0]?.[0] ?? 0) : 0
  const from = Math.max(0, Math.min(match - length / 2, text.length - length))
  const boundary = (at: number): number => (/[\udc00-\udfff]/.test(text.charAt(at)) ? at - 1 : at)
  return [boundary(from), boundary(Math.min(text.length, from + length))]
}
