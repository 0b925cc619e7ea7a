import { localhostHostValidation, localhostOriginValidation, toNodeHandler } from "@modelcontextprotocol/node"
import { createHash, randomBytes, timingSafeEqual } from "node:crypto"
import { once } from "node:events"
import { createServer, type Server } from "node:http"
import type { Delegation } from "../api.ts"
import type { Caller } from "../tools/types.ts"
import { handlerFor } from "./http-handler.ts"

const HOST = "127.0.0.1"
const PATH = "/mcp"
const BODY_BYTES = 4 * 1024 * 1024

/** The options of `serveHttp`. */
export interface HttpOptions {
  /** The default is a free one. */
  readonly port?: number | undefined
  /** Told of faults in the server, which a client gets as error -32603. */
  readonly onError?: ((error: Error) => void) | undefined
}

/** One caller's access to the server. */
export interface Grant {
  /** The caller sends it as `Authorization: Bearer TOKEN`. */
  readonly token: string
  /** Refuses the token from now on. */
  readonly revoke: () => Promise<void>
}

/** The tools, served over MCP on loopback. */
export interface HttpServer {
  readonly url: string
  /** Makes a random token that names this caller. */
  readonly grant: (caller: Caller) => Grant
  /** Leaves the children to `delegation.close`. */
  readonly close: () => Promise<void>
}

/** Digests have one length, which a comparison in constant time needs. */
const digestOf = (token: string) => createHash("sha256").update(token).digest()

async function listen(server: Server, port: number): Promise<number> {
  try {
    await once(server.listen(port, HOST), "listening")
  } catch (cause) {
    if (!(cause instanceof Error && "code" in cause && cause.code === "EADDRINUSE")) throw cause
    throw new Error(`Port ${port} is in use. Choose another, or leave it out to get a free one.`, { cause })
  }
  const address = server.address()
  return typeof address === "object" && address !== null ? address.port : port
}

/** Serves the tools over streamable HTTP, on loopback only. Nobody gets in until `grant` has made a token. */
export async function serveHttp(delegation: Delegation, { port = 0, onError }: HttpOptions = {}): Promise<HttpServer> {
  const doors = new Set<{ digest: Buffer; serve: ReturnType<typeof toNodeHandler>; close: () => Promise<void> }>()
  const guards = [localhostHostValidation(), localhostOriginValidation()]

  const server = createServer((request, response) => {
    if (!guards.every((allows) => allows(request, response))) return
    const refuse = (status: number, error: string, headers = {}): void =>
      void response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify({ error }))

    const given = digestOf(/^Bearer +(\S+)$/i.exec(request.headers.authorization ?? "")?.[1] ?? "")
    const [door] = [...doors].filter(({ digest }) => timingSafeEqual(digest, given))
    if (door === undefined) return refuse(401, "A valid bearer token is needed.", { "www-authenticate": "Bearer" })
    if (request.url?.split("?")[0] !== PATH) return refuse(404, `The tools are at ${PATH}.`)
    door
      .serve(Object.assign(request, { method: request.method ?? "GET", url: PATH }), response)
      .catch(() => response.destroy())
  })

  function grant(caller: Caller): Grant {
    const token = randomBytes(32).toString("base64url")
    const limit = { maxRequestBodySize: BODY_BYTES }
    const handler = handlerFor(delegation, caller, { ...limit, onError })
    const door = { digest: digestOf(token), serve: toNodeHandler(handler, limit), close: () => handler.close() }
    doors.add(door)
    return { token, revoke: async () => (doors.delete(door) ? door.close() : undefined) }
  }

  async function close(): Promise<void> {
    const closed = new Promise((resolve) => server.close(resolve))
    const closing = [...doors].map((door) => door.close())
    doors.clear()
    server.closeAllConnections()
    await Promise.all([closed, ...closing])
  }

  return { url: `http://${HOST}:${await listen(server, port)}${PATH}`, grant, close }
}
