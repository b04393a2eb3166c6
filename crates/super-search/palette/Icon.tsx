import type { ReactNode } from 'react'

// Drawn here, since the names of the host's icons change between its releases.
const PATHS = {
  search: 'M12.25 7A5.25 5.25 0 1 1 1.75 7a5.25 5.25 0 0 1 10.5 0ZM10.9 10.9l3.35 3.35',
  // On the collapsed sidebar, the plain lens is the host's own search of names.
  searchText:
    'M1.75 2.75h12.5M1.75 7.25h2.5M1.75 11.75h2.5M13.25 9.1a3.25 3.25 0 1 1-6.5 0 3.25 3.25 0 0 1 6.5 0ZM12.4 11.5l2.1 2.1',
  close: 'm3.5 3.5 9 9m0-9-9 9',
  copy: 'M3.5 5h6A1.5 1.5 0 0 1 11 6.5v6A1.5 1.5 0 0 1 9.5 14h-6A1.5 1.5 0 0 1 2 12.5v-6A1.5 1.5 0 0 1 3.5 5ZM5.5 2h5A3.5 3.5 0 0 1 14 5.5v5',
  quote: 'M6 3.5 2.5 7 6 10.5M2.5 7h7a4 4 0 0 1 4 4v1.5',
  up: 'm4.5 9.5 3.5-3.5 3.5 3.5',
  check: 'm3 8.5 3.5 3.5L13 4.5',
  chevron: 'm4.5 6.5 3.5 3.5 3.5-3.5',
  notice: 'M14.25 8A6.25 6.25 0 1 1 1.75 8a6.25 6.25 0 0 1 12.5 0ZM8 4.75V8.5M8 11v.1',
}

export function Icon({ name, size = 16 }: { name: keyof typeof PATHS; size?: number }): ReactNode {
  return (
    <svg className="dss-icon" width={size} height={size} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  )
}
