// All that one token has open on the HTTP server.

import { toNodeHandler } from "@modelcontextprotocol/node"
import { createMcpHandler, isInitializeRequest, type RequestId, type Server } from "@modelcontextprotocol/server"
import { createHash, randomUUID } from "node:crypto"
import { setMaxListeners } from "node:events"
import type { IncomingMessage, ServerResponse } from "node:http"
import type { Delegation } from "../api.ts"
import type { Caller } from "../tools/definitions.ts"
import { serverFor, type ServerOptions } from "./server.ts"

// Until protocol 2026-07-28, a cancel over HTTP is a request of its own, which may come before the call that it names.

const REMEMBERED_CALLS = 1000
const OVERTAKING_MS = 30_000

/** The calls of one caller, each under a key that its client cannot share with another. */
class Cancellations {
  readonly #open = new Set<{ readonly key: string; readonly cancel: () => void }>()
  /** A cancel that comes after its call's end must not be kept for the next call with that id. */
  readonly #recent = new Map<string, { readonly isEarlyCancel: boolean; readonly at: number }>()

  cancel(key: string): void {
    const calls = [...this.#open].filter((call) => call.key === key)
    for (const call of calls) call.cancel()
    if (calls.length === 0 && this.#recall(key) === undefined) this.#remember(key, true)
  }

  /** Calls `cancel` at once if the cancel came first. Returns what to call at the call's end. */
  begin(key: string, cancel: () => void): () => void {
    const call = { key, cancel }
    this.#open.add(call)
    if (this.#recall(key)?.isEarlyCancel) cancel()
    return () => {
      this.#open.delete(call)
      this.#remember(key, false)
    }
  }

  #recall(key: string) {
    const known = this.#recent.get(key)
    return known && performance.now() - known.at < OVERTAKING_MS ? known : undefined
  }

  #remember(key: string, isEarlyCancel: boolean): void {
    this.#recent.delete(key)
    this.#recent.set(key, { isEarlyCancel, at: performance.now() })
    const [oldest] = this.#recent.keys()
    if (this.#recent.size > REMEMBERED_CALLS && oldest !== undefined) this.#recent.delete(oldest)
  }
}

// One caller's requests over HTTP. The SDK makes a server for each request, so a cancel must be carried to its call.

const SESSION = "mcp-session-id"

interface HandlerOptions extends Pick<ServerOptions, "onError" | "revoked"> {
  readonly maxRequestBodySize: number
}

function handlerFor(delegation: Delegation, caller: Caller, { onError, revoked, ...limit }: HandlerOptions) {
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
