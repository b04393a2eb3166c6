import { type ReactNode, useSyncExternalStore } from 'react'
import type { TurnProps } from './host.ts'
import { languageOf, type Translate } from './locales.ts'
import type { Plugin } from './plugins.ts'
import { useStatus } from './use-status.ts'

/** A turn that has ended stays as it is, so this only makes up for a host that was away. */
const ASK_AGAIN_MS = 60_000

interface Props extends TurnProps {
  t: Translate
  plugins: Plugin[]
}

/** One line under a turn in which the plugins told the model something. The host's chat hides such notes. */
export function TurnNotes({ t, plugins, sessionId, turn, useChat }: Props): ReactNode {
  const source = useChat(chat => chat.nodes).turnDataSource(turn.turn, 'context')
  const injected = useSyncExternalStore(source.subscribe, source.getSnapshot)
  const language = languageOf(t)

  const notes = injected.flatMap(({ seq, source: { kind }, content }) => {
    // Our first release wrote the bare id.
    const author = plugins.find(({ id }) => kind === `plugin:${id}` || kind === id)
    return author ? [{ seq, author, text: content.map(block => block.text).join('\n') }] : []
  })
  if (notes.length === 0) return null

  const authors = [...new Set(notes.map(note => note.author))]
  const names = new Intl.ListFormat(language).format(authors.map(author => author.titles[language]))
  return (
    <details className="dshc-notes">
      <summary>
        {t(notes.length === 1 ? 'notes.one' : 'notes.other', { count: String(notes.length), plugins: names })}
        {authors.map(author => (
          <LeftOpen key={author.id} t={t} plugin={author} session={sessionId} turn={turn.turn} />
        ))}
      </summary>
      {notes.map(({ seq, text }) => (
        <pre key={seq}>{text}</pre>
      ))}
    </details>
  )
}

interface LeftOpenProps {
  t: Translate
  plugin: Plugin
  session: string
  turn: number
}

/** What a plugin still knew to be wrong when the turn ended. */
function LeftOpen({ t, plugin, session, turn }: LeftOpenProps): ReactNode {
  // A bundle of an earlier release reports no such thing.
  const turns = useStatus(plugin.statusRoute, ASK_AGAIN_MS)?.leftOpen ?? []
  const open = turns.find(ended => ended.session === session && ended.turn === turn)
  if (!open) return null
  const places = open.places.join(', ') + (open.count > open.places.length ? ', …' : '')
  return <strong> · {t('leftOpen', { count: String(open.count), places })}</strong>
}
