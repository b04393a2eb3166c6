import { type FormEvent, type ReactNode, useState } from 'react'
import type { Edit, Saved, Status, Words } from '../adapter/wire.ts'
import { type Entry, everydayFields, type Field, toEntry } from './fields.ts'
import { languageOf, type Translate } from './locales.ts'
import { Row } from './Row.tsx'
import { saveEdits } from './routes.ts'
import { Sentence } from './Sentence.tsx'

interface Props {
  t: Translate
  inForce: Status['settings']
  /** Hears the settings that are in force after a save. */
  onAnswer(inForce: Status['settings']): void
}

type Outcome = 'saving' | 'unanswered' | Pick<Saved, 'isWritten' | 'refused' | 'problem'>

/** A field shows what is in force until the person changes it. Only changed fields are sent, and the engine judges them. */
export function Form({ t, inForce, onAnswer }: Props): ReactNode {
  const [edits, setEdits] = useState<(Edit & { entry: Entry })[]>([])
  const [outcome, setOutcome] = useState<Outcome>()
  const answer = typeof outcome === 'object' ? outcome : undefined
  const language = languageOf(t)
  const fields = everydayFields(language)
  const editOf = ({ name }: Field): (typeof edits)[number] | undefined => edits.find(edit => edit.name === name)

  function edit(field: Field, entry: Entry): void {
    const { name } = field
    const others = edits.filter(edit => edit.name !== name)
    const over = editOf(field)?.over ?? inForce[name]
    setEdits(entry === toEntry(field, inForce[name]) ? others : [...others, { name, over, entry }])
    // Why another field was refused still holds.
    const { [name]: _mended, ...refused } = answer?.refused ?? {}
    setOutcome({ isWritten: false, refused, problem: null })
  }

  function discard(): void {
    setEdits([])
    setOutcome(undefined)
  }

  async function save(event: FormEvent): Promise<void> {
    event.preventDefault()
    setOutcome('saving')
    const saved = await saveEdits(edits).catch(() => undefined)
    setOutcome(saved ?? 'unanswered')
    if (!saved) return
    onAnswer(saved.settings)
    // The person has now been told of what was changed elsewhere.
    const seen = edits.map(edit => (edit.name in saved.refused ? { ...edit, over: saved.settings[edit.name] } : edit))
    setEdits(saved.isWritten && !saved.problem ? [] : seen)
  }

  if (fields.length === 0) return null
  const inLanguage = (words: Words | null | undefined): string | undefined => words?.[language]
  const problem = outcome === 'unanswered' ? t('unanswered') : inLanguage(answer?.problem)
  const isIdle = edits.length === 0 || outcome === 'saving'
  return (
    <form onSubmit={save}>
      <fieldset className="dshc-box" disabled={outcome === 'saving'}>
        {fields.map(field => (
          <Row
            key={field.name}
            t={t}
            field={field}
            entry={editOf(field)?.entry ?? toEntry(field, inForce[field.name])}
            refusal={inLanguage(answer?.refused[field.name])}
            onEdit={entry => edit(field, entry)}
          />
        ))}
      </fieldset>
      {problem && (
        <p className="dshc-refusal" role="alert">
          <Sentence text={problem} />
        </p>
      )}
      <div className="dshc-actions">
        <span className="dshc-muted" aria-live="polite">
          {outcome === 'saving' && t('saving')}
          {answer?.isWritten && !problem && t('saved')}
        </span>
        <button type="button" disabled={isIdle} onClick={discard}>
          {t('discard')}
        </button>
        <button type="submit" disabled={isIdle}>
          {t('save')}
        </button>
      </div>
    </form>
  )
}
