// What a key means, wherever in the palette the focus is.

export type Intent =
  { kind: 'move'; rows: number } | { kind: 'stepMatch'; by: number } | { kind: 'choose' | 'quote' | 'copy' | 'type' }

const ARROWS: Record<string, number> = { ArrowDown: 1, ArrowUp: -1 }
const PAGE_KEYS: Record<string, number> = { PageDown: 6, PageUp: -6 }
const HAS_OWN_ARROWS = 'select, [type=date]'
const HAS_OWN_ENTER = 'select, button, summary, a, [type=date], [type=radio]'
const HAS_OWN_SPACE = 'select, button, summary'

/** Nothing for a key that the browser should have. */
export function intentOf(event: KeyboardEvent, field: HTMLInputElement): Intent | undefined {
  const { key } = event
  const target = event.target as Element
  const arrow = ARROWS[key]
  const page = PAGE_KEYS[key]

  const takesText = !target.matches('[type=date]')
  if (takesText && isTyping(event, target)) return { kind: 'type' }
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
  return page && target === field ? { kind: 'move', rows: page } : undefined
}

function isTyping(event: KeyboardEvent, target: Element): boolean {
  const { key } = event
  // Windows reports AltGr as Ctrl and Alt.
  const isCommand = (event.ctrlKey || event.metaKey) && !event.getModifierState('AltGraph')
  if (isCommand) return key.toLowerCase() === 'v' || event.code === 'KeyV'
  if (key === 'Insert') return event.shiftKey
  if (key === ' ') return !target.matches(HAS_OWN_SPACE)
  return /^(\S|Backspace|Dead)$/u.test(key)
}
