// What is selected in the preview, as stretches of the messages' own text. Drawn Markdown has lost its marks.

export interface Selected {
  /** The message's place in the preview. */
  index: number
  /** Takes the selected part out of the message's whole text. */
  cut(message: string): string
}

/** A text node, and how much of it is selected. */
interface Piece {
  node: Text
  start: number
  end: number
}

/** Bylines and buttons are no part of it. */
export function selectedText(): Selected[] {
  const selection = getSelection()
  if (!selection?.rangeCount || selection.isCollapsed) return []
  const range = selection.getRangeAt(0)
  return [...document.querySelectorAll<HTMLElement>('.dss-message')].flatMap(message => {
    const pieces = range.intersectsNode(message) ? piecesOf(message, range) : []
    const [first] = pieces
    const last = pieces.at(-1)
    if (!first || !last) return []
    const block = blockOf(first)
    const index = Number(message.dataset.index)
    const words = pieces.map(({ node, start, end }) => node.data.slice(start, end)).join('')
    const isPartOfOneBlock = block === blockOf(last) && !isAsWritten(block) && words !== textOf(block)
    if (isPartOfOneBlock && block.matches('.dss-code-block')) return [{ index, cut: () => fenced(words, block) }]
    // A table's cells make sense only in their table.
    if (isPartOfOneBlock && (!block.matches('.dss-table') || cellOf(first) === cellOf(last))) {
      return [{ index, cut: () => words }]
    }
    const from = placeOf(first, 'start')
    const to = placeOf(last, 'end')
    return [{ index, cut: (text: string) => text.slice(from, to).trimEnd() }]
  })
}

function textNodes(element: Element): Text[] {
  const nodes: Text[] = []
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT)
  while (walker.nextNode()) {
    const parent = walker.currentNode.parentElement
    if (parent?.closest('.dss-part') && !parent.closest('.dss-code-bar')) nodes.push(walker.currentNode as Text)
  }
  return nodes
}

function textOf(element: Element): string {
  return textNodes(element)
    .map(node => node.data)
    .join('')
}

function piecesOf(message: Element, range: Range): Piece[] {
  const piece = (node: Text): Piece => ({
    node,
    start: node === range.startContainer ? range.startOffset : 0,
    end: node === range.endContainer ? range.endOffset : node.length,
  })
  return textNodes(message)
    .filter(node => range.intersectsNode(node))
    .map(piece)
    .filter(({ start, end }) => start < end)
}

/** The innermost element that knows its place in the message. Every part does. */
function blockOf({ node }: Piece): HTMLElement {
  return node.parentElement?.closest('[data-from]') as HTMLElement
}

function cellOf({ node }: Piece): Element | null | undefined {
  return node.parentElement?.closest('th, td')
}

function isAsWritten(block: HTMLElement): boolean {
  return block.dataset.kind === 'plain' || block.dataset.kind === 'code'
}

/** Exact in text that is shown as written. In Markdown it is the edge of the paragraph, item, table or code block. */
function placeOf(piece: Piece, edge: 'start' | 'end'): number {
  const block = blockOf(piece)
  if (!isAsWritten(block)) return Number(edge === 'start' ? block.dataset.from : block.dataset.to)
  const nodes = textNodes(block)
  const before = nodes.slice(0, nodes.indexOf(piece.node)).reduce((sum, node) => sum + node.length, 0)
  return Number(block.dataset.from) + before + piece[edge]
}

function fenced(code: string, block: HTMLElement): string {
  const longestRun = Math.max(2, ...(code.match(/`+/g) ?? []).map(run => run.length))
  const fence = '`'.repeat(longestRun + 1)
  return `${fence}${block.querySelector('.dss-code-bar span')?.textContent ?? ''}\n${code}\n${fence}`
}
