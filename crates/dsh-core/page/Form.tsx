import { type FormEvent, type ReactNode, useState, useSyncExternalStore } from 'react'
import type { Edit, Saved, Status, Words } from '../adapter/wire.ts'
import { createCell } from './cell.ts'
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

type Outcome = 'unanswered' | Pick<Saved, 'isWritten' | 'refused' | 'problem'>
type FieldEdit = Edit & { entry: Entry }

/** Kept outside the form, which the host takes off the page when the person looks at something else. */
const unsaved = createCell<FieldEdit[]>([])

/** A field shows what is in force until the person changes it. Only changed fields are sent, and the engine judges them. */
export function Form({ t, inForce, onAnswer }: Props): ReactNode {
  const edits = useSyncExternalStore(unsaved.subscribe, unsaved.getSnapshot)
  const [isSaving, setIsSaving] = useState(false)
  const [outcome, setOutcome] = useState<Outcome>()
  const answer = typeof outcome === 'object' ? outcome : undefined
  const language = languageOf(t)
  const fields = everydayFields(language)
  const editOf = ({ name }: Field): FieldEdit | undefined => edits.find(edit => edit.name === name)
  // Nothing is disabled for it, since a disabled control loses the focus.
  const isIdle = edits.length === 0 || isSaving

  function edit(field: Field, entry: Entry): void {
    const { name } = field
    const others = edits.filter(edit => edit.name !== name)
    const over = editOf(field)?.over ?? inForce[name]
    const isUnchanged = !isSaving && entry === toEntry(field, inForce[name])
    unsaved.set(isUnchanged ? others : [...others, { name, over, entry }])
    // Why another field was refused still holds.
    const { [name]: _mended, ...refused } = answer?.refused ?? {}
    setOutcome({ isWritten: false, refused, problem: null })
  }

  function discard(): void {
    if (isIdle) return
    unsaved.set([])
    setOutcome(undefined)
  }

  async function save(event: FormEvent): Promise<void> {
    event.preventDefault()
    if (isIdle) return
    setOutcome(undefined)
    setIsSaving(true)
    const saved = await saveEdits(edits).catch(() => undefined)
    setIsSaving(false)
    setOutcome(saved ?? 'unanswered')
    if (!saved) return
    onAnswer(saved.settings)
    unsaved.set(stillUnsaved(edits, saved))
  }

  if (fields.length === 0) return null
  const inLanguage = (words: Words | null | undefined): string | undefined => words?.[language]
  const problem = outcome === 'unanswered' ? t('unanswered') : inLanguage(answer?.problem)
  return (
    <form onSubmit={save}>
      <fieldset className="dshc-box">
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
          {isSaving && t('saving')}
          {answer?.isWritten && !problem && edits.length === 0 && t('saved')}
        </span>
        <button type="button" aria-disabled={isIdle} onClick={discard}>
          {t('discard')}
        </button>
        <button type="submit" aria-disabled={isIdle}>
          {t('save')}
        </button>
      </div>
    </form>
  )
}

/** What was refused, and what has been typed since `sent` was sent. */
function stillUnsaved(sent: FieldEdit[], { isWritten, problem, refused, settings }: Saved): FieldEdit[] {
  const inForce = isWritten && !problem ? sent : []
  // The person knows these values: as their own, or from being told what was changed elsewhere.
  const known = [...inForce.map(edit => edit.name), ...Object.keys(refused)]
  const left = unsaved.getSnapshot().filter(edit => !inForce.includes(edit))
  return left.map(edit => (known.includes(edit.name) ? { ...edit, over: settings[edit.name] } : edit))
}
