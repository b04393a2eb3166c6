// Draws the parser's tokens as elements. Text only ever becomes text nodes, and nothing is fetched.

import type { Env, Token } from 'markdown-it'
import { createElement, Fragment, type ReactNode } from 'react'
import { useTranslate } from '../locales.ts'
import type { Span } from '../search/routes.ts'
import { CodeBlock } from './CodeBlock.tsx'
import { codeOf, parse } from './parser.ts'
import { Source } from './Source.tsx'

interface Props {
  text: string
  spans: Span[]
  part: { from: number; to: number; definitions: Env }
}

export function Markdown({ text, spans, part: { from, to, definitions } }: Props): ReactNode {
  const own = text.slice(from, to)
  return drawTokens(parse(own, definitions).values(), new Source(own, spans, from))
}

/** Draws tokens up to the one that closes the element which they are in. */
function drawTokens(tokens: Iterator<Token>, source: Source): ReactNode {
  const nodes: ReactNode[] = []
  for (let next = tokens.next(); !next.done && next.value.nesting >= 0; next = tokens.next()) {
    const token = next.value
    const node = token.nesting > 0 ? drawElement(token, drawTokens(tokens, source), source) : drawLeaf(token, source)
    nodes.push(<Fragment key={nodes.length}>{node}</Fragment>)
  }
  return nodes
}

function drawElement(token: Token, children: ReactNode, source: Source): ReactNode {
  // The paragraphs of a list that has no blank lines.
  if (token.hidden) return children
  const place = source.placeOf(token.map)
  switch (token.type) {
    case 'paragraph_open':
    case 'list_item_open':
      return createElement(token.tag, place, children)
    case 'link_open':
      return drawLink(String(token.attrGet('href')), children, source)
    case 'heading_open':
      // An old answer's headings are not the dialog's, for those who move through a page by them.
      return (
        <p className={`dss-${token.tag}`} {...place}>
          {children}
        </p>
      )
    case 'ordered_list_open':
      return <ol start={Number(token.attrGet('start') ?? 1)}>{children}</ol>
    case 'table_open':
      return (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to reach it to scroll it
        <div className="dss-table" tabIndex={0} {...place}>
          <table>{children}</table>
        </div>
      )
    case 'th_open':
    case 'td_open':
      return createElement(token.tag, { 'data-align': String(token.attrGet('style')).split(':')[1] }, children)
    default:
      return createElement(token.tag, null, children)
  }
}

function drawLeaf(token: Token, source: Source): ReactNode {
  switch (token.type) {
    case 'inline':
      return drawTokens((token.children ?? []).values(), source)
    case 'fence':
    case 'code_block': {
      const code = codeOf(token)
      return (
        <CodeBlock place={source.placeOf(token.map)} language={source.draw(token.info.trim())} code={code}>
          {source.drawLines(code)}
        </CodeBlock>
      )
    }
    case 'code_inline':
      return <code>{source.draw(token.content)}</code>
    case 'image':
      return drawLink(String(token.attrGet('src')), <>🖼 {source.draw(token.content)}</>, source)
    case 'text_special':
      source.pass(token.markup)
      return token.content
    case 'task':
      source.pass(token.markup)
      return <Task isDone={token.markup !== '[ ]'} />
    case 'softbreak':
      return '\n'
    case 'hardbreak':
      return <br />
    case 'hr':
      return <hr />
    default:
      return source.draw(token.content)
  }
}

function Task({ isDone }: { isDone: boolean }): ReactNode {
  return <input type="checkbox" checked={isDone} aria-label={useTranslate()('task')} disabled />
}

/** Only an `http(s)` address becomes a link. One that holds a match is written out, so that the match shows. */
function drawLink(address: string, label: ReactNode, source: Source): ReactNode {
  const place = source.continuesWithAddress(address) ? source.pass(address) : undefined
  const matched = place && source.hasMatchIn(place) && <> ({source.drawPlace(place)})</>
  if (!/^https?:\/\//i.test(address)) {
    return (
      <span title={address}>
        {label}
        {matched}
      </span>
    )
  }
  return (
    <a href={address} title={address} target="_blank" rel="noopener noreferrer">
      {label}
      {matched}
    </a>
  )
}
