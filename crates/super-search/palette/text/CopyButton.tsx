import { type ReactNode, useEffect, useState } from 'react'
import { Icon } from '../Icon.tsx'
import { useTranslate } from '../locales.ts'

const COPIED_MS = 2000

export type CopyOutcome = 'copied' | 'copyFailed'

/** Browsers have no clipboard for a page that is neither on `localhost` nor on HTTPS. */
export async function copy(read: () => Promise<string>): Promise<CopyOutcome> {
  try {
    await navigator.clipboard.writeText(await read())
    return 'copied'
  } catch {
    return 'copyFailed'
  }
}

export function CopyButton({ label, read }: { label: 'copy' | 'copyCode'; read(): Promise<string> }): ReactNode {
  const t = useTranslate()
  const [outcome, setOutcome] = useState<CopyOutcome>()

  useEffect(() => {
    const timer = outcome === 'copied' ? setTimeout(() => setOutcome(undefined), COPIED_MS) : undefined
    return () => clearTimeout(timer)
  }, [outcome])

  return (
    <button type="button" className="dss-quiet" data-state={outcome} onClick={async () => setOutcome(await copy(read))}>
      <Icon name={outcome === 'copied' ? 'check' : 'copy'} size={14} />
      <span aria-live="polite">{t(outcome ?? label)}</span>
    </button>
  )
}
