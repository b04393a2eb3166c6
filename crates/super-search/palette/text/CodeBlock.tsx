import type { ReactNode } from 'react'
import { CopyButton } from './CopyButton.tsx'

interface Props {
  language?: ReactNode
  /** What its button copies. */
  code: string
  children: ReactNode
}

export function CodeBlock({ language, code, children }: Props): ReactNode {
  return (
    <div className="dss-code-block">
      <div className="dss-code-bar">
        <span className="dss-clip">{language}</span>
        <CopyButton label="copyCode" read={async () => code} />
      </div>
      <pre>{children}</pre>
    </div>
  )
}
