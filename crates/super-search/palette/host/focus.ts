// Who has the keyboard, before and after the palette.

/** The host's dialogs and menus trap the focus, and would take it from ours. */
export function isHostDialogOpen(): boolean {
  return document.querySelector('[role=dialog][aria-modal=true], [role=menu]') !== null
}

/** Returns what gives the focus back. A browser restores the element, but not the caret of a rich editor. */
export function rememberFocus(): () => void {
  const element = document.activeElement
  if (!(element instanceof HTMLElement)) return () => {}
  const selection = getSelection()
  const caret = element.isContentEditable && selection?.rangeCount ? selection.getRangeAt(0).cloneRange() : undefined
  return () => {
    refocus(element)
    if (!caret) return
    selection?.removeAllRanges()
    selection?.addRange(caret)
  }
}

/** When a dialog closes and goes in one step, a text box can be left with the focus but no caret, and takes no keys. */
export function refocus(element: HTMLElement): void {
  element.blur()
  element.focus({ preventScroll: true })
}
