import type { ReactNode } from 'react'
import type { Keys } from '../host/shortcut.ts'
import { Icon } from '../Icon.tsx'

interface Props {
  label: string
  shortLabel: string
  keys: Keys
  /** False on the collapsed rail. */
  wide: boolean
  onOpen(): void
}

/** The button at the foot of the sidebar. */
export function Entry({ label, shortLabel, keys, wide, onOpen }: Props): ReactNode {
  return (
    <button
      type="button"
      className={wide ? 'dss-entry' : 'dss-entry dss-rail'}
      title={`${label} ${keys.label}`.trim()}
      aria-label={label}
      aria-haspopup="dialog"
      aria-keyshortcuts={keys.aria}
      // The caret stays where it is, to be there again when the palette closes.
      onMouseDown={event => event.preventDefault()}
      onClick={onOpen}
    >
      <Icon name="searchText" size={wide ? 16 : 18} />
      {wide && <span>{shortLabel}</span>}
      {wide && <kbd>{keys.label}</kbd>}
    </button>
  )
}
