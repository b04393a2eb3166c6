// What the host's chat reads beyond CommonMark and tables.

import type MarkdownIt from 'markdown-it'

type Parser = InstanceType<typeof MarkdownIt>

const ENDS_IN_PUNCTUATION = /[\p{P}\p{S}]$/u
const STARTS_UNSPACED_SCRIPT = /^[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}]/u
const TASK = /^\[[ xX]\](?= )/
/** What follows `www.`, up to a space and less the punctuation of the sentence. */
const REST_OF_ADDRESS = /^[\w-]+\.[\x21-\x3b\x3d-\x7e]*[\w/]/

export function likeTheHost(parser: Parser): void {
  closeBoldBeforeChinese(parser)
  parser.core.ruler.push('tasks', markTasks)
  parser.linkify.set({ fuzzyEmail: false }).add('www.', {
    validate: (text, at) => text.slice(at).match(REST_OF_ADDRESS)?.[0].length ?? 0,
    normalize(link) {
      link.url = `http://${link.url}`
    },
  })
}

/** CommonMark wants a space after `**注意：**`, and Chinese has none. */
function closeBoldBeforeChinese(parser: Parser): void {
  parser.inline.State = class extends parser.inline.State {
    override scanDelims(
      start: number,
      canSplitWord: boolean,
    ): { can_open: boolean; can_close: boolean; length: number } {
      const run = super.scanDelims(start, canSplitWord)
      const end = start + run.length
      const isBold = this.src.startsWith('**', start)
      const followsPunctuation = ENDS_IN_PUNCTUATION.test(this.src.slice(Math.max(0, start - 2), start))
      const closes = isBold && followsPunctuation && STARTS_UNSPACED_SCRIPT.test(this.src.slice(end, end + 2))
      return closes ? { ...run, can_close: true } : run
    }
  }
}

/** Makes a token of the `[x]` that starts an item of a list. */
function markTasks({ tokens, Token }: InstanceType<Parser['core']['State']>): void {
  tokens.forEach(({ content, children }, index) => {
    const first = children?.[0]
    const box = tokens[index - 2]?.type === 'list_item_open' && content.match(TASK)?.[0]
    if (!box || !first?.content.startsWith(box)) return
    first.content = first.content.slice(box.length)
    children?.unshift(Object.assign(new Token('task', 'input', 0), { markup: box }))
  })
}
