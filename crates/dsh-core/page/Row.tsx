import { type ReactNode, useId } from 'react'
import type { Entry, Field } from './fields.ts'
import { languageOf, type Translate } from './locales.ts'
import { Sentence } from './Sentence.tsx'

const MAX_ROWS = 12

interface Props {
  t: Translate
  field: Field
  entry: Entry
  /** Why the engine did not take the entry. */
  refusal: string | undefined
  onEdit(entry: Entry): void
}

/** One setting of the form. */
export function Row(props: Props): ReactNode {
  const { t, field, refusal } = props
  const id = useId()
  const range = field.control.kind === 'number' && field.control.range?.[languageOf(t)]
  return (
    <div className="dshc-row">
      <div>
        <label htmlFor={id}>{field.label}</label>
        <div id={`${id}-hint`}>
          <p className="dshc-muted">
            <Sentence text={field.hint} />
            {range && t('range', { range })}
            {field.control.kind === 'list' && t('oneALine')}
          </p>
          {refusal && (
            <p className="dshc-refusal" role="alert">
              <Sentence text={refusal} />
            </p>
          )}
        </div>
      </div>
      <Input {...props} id={id} />
    </div>
  )
}

function Input({ id, field: { control, choices }, entry, refusal, onEdit }: Props & { id: string }): ReactNode {
  const names = { id, 'aria-describedby': `${id}-hint`, 'aria-invalid': refusal !== undefined }
  if (control.kind === 'switch') {
    const isOn = entry === true
    return <button {...names} type="button" role="switch" aria-checked={isOn} onClick={() => onEdit(!isOn)} />
  }
  const value = { value: String(entry), onChange: (event: { target: { value: string } }) => onEdit(event.target.value) }
  if (control.kind === 'list') {
    const rows = Math.min(value.value.split('\n').length + 1, MAX_ROWS)
    // A wrapped path would look like two entries.
    return <textarea {...names} {...value} rows={rows} wrap="off" spellCheck={false} />
  }
  // A box of type `number` reports a mistyped number as empty, which would ask for the default.
  if (control.kind === 'number') return <input {...names} {...value} type="text" inputMode="decimal" />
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
