import { type ReactNode, useSyncExternalStore } from 'react'
import type { TurnProps } from './host.ts'
import { languageOf, type Translate } from './locales.ts'
import type { Plugin } from './plugins.ts'

interface Props extends TurnProps {
  t: Translate
  plugins: Plugin[]
}

/** One line under a turn in which the plugins told the model something. The host's chat hides such notes. */
export function TurnNotes({ t, plugins, turn, useChat }: Props): ReactNode {
  const source = useChat(chat => chat.nodes).turnDataSource(turn.turn, 'context')
  const injected = useSyncExternalStore(source.subscribe, source.getSnapshot)
  const language = languageOf(t)

  const notes = injected.flatMap(({ seq, source: { kind }, content }) => {
    // Our first release wrote the bare id.
    const author = plugins.find(({ id }) => kind === `plugin:${id}` || kind === id)
    return author ? [{ seq, author: author.titles[language], text: content.map(block => block.text).join('\n') }] : []
  })
  if (notes.length === 0) return null

  const authors = new Intl.ListFormat(language).format(new Set(notes.map(note => note.author)))
  return (
    <details className="dshc-notes">
      <summary>
        {t(notes.length === 1 ? 'notes.one' : 'notes.other', { count: String(notes.length), plugins: authors })}
      </summary>
      {notes.map(({ seq, text }) => (
        <pre key={seq}>{text}</pre>
      ))}
    </details>
  )
}
