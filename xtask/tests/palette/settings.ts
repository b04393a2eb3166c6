/** What the Rust side, which starts the host, passes on. */
type Name =
  | 'DSH_HOME'
  | 'PALETTE_URL'
  | 'PALETTE_HOST_PID'
  | 'PALETTE_PROJECTS'
  | 'PALETTE_PACKAGES'
  | 'PALETTE_STAND_IN'
  | 'PALETTE_CLIENT'
  | 'CHROMIUM'

export function setting(name: Name): string {
  const value = process.env[name]
  if (!value) throw new Error(`${name} is not set; run this through \`cargo xtask\``)
  return value
}
