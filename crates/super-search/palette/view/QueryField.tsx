import { forwardRef, type ReactNode } from 'react'
import { Icon } from '../Icon.tsx'
import { useTranslate } from '../locales.ts'
import type { Row } from '../search/groups.ts'
import { LIST_ID, rowId, SYNTAX_ID } from './ids.ts'

interface Props {
  selected: Row | undefined
  onQuery(query: string): void
  onClose(): void
}

/** The field keeps the focus while the arrows move through the list. */
export const QueryField = forwardRef<HTMLInputElement, Props>(function QueryField(props, field): ReactNode {
  const { selected, onQuery, onClose } = props
  const t = useTranslate()
  return (
    <div className="dss-query">
      <Icon name="search" size={18} />
      <input
        ref={field}
        type="text"
        role="combobox"
        aria-label={t('name')}
        aria-describedby={SYNTAX_ID}
        aria-autocomplete="list"
        aria-expanded={selected !== undefined}
        aria-controls={selected && LIST_ID}
        aria-activedescendant={selected && rowId(selected)}
        placeholder={t('placeholder')}
        autoComplete="off"
        autoCapitalize="off"
        spellCheck={false}
        enterKeyHint="go"
        onChange={event => {
          // The letters of an unfinished composition are not the query.
          if (!(event.nativeEvent as InputEvent).isComposing) onQuery(event.target.value.trim())
        }}
        onCompositionEnd={event => onQuery(event.currentTarget.value.trim())}
      />
      <button type="button" className="dss-close" aria-label={t('close')} onClick={onClose}>
        <Icon name="close" />
      </button>
    </div>
  )
})
