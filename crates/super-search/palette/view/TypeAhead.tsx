import { forwardRef, type ReactNode } from 'react'
import type { Cell } from '../../../dsh-core/page/cell.ts'
import { useTranslate } from '../locales.ts'

/** Takes what is typed for the draft while a hit is opening. As a real text box, it takes pastes and input methods too. */
export const TypeAhead = forwardRef<HTMLTextAreaElement, { typed: Cell<string> }>(function TypeAhead(
  { typed },
  box,
): ReactNode {
  const t = useTranslate()
  return (
    <textarea
      ref={box}
      className="dss-type-ahead"
      aria-label={t('typeAhead')}
      tabIndex={-1}
      defaultValue={typed.getSnapshot()}
      onFocus={({ target }) => target.setSelectionRange(target.value.length, target.value.length)}
      onChange={event => typed.set(event.target.value)}
    />
  )
})
