// What a key means, wherever in the palette the focus is.

export type Intent =
  { kind: 'move'; rows: number } | { kind: 'stepMatch'; by: number } | { kind: 'choose' | 'quote' | 'copy' | 'type' }

const ARROWS: Record<string, number> = { ArrowDown: 1, ArrowUp: -1 }
const PAGE_KEYS: Record<string, number> = { PageDown: 6, PageUp: -6 }
const HAS_OWN_ARROWS = 'select, [type=date]'
const HAS_OWN_ENTER = 'select, button, summary, a, [type=date], [type=radio]'

/** Nothing for a key that the browser should have. */
export function intentOf(event: KeyboardEvent, field: HTMLInputElement): Intent | undefined {
  const { key } = event
  const target = event.target as Element
  const arrow = ARROWS[key]
  const page = PAGE_KEYS[key]

  if (event.ctrlKey || event.metaKey) {
    const fieldHasSelection = target === field && field.selectionStart !== field.selectionEnd
    const hasSelection = fieldHasSelection || Boolean(getSelection()?.toString())
    return key.toLowerCase() === 'c' && !event.shiftKey && !hasSelection ? { kind: 'copy' } : undefined
  }
  if (key === 'F3') return { kind: 'stepMatch', by: event.shiftKey ? -1 : 1 }
  if (event.altKey) {
    if (key === 'Enter') return { kind: 'quote' }
    return arrow && !target.matches(HAS_OWN_ARROWS) ? { kind: 'stepMatch', by: arrow } : undefined
  }
  if (key === 'Enter') return target.matches(HAS_OWN_ENTER) ? undefined : { kind: 'choose' }
  if (arrow) return target.matches(HAS_OWN_ARROWS) ? undefined : { kind: 'move', rows: arrow }
  // In the preview these scroll.
  if (page) return target === field ? { kind: 'move', rows: page } : undefined
  const isTyping = /^(\S|Backspace)$/u.test(key) && !target.matches('[type=date]')
  return isTyping ? { kind: 'type' } : undefined
}
