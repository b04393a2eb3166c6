// Why a request got no answer, in kinds that each have their own advice.

export type FailureKind = 'unreachable' | 'slow' | 'signedOut' | 'noEngine' | 'other'

export class RequestFailure extends Error {
  readonly kind: FailureKind

  /** `detail` is the engine's own explanation, if it gave one. */
  constructor(kind: FailureKind, detail = '') {
    super(detail)
    this.kind = kind
  }
}

export function asFailure(error: unknown): RequestFailure {
  return error instanceof RequestFailure ? error : new RequestFailure('other', String(error))
}

export function failureOfStatus(status: number, explanation: string | undefined): RequestFailure {
  if (status === 401 || status === 403) return new RequestFailure('signedOut')
  if (status === 503) return new RequestFailure('noEngine', explanation)
  if (explanation) return new RequestFailure('other', explanation)
  // A plugin with no engine registers no routes, so the host answers with nothing, or with its own page.
  if (status === 404 || status === 200) return new RequestFailure('noEngine')
  if (status === 502 || status === 504) return new RequestFailure('unreachable')
  return new RequestFailure('other', `HTTP ${status}`)
}
