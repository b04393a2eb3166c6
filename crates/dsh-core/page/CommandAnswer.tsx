import { type ReactNode, useEffect, useRef, useState } from 'react'
import type { CommandResult, DockProps, PageContext } from './host.ts'
import { languageOf, type Translate } from './locales.ts'
import { tellLanguage } from './routes.ts'
import { manifest } from './self.ts'

interface Props extends DockProps {
  t: Translate
  ctx: PageContext
}

/** The slash command's answer, above the message box of a new conversation. The host draws no chat until a first prompt. */
export function CommandAnswer({ t, ctx, sessionId, session, input }: Props): ReactNode {
  const [last, setLast] = useState<{ sessionId: string; name: string; result: CommandResult }>()
  useEffect(() => ctx.on('command/executed', (sessionId, name, result) => setLast({ sessionId, name, result })), [ctx])

  // The host does not tell a command which page it came from, and another tab may have spoken since we last did.
  const language = languageOf(t)
  const typedCommand = input.draft.match(/^\/[\w-]*/)?.[0]
  useEffect(() => tellLanguage(language), [language, typedCommand])

  // The host locks the message box while a command runs, and does not give it the keyboard back.
  const refocusedAfter = useRef(last)
  const isLocked = input.phase === 'submitting'
  useEffect(() => {
    if (isLocked || last?.name !== manifest.id || last === refocusedAfter.current) return
    refocusedAfter.current = last
    requestAnimationFrame(focusMessageBox)
  }, [last, isLocked])

  const isNew = (session.blank || session.awaitingFirstTurn) && !session.running
  if (!isNew || last?.sessionId !== sessionId || last.name !== manifest.id) return null
  return (
    <section className="dshc-answer" aria-label={`/${last.name}`}>
      <header>
        /{last.name}
        <button type="button" onClick={() => setLast(undefined)}>
          {t('dismiss')}
        </button>
      </header>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to reach it to scroll it */}
      <p role="status" tabIndex={0}>
        {last.result.text}
      </p>
    </section>
  )
}

/** Unless the person has gone on to something else. */
function focusMessageBox(): void {
  if (document.activeElement === document.body) document.querySelector<HTMLElement>('[data-composer-input]')?.focus()
}
