import { type KeyboardEvent, type ReactNode, useLayoutEffect, useRef } from 'react'

interface Props {
  label: string
  onClose(): void
  /** Hears every key but Esc, Tab and those that belong to an input method or a menu. */
  onKey(event: KeyboardEvent): void
  children: ReactNode
}

/** What browsers report for a key that an input method took. WebKit has ended the composition by then. */
const INPUT_METHOD_KEY = 229
const TAB_STOPS = 'input:not([type=radio]), input:checked, select, button, summary, [tabindex="0"]'

/** A modal dialog. The browser puts it on top, makes the page inert, and returns the focus when it closes. */
export function Dialog({ label, onClose, onKey, children }: Props): ReactNode {
  const ref = useRef<HTMLDialogElement>(null)
  const pressedBackdrop = useRef(false)

  useLayoutEffect(() => {
    const dialog = ref.current
    dialog?.showModal()
    return () => dialog?.close()
  }, [])

  function onKeyDown(event: KeyboardEvent<HTMLDialogElement>): void {
    // An open menu takes its own keys, and its Esc closes nothing else.
    if (event.target instanceof HTMLOptionElement) {
      event.stopPropagation()
      return
    }
    const composing = event.nativeEvent.isComposing || event.keyCode === INPUT_METHOD_KEY
    // Otherwise the browser closes the dialog itself, and the host takes Esc to close or stop something of its own.
    if (event.key === 'Escape') {
      event.preventDefault()
      event.stopPropagation()
    }
    if (composing) return
    if (event.key === 'Escape') onClose()
    else if (event.key === 'Tab') wrapFocus(event)
    else onKey(event)
  }

  return (
    <dialog
      ref={ref}
      className="dss-dialog"
      // biome-ignore lint/a11y/noRedundantRoles: later hosts look for this attribute to hold back their shortcuts
      role="dialog"
      aria-modal="true"
      aria-label={label}
      tabIndex={-1}
      // The browser closes it too: on a phone's back gesture, or on Esc while nothing in it has the focus.
      onClose={event => event.currentTarget.open || onClose()}
      onKeyDown={onKeyDown}
      // A text selection that is dragged out of the card also ends in a click on the backdrop.
      onPointerDown={event => {
        pressedBackdrop.current = event.target === event.currentTarget
      }}
      onClick={() => pressedBackdrop.current && onClose()}
    >
      <div className="dss-card">{children}</div>
    </dialog>
  )
}

/** Past the last control, the browser would move the focus to its own toolbar. */
function wrapFocus(event: KeyboardEvent<HTMLDialogElement>): void {
  const stops = [...event.currentTarget.querySelectorAll<HTMLElement>(TAB_STOPS)].filter(stop => stop.offsetParent)
  if (event.shiftKey) stops.reverse()
  const leaving = event.target === stops.at(-1) || event.target === event.currentTarget
  if (!leaving) return
  event.preventDefault()
  stops[0]?.focus()
}
