// All that one token has open on the server.

import { toNodeHandler } from "@modelcontextprotocol/node"
import { setMaxListeners } from "node:events"
import type { IncomingMessage, ServerResponse } from "node:http"
import type { Delegation } from "../api.ts"
import type { Caller } from "../tools/types.ts"
import { handlerFor } from "./http-handler.ts"
import type { ServerOptions } from "./server.ts"

export const PATH = "/mcp"
const LIMIT = { maxRequestBodySize: 4 * 1024 * 1024 }
/** How long the calls of a revoked token have to send their errors. */
const LAST_ANSWERS_MS = 1000

export interface Door {
  readonly serve: (request: IncomingMessage, response: ServerResponse) => void
  /** Resolves once none of its requests is open. */
  readonly revoke: () => Promise<void>
  readonly close: () => Promise<void>
}

export function doorFor(delegation: Delegation, caller: Caller, onError: ServerOptions["onError"]): Door {
  const revocation = new AbortController()
  setMaxListeners(Infinity, revocation.signal)
  const handler = handlerFor(delegation, caller, { ...LIMIT, onError, revoked: revocation.signal })
  const handle = toNodeHandler(handler, LIMIT)
  const open = new Set<ServerResponse>()
  let onEmpty = (): void => {}

  return {
    serve(request, response) {
      open.add(response)
      response.once("close", () => {
        open.delete(response)
        if (open.size === 0) onEmpty()
      })
      const routed = Object.assign(request, { method: request.method ?? "GET", url: PATH })
      handle(routed, response).catch(() => response.destroy())
    },
    async revoke() {
      revocation.abort()
      // A client that is only cut off may wait on until its own timeout, so an error goes first.
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, LAST_ANSWERS_MS)
        onEmpty = () => resolve(clearTimeout(timer))
        if (open.size === 0) onEmpty()
      })
      for (const response of open) response.destroy()
      await handler.close()
    },
    close: handler.close,
  }
}
