// The caret in a rich editor. A browser gives the focus back to such a box, but puts the caret at its start.

/** A place by the numbers of the nodes that lead to it, which outlasts the editor being drawn anew. */
interface Point {
  path: number[]
  offset: number
}

export interface Caret {
  /** What the box held. */
  text: string | null
  anchor: Point
  focus: Point
}

export function caretIn(box: HTMLElement): Caret | undefined {
  const { anchorNode, anchorOffset = 0, focusNode, focusOffset = 0 } = getSelection() ?? {}
  if (!anchorNode || !focusNode || !box.contains(anchorNode) || !box.contains(focusNode)) return undefined
  return {
    text: box.textContent,
    anchor: { path: pathTo(anchorNode, box), offset: anchorOffset },
    focus: { path: pathTo(focusNode, box), offset: focusOffset },
  }
}

/** The caret goes where it was if the box holds the same text, and else to the end. */
export function focusAt(box: HTMLElement, caret: Caret | undefined): void {
  // When a dialog closes and goes in one step, a text box can be left with the focus but no caret, and takes no keys.
  box.blur()
  box.focus({ preventScroll: true })
  if (!box.isContentEditable) return
  const anchor = caret?.text === box.textContent && find(caret.anchor, box)
  const focus = caret && find(caret.focus, box)
  const lastLine = box.lastElementChild ?? box
  if (anchor && focus) getSelection()?.setBaseAndExtent(...anchor, ...focus)
  else getSelection()?.collapse(lastLine, lastLine.childNodes.length)
}

function pathTo(node: Node, box: Node): number[] {
  const parent = node.parentNode
  if (node === box || !parent) return []
  return [...pathTo(parent, box), [...parent.childNodes].indexOf(node as ChildNode)]
}

function find({ path, offset }: Point, box: Node): [Node, number] | undefined {
  const node = path.reduce<Node | undefined>((parent, index) => parent?.childNodes[index], box)
  const length = node instanceof Text ? node.length : node?.childNodes.length
  return node && offset <= (length ?? 0) ? [node, offset] : undefined
}
