// Where the preview is scrolled to.

/** Starts at the hit's message with a little of the one before, or further down if its match needs that. */
export function scrollToHit(scroller: HTMLElement): void {
  const message = scroller.querySelector('[aria-current=true]')
  if (!message) return
  const { top, height } = scroller.getBoundingClientRect()
  const start = message.getBoundingClientRect().top - top
  const match = (message.querySelector('mark')?.getBoundingClientRect().top ?? top) - top
  scroller.scrollTop += Math.max(start - height / 4, match - height * 0.6)
}

/** Goes to the match that lies `steps` after the hit's first. After the last comes the first again. */
export function scrollToMatch(scroller: HTMLElement, steps: number): void {
  const marks = [...scroller.querySelectorAll('mark')]
  const hitsFirst = marks.findIndex(mark => mark.closest('[aria-current=true]'))
  const mark = marks.at((Math.max(0, hitsFirst) + steps) % marks.length)
  scroller.querySelector('mark[data-current]')?.removeAttribute('data-current')
  mark?.setAttribute('data-current', '')
  mark?.scrollIntoView({ block: 'center', inline: 'nearest' })
}

/** Returns what scrolls `anchor` back to where it is now, after text has appeared above it. */
export function holdPlace(anchor: Element | null | undefined): () => void {
  const scroller = anchor?.closest('.dss-transcript')
  if (!anchor || !scroller) return () => {}
  const top = anchor.getBoundingClientRect().top
  return () => {
    if (anchor.isConnected) scroller.scrollTop += anchor.getBoundingClientRect().top - top
  }
}
