// Serves one of the engine's routes, behind the strongest check that the host has.

import { requestOrigin } from './compat.ts'
import type { Engine } from './engine.ts'
import type { Connection, Context, Disposer, NodeHandler } from './host.ts'
import { contain, reason } from './ledger.ts'
import type { RequestOrigin, RouteReply } from './wire.ts'

type Serve = (url: string, origin: RequestOrigin | null, signal: AbortSignal) => Promise<RouteReply>

/** Parameters are always in the query, whatever the method. */
const METHODS = ['GET', 'HEAD', 'POST']

/** Nothing happens in a profile without a web interface. */
export function mountRoute(
  ctx: Context,
  engine: Engine,
  path: string,
  methods: string[] = METHODS,
  onServed?: (query: URLSearchParams) => void,
): Disposer {
  const serve: Serve = async (url, origin, signal) => {
    const query = new URL(url, 'http://localhost').searchParams
    const reply = await engine
      .call<RouteReply>({ method: 'route', params: { request: { path, query: [...query] }, origin } }, signal)
      .catch(error => failure(503, reason(error)))
    if (reply.status === 200) onServed?.(query)
    return reply
  }
  const mount = (scope: Context): void => {
    const connection = scope.get('connection')
    if (connection?.fetch?.register) {
      const dispose = connection.fetch.register({
        path,
        methods,
        requestBody: 'buffered',
        fetch: checked(serve),
      })
      scope.effect(() => dispose)
    } else if (connection) {
      scope.inject(['webServer'], web => {
        const dispose = web.get('webServer')?.register({ kind: 'exact', path, handler: raw(connection, serve) })
        if (dispose) web.effect(() => dispose)
      })
    }
  }
  const fiber = ctx.inject(['connection'], scope => contain(`the host refused route ${path}`, () => mount(scope)))
  return () => fiber.dispose()
}

/** The host has admitted the request already. */
function checked(serve: Serve): (request: Request) => Promise<Response> {
  return async (request: Request): Promise<Response> => {
    const reply = await serve(request.url, null, request.signal)
    return new Response(reply.body, { status: reply.status, headers: headers(reply) })
  }
}

function raw(connection: Connection, serve: Serve): NodeHandler {
  return async (request, response): Promise<void> => {
    const gone = new AbortController()
    response.once('close', () => gone.abort())
    const origin = requestOrigin(connection, request)
    const reply = await serve(request.url ?? '', origin, gone.signal).catch(error => failure(500, reason(error)))
    response.writeHead(reply.status, headers(reply)).end(reply.body)
  }
}

function failure(status: number, error: string): RouteReply {
  return { status, contentType: 'application/json; charset=utf-8', body: JSON.stringify({ error }) }
}

function headers({ contentType }: RouteReply): Record<string, string> {
  return { 'content-type': contentType, 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' }
}
