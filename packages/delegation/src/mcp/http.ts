import { localhostHostValidation, localhostOriginValidation } from "@modelcontextprotocol/node"
import { createHash, randomBytes, timingSafeEqual } from "node:crypto"
import { once } from "node:events"
import { createServer, type Server } from "node:http"
import type { Delegation } from "../api.ts"
import type { Caller } from "../tools/definitions.ts"
import { type Door, doorFor, PATH } from "./door.ts"

const HOST = "127.0.0.1"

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
  /**
   * Refuses the token from now on, and ends its open calls with an error. A spawn that had not answered is cancelled.
   * The other children work on, and a new token for the same caller reaches them.
   */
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
  const doors = new Set<Door & { readonly digest: Buffer }>()
  const guards = [localhostHostValidation(), localhostOriginValidation()]

  const server = createServer((request, response) => {
    if (!guards.every((allows) => allows(request, response))) return
    const refuse = (status: number, error: string, headers = {}): void =>
      void response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify({ error }))

    const given = digestOf(/^Bearer +(\S+)$/i.exec(request.headers.authorization ?? "")?.[1] ?? "")
    const [door] = [...doors].filter(({ digest }) => timingSafeEqual(digest, given))
    if (door === undefined) return refuse(401, "A valid bearer token is needed.", { "www-authenticate": "Bearer" })
    if (request.url?.split("?")[0] !== PATH) return refuse(404, `The tools are at ${PATH}.`)
    door.serve(request, response)
  })

  function grant(caller: Caller): Grant {
    const token = randomBytes(32).toString("base64url")
    const door = { digest: digestOf(token), ...doorFor(delegation, caller, onError) }
    doors.add(door)
    let revoked: Promise<void> | undefined
    return { token, revoke: async () => (doors.delete(door) ? (revoked = door.revoke()) : revoked) }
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
