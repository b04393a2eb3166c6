import type { ReactNode } from 'react'

/** The engine puts names and commands between backticks. All of it stays text. */
export function Sentence({ text }: { text: string }): ReactNode {
  return text.split('`').map((piece, index) => (index % 2 === 1 ? <code key={index}>{piece}</code> : piece))
}
