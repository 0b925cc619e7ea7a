// One caller's requests over HTTP. The SDK makes a server for each request, so a cancel must be carried to its call.

import { createMcpHandler, isInitializeRequest, type RequestId, type Server } from "@modelcontextprotocol/server"
import { createHash, randomUUID } from "node:crypto"
import type { Delegation } from "../api.ts"
import type { Caller } from "../tools/types.ts"
import { Cancellations } from "./cancellations.ts"
import { serverFor, type ServerOptions } from "./server.ts"

const SESSION = "mcp-session-id"

interface HandlerOptions extends Pick<ServerOptions, "onError" | "revoked"> {
  readonly maxRequestBodySize: number
}

export function handlerFor(delegation: Delegation, caller: Caller, { onError, revoked, ...limit }: HandlerOptions) {
  const cancellations = new Cancellations()

  function cancellableServer(session: string | null | undefined): Server {
    // Hashed, since an id may be as long as a body.
    const keyOf = (id: RequestId) =>
      createHash("sha256")
        .update(JSON.stringify([session, id]))
        .digest("base64")
    let openCalls = 0
    const server = serverFor(delegation, caller, {
      onError,
      revoked,
      onCall(id, abort) {
        openCalls++
        const end = cancellations.begin(keyOf(id), () => {
          abort()
          // This ends the response with no answer. In a batch, the other calls still need it.
          if (openCalls === 1) void server.close()
        })
        return () => {
          openCalls--
          end()
        }
      },
    })
    server.setNotificationHandler("notifications/cancelled", ({ params: { requestId } }) => {
      if (requestId !== undefined) cancellations.cancel(keyOf(requestId))
    })
    return server
  }

  const handler = createMcpHandler(
    ({ era, requestInfo }) =>
      era === "legacy"
        ? cancellableServer(requestInfo?.headers.get(SESSION))
        : serverFor(delegation, caller, { onError, revoked }),
    limit,
  )

  /** Clients that share a token number their requests alike. A session id tells them apart, and has no other use. */
  async function fetch(request: Request): Promise<Response> {
    const body = request.headers.has(SESSION) ? undefined : request.clone().json()
    const isFirst = await body?.then(isInitializeRequest, () => false)
    const response = await handler.fetch(request)
    if (isFirst) response.headers.set(SESSION, randomUUID())
    return response
  }

  return { fetch, close: () => handler.close() }
}
