// The Markdown parser. Only its tokens are used, never its HTML, so a message can make no element that we do not draw.

import MarkdownIt, { type Env, type Token } from 'markdown-it'
import { likeTheHost } from './dialect.ts'

const parser = new MarkdownIt({ html: false, linkify: true }).use(likeTheHost)
// An address is kept as written, and judged where it is drawn.
parser.validateLink = () => true
parser.normalizeLink = address => address
parser.normalizeLinkText = text => text
// An escape such as `\*` stays a token of its own, which says how the source spells it.
parser.core.ruler.disable('text_join')

const blockParser = new MarkdownIt({ html: false })
blockParser.validateLink = parser.validateLink
blockParser.normalizeLink = parser.normalizeLink
blockParser.core.ruler.disable('inline')

export function parse(text: string, definitions: Env): Token[] {
  return parser.parse(text, definitions)
}

export function parseInline(text: string): Token[] {
  return parser.parseInline(text, {})[0]?.children ?? []
}

/** Finds the outermost blocks without reading inside them, and adds link definitions to `definitions`. */
export function parseBlocks(text: string, definitions: Env): Token[] {
  return blockParser.parse(text, definitions).filter(token => token.level === 0 && token.map)
}

export function codeOf(block: Token): string {
  return block.content.replace(/\n$/, '')
}

/** The code of each block, at any depth. */
export function codeBlocks(text: string): string[] {
  return blockParser
    .parse(text, {})
    .filter(token => token.tag === 'code')
    .map(codeOf)
}

/** By the numbers that tokens give lines. */
export function lineStarts(text: string): number[] {
  return [0, ...Array.from(text.matchAll(/\r\n?|\n/g), lineEnd => lineEnd.index + lineEnd[0].length)]
}
