import { type Context, createContext, type ReactNode, useContext } from 'react'
import { CopyButton } from './CopyButton.tsx'
import type { Place } from './Source.tsx'

type Complete = (shownCode: string) => Promise<string>

/** Gives all of a block of which only the start may have been loaded. */
export const WholeCode: Context<Complete> = createContext<Complete>(async code => code)

interface Props {
  /** Its place in the message. */
  place?: Place
  language?: ReactNode
  /** What its button copies. */
  code: string
  children: ReactNode
}

export function CodeBlock({ place, language, code, children }: Props): ReactNode {
  const complete = useContext(WholeCode)
  return (
    <div className="dss-code-block" {...place}>
      <div className="dss-code-bar">
        <span className="dss-clip">{language}</span>
        <CopyButton label="copyCode" read={() => complete(code)} />
      </div>
      <pre>{children}</pre>
    </div>
  )
}
