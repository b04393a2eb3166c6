// Asynchronous work that ends when its signal is aborted.

/** Waits, and throws if the signal was aborted meanwhile. */
export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  await new Promise(resolve => setTimeout(resolve, ms))
  signal?.throwIfAborted()
}

/** Starts `work` and returns what aborts it. `fail` hears of every error but those of an aborted task. */
export function startTask(work: (signal: AbortSignal) => Promise<void>, fail: (error: unknown) => void): () => void {
  const controller = new AbortController()
  work(controller.signal).catch((error: unknown) => {
    if (!controller.signal.aborted) fail(error)
  })
  return () => controller.abort()
}

export function reasonOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}
