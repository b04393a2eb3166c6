import { memo, type ReactNode, useEffect, useRef, useState } from 'react'
import type { Span } from '../search/routes.ts'
import { CodeBlock } from './CodeBlock.tsx'
import { Markdown } from './Markdown.tsx'
import { Marked } from './Marked.tsx'
import type { Part } from './parts.ts'

interface Props {
  text: string
  spans: Span[]
  part: Part
  /** Lays it out, and parses it, only when it scrolls near the screen. */
  lazy: boolean
}

export const MessagePart = memo(function MessagePart({ text, spans, part, lazy }: Props): ReactNode {
  const element = useRef<HTMLDivElement>(null)
  const [hasComeNear, setHasComeNear] = useState(false)
  // The keys go to a match at once, so its part has to be in its final form already.
  const hasMatch = spans.some(([start, end]) => start < part.to && end > part.from)
  const isWaiting = part.kind === 'markdown' && lazy && !hasMatch && !hasComeNear

  useEffect(() => {
    if (!isWaiting || !element.current) return undefined
    const root = element.current.closest('.dss-transcript')
    const watcher = new IntersectionObserver(seen => setHasComeNear(seen.some(it => it.isIntersecting)), {
      root,
      rootMargin: '100%',
    })
    watcher.observe(element.current)
    return () => watcher.disconnect()
  }, [isWaiting])

  const asWritten = <Marked text={text} spans={spans} part={[part.from, part.to]} />
  const draw = (): ReactNode => {
    if (part.kind === 'plain' || isWaiting) return asWritten
    if (part.kind === 'markdown') return <Markdown text={text} spans={spans} part={part} />
    return part.code ? <CodeBlock code={part.code}>{asWritten}</CodeBlock> : <pre>{asWritten}</pre>
  }
  return (
    <div
      ref={element}
      className="dss-part"
      data-kind={isWaiting ? 'plain' : part.kind}
      data-from={part.from}
      data-to={part.to}
      data-lazy={lazy || undefined}
    >
      {draw()}
    </div>
  )
})
