import { type MouseEvent, type ReactNode, useLayoutEffect, useRef } from 'react'

interface Props {
  label: string
  onClose(): void
  /** Hears every key but Esc, Tab and those that belong to an input method or a menu. */
  onKey(event: KeyboardEvent): void
  /** The keyboard has nothing to do where it is: after a click, or when an input method begins. */
  onIdle(): void
  children: ReactNode
}

/** What browsers report for a key that an input method took. WebKit has ended the composition by then. */
const INPUT_METHOD_KEY = 229
const TAB_STOPS = 'input:enabled:is(:not([type=radio]), :checked), select, button, summary, a[href], [tabindex="0"]'
const TAKES_KEYS = 'select, [type=text], [type=date]'

/** A modal dialog. The browser puts it on top and makes the page inert. */
export function Dialog({ label, onClose, onKey, onIdle, children }: Props): ReactNode {
  const ref = useRef<HTMLDialogElement>(null)
  const pressedBackdrop = useRef(false)

  useLayoutEffect(() => {
    const dialog = ref.current
    dialog?.showModal()
    return () => dialog?.close()
  }, [])

  // On the window, since a key goes to the page's body once the element that had the focus is gone.
  useLayoutEffect(() => {
    window.addEventListener('keydown', onKeyDown, true)
    return () => window.removeEventListener('keydown', onKeyDown, true)
  })

  function onKeyDown(event: KeyboardEvent): void {
    // An open menu takes its own keys, and its Esc closes nothing else.
    if (event.target instanceof HTMLOptionElement) {
      event.stopPropagation()
      return
    }
    // Otherwise the browser closes the dialog itself, and the host takes Esc to close or stop something of its own.
    if (event.key === 'Escape') {
      event.preventDefault()
      event.stopPropagation()
    }
    const isInputMethods = event.isComposing || event.keyCode === INPUT_METHOD_KEY
    if (isInputMethods && !(event.target as Element).matches(TAKES_KEYS)) onIdle()
    if (isInputMethods) return
    if (event.key === 'Escape') onClose()
    else if (event.key === 'Tab' && ref.current) wrapFocus(event, ref.current)
    else onKey(event)
  }

  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: the window hears the keys
    <dialog
      ref={ref}
      className="dss-dialog"
      // biome-ignore lint/a11y/noRedundantRoles: later hosts look for this attribute to hold back their shortcuts
      role="dialog"
      aria-modal="true"
      aria-label={label}
      tabIndex={-1}
      // The browser closes it too, on a phone's back gesture.
      onClose={event => event.currentTarget.open || onClose()}
      // A text selection that is dragged out of the card also ends in a click on the backdrop.
      onPointerDown={event => {
        pressedBackdrop.current = event.target === event.currentTarget
      }}
      onMouseDown={keepFocusOffButtons}
      onClick={event => (pressedBackdrop.current ? onClose() : leavesKeyboardIdle(event) && onIdle())}
    >
      <div className="dss-card">{children}</div>
    </dialog>
  )
}

/** An input method works only in a text box, so the focus cannot wait for the first key. */
function leavesKeyboardIdle({ target, detail, nativeEvent }: MouseEvent): boolean {
  const isByMouse = detail > 0 && (nativeEvent as PointerEvent).pointerType !== 'touch'
  const hasSelection = Boolean(getSelection()?.toString())
  const isInControl = (target as Element).closest(`${TAKES_KEYS}, .dss-day`) !== null
  return isByMouse && !hasSelection && !isInControl
}

/** After a click on a button, Enter still opens the selected row, and selected text is still selected. */
function keepFocusOffButtons(event: MouseEvent): void {
  if (event.target instanceof Element && event.target.closest('button, summary')) event.preventDefault()
}

/** Past the last control, the browser would move the focus to its own toolbar. */
function wrapFocus(event: KeyboardEvent, dialog: HTMLDialogElement): void {
  const stops = [...dialog.querySelectorAll<HTMLElement>(TAB_STOPS)].filter(stop => stop.offsetParent)
  if (event.shiftKey) stops.reverse()
  const leaving = event.target === stops.at(-1) || event.target === dialog
  if (!leaving) return
  event.preventDefault()
  stops[0]?.focus()
}
