import { type FormEvent, type ReactNode, useId, useState, useSyncExternalStore } from 'react'
import { type Entry, everydayFields, type Field, toChange, toEntry } from './fields.ts'
import type { HostForm } from './host.ts'
import { languageOf, type Translate } from './locales.ts'
import { Sentence } from './Sentence.tsx'

interface Props {
  t: Translate
  form: HostForm
  inForce: Record<string, unknown>
  onSaved(): void
}

type Entries = Record<string, Entry>

/** Saves only the fields that were changed, so that the rest of the row stays as it was written. */
export function Form({ t, form, inForce, onSaved }: Props): ReactNode {
  const host = useSyncExternalStore(
    listener => form.subscribe(listener),
    () => form.getSnapshot(),
  )
  const [edits, setEdits] = useState<Entries>({})
  /** What was saved stays on show until the engine next answers. */
  const [saved, setSaved] = useState<{ entries: Entries; over: object }>()
  const [progress, setProgress] = useState<'saving' | 'saved' | 'refused'>()

  const fields = everydayFields(languageOf(t))
  const justSaved = saved?.over === inForce ? saved.entries : {}
  const current = (field: Field): Entry => justSaved[field.name] ?? toEntry(field, inForce[field.name])
  const entry = (field: Field): Entry => edits[field.name] ?? current(field)
  const changed = fields.filter(field => entry(field) !== current(field))
  const isReadOnly = host.status === 'unavailable' || (host.status === 'ready' && !host.writable)

  function edit({ name }: Field, entry: Entry): void {
    setEdits({ ...edits, [name]: entry })
    setProgress(undefined)
  }

  async function save(event: FormEvent): Promise<void> {
    event.preventDefault()
    setProgress('saving')
    const wasSaved = await form.mutate(changed.map(field => toChange(field, entry(field)))).catch(() => false)
    setProgress(wasSaved ? 'saved' : 'refused')
    if (!wasSaved) return
    setSaved({ entries: edits, over: inForce })
    setEdits({})
    onSaved()
  }

  if (fields.length === 0) return null
  return (
    <form onSubmit={save}>
      <fieldset className="dshc-box" disabled={isReadOnly || progress === 'saving'}>
        {fields.map(field => (
          <Row key={field.name} field={field} entry={entry(field)} onEdit={entry => edit(field, entry)} />
        ))}
      </fieldset>
      <div className="dshc-actions">
        <span className="dshc-muted" aria-live="polite">
          {isReadOnly ? t('readOnly') : progress && t(progress)}
        </span>
        <button type="button" disabled={changed.length === 0} onClick={() => setEdits({})}>
          {t('discard')}
        </button>
        <button type="submit" disabled={changed.length === 0 || progress === 'saving'}>
          {t('save')}
        </button>
      </div>
    </form>
  )
}

interface RowProps {
  field: Field
  entry: Entry
  onEdit(entry: Entry): void
}

function Row(props: RowProps): ReactNode {
  const id = useId()
  return (
    <div className="dshc-row">
      <div>
        <label htmlFor={id}>{props.field.label}</label>
        <p id={`${id}-hint`} className="dshc-muted">
          <Sentence text={props.field.hint} />
        </p>
      </div>
      <Input {...props} id={id} />
    </div>
  )
}

function Input({ id, field: { control, choices }, entry, onEdit }: RowProps & { id: string }): ReactNode {
  const names = { id, 'aria-describedby': `${id}-hint` }
  if (control.kind === 'switch') {
    const isOn = entry === true
    return <button {...names} type="button" role="switch" aria-checked={isOn} onClick={() => onEdit(!isOn)} />
  }
  const value = { value: String(entry), onChange: (event: { target: { value: string } }) => onEdit(event.target.value) }
  if (control.kind === 'list') return <input {...names} {...value} type="text" spellCheck={false} />
  if (control.kind === 'number')
    return <input {...names} {...value} type="number" min={0} step={control.whole ? 1 : 'any'} />
  return (
    <select {...names} {...value}>
      {control.choices.map(choice => (
        <option key={choice} value={choice}>
          {choices?.[choice] ?? choice}
        </option>
      ))}
    </select>
  )
}
