import { type ReactNode, useLayoutEffect, useMemo, useRef, useState, useTransition } from 'react'
import { Icon } from '../Icon.tsx'
import { useTranslate } from '../locales.ts'
import type { Shown } from '../search/answers.ts'
import { isAction, type Span } from '../search/routes.ts'
import { WholeCode } from '../text/CodeBlock.tsx'
import { CopyButton } from '../text/CopyButton.tsx'
import { MessagePart } from '../text/MessagePart.tsx'
import { codeBlocks } from '../text/parser.ts'
import { markdownParts, type Part, plainParts } from '../text/parts.ts'
import { fullTime } from './format.ts'
import { holdPlace } from './scrolling.ts'

/** About how much of a message shows at first, in UTF-16 units. Laying out a pasted log would hold up typing. */
const FOCUS_LENGTH = 4000
const NEIGHBOUR_LENGTH = 400
/** This much on each side of that is laid out as soon as it shows, so that the reader's place does not move. */
const EAGER_LENGTH = 4000

interface Props {
  index: number
  message: Shown
  showsEveryMatch: boolean
  onQuote(): void
  fetchWhole(): Promise<Shown>
}

export function PreviewMessage({ index, message, showsEveryMatch, onQuote, fetchWhole }: Props): ReactNode {
  const t = useTranslate()
  const article = useRef<HTMLElement>(null)
  const restorePlace = useRef<() => void>(undefined)
  const [whole, setWhole] = useState<Shown>()
  const [hasFailed, setHasFailed] = useState(false)
  const [isDrawing, startDrawing] = useTransition()

  const { text, highlights, cut } = whole ?? message
  // As in the host's chat, only the model's words are Markdown.
  const parts = useMemo(() => (message.role === 'assistant' ? markdownParts(text) : plainParts(text)), [message, text])
  const [from, to] = firstStretch(message)
  const shown = whole || showsEveryMatch ? parts : parts.filter(part => overlaps(part, from, to))
  const hasMore = shown.length < parts.length || (cut && !whole && !message.focus)

  useLayoutEffect(() => restorePlace.current?.(), [whole])

  async function showWhole(): Promise<void> {
    const fetched = await fetchWhole().catch(() => undefined)
    setHasFailed(!fetched)
    restorePlace.current = holdPlace(article.current?.querySelector('.dss-part'))
    startDrawing(() => setWhole(fetched))
  }

  /** Where the engine has cut the message, its last code block may go on. */
  async function wholeCode(shownCode: string): Promise<string> {
    const blocks = cut ? codeBlocks(text) : []
    if (shownCode !== blocks.at(-1)) return shownCode
    const fetched = await fetchWhole()
    const all = codeBlocks(fetched.text)
    if (fetched.cut && all.length === blocks.length) throw new Error('the rest of the code cannot be read')
    return all[blocks.length - 1] ?? shownCode
  }

  return (
    <article
      ref={article}
      className="dss-message"
      data-index={index}
      data-action={isAction(message.role) || undefined}
      aria-current={message.focus}
    >
      <div className="dss-byline">
        <b>{t(message.report ? 'subagent' : `role.${message.role}`)}</b>
        <time>{fullTime(t, message.time)}</time>
        <button type="button" className="dss-quiet" title={t('quoteHint')} onClick={onQuote}>
          <Icon name="quote" size={14} />
          {t('quote')}
        </button>
        <CopyButton label="copy" read={async () => (await fetchWhole()).text} />
      </div>
      <div className="dss-text" dir="auto">
        {shown[0] !== parts[0] && <div>…</div>}
        <WholeCode.Provider value={wholeCode}>
          {shown.map(part => (
            <MessagePart
              key={part.from}
              text={text}
              spans={highlights}
              part={part}
              lazy={!overlaps(part, from - EAGER_LENGTH, to + EAGER_LENGTH)}
            />
          ))}
        </WholeCode.Provider>
      </div>
      {hasMore && (
        <button type="button" className="dss-quiet" onClick={showWhole}>
          {t(isDrawing ? 'loading' : 'whole')}
        </button>
      )}
      {hasFailed && <small role="alert">{t('previewFailed')}</small>}
      {cut && !hasMore && <small>{t('cut')}</small>}
    </article>
  )
}

function overlaps(part: Part, from: number, to: number): boolean {
  return part.from < to && part.to > from
}

/** The start of a message, or the stretch around its first match if that lies further on. */
function firstStretch({ text, highlights, focus }: Shown): Span {
  const length = focus ? FOCUS_LENGTH : NEIGHBOUR_LENGTH
  const match = focus ? (highlights[0]?.[0] ?? 0) : 0
  const from = Math.max(0, Math.min(match - length / 2, text.length - length))
  return [from, from + length]
}
