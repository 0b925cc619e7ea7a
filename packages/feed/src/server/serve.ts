import { createHash, randomBytes, timingSafeEqual } from "node:crypto"
import { once } from "node:events"
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http"
import { livePage } from "../page/document.ts"
import { type FeedServer, type FeedSource, ListenFailed, type ServeOptions } from "./api.ts"
import { startFeed } from "./feed.ts"
import { originGuardOf, targetOf } from "./guard.ts"

const HOST = "127.0.0.1"

/** Digests have one length, which a comparison in constant time needs. */
const digestOf = (token: string) => createHash("sha256").update(token).digest()

function respond(
  response: ServerResponse,
  status: number,
  body: string,
  type = "plain",
  policy = "default-src 'none'",
) {
  response.writeHead(status, {
    allow: "GET, HEAD",
    "cache-control": "no-store",
    "content-security-policy": /frame-ancestors/.test(policy) ? policy : `${policy}; frame-ancestors 'none'`,
    "content-type": `text/${type}; charset=utf-8`,
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
  })
  response.end(body)
}

async function listen(server: Server, port: number): Promise<number> {
  await once(server.listen(port, HOST), "listening").catch((cause) => Promise.reject(new ListenFailed(port, cause)))
  const address = server.address()
  return typeof address === "object" && address !== null ? address.port : port
}

/**
 * Serves the feed and its page on loopback, to whoever has the URL. It records runs, and items if asked, from this call
 * on. Rejects with `ListenFailed` or `SourceFailed`.
 */
export async function serveFeed(source: FeedSource, options: ServeOptions = {}): Promise<FeedServer> {
  const { port: wantedPort = 0, token = randomBytes(24).toString("base64url"), canStop, canSend, ...common } = options
  if (!Number.isInteger(wantedPort) || wantedPort < 0 || wantedPort > 65_535) {
    throw new RangeError(`A port is a whole number from 0 to 65535, not ${wantedPort}.`)
  }
  if (typeof token !== "string" || token === "") throw new TypeError("A token is a string that is not empty.")
  const digest = digestOf(token)
  const hasToken = (request: IncomingMessage) =>
    timingSafeEqual(digest, digestOf(targetOf(request).query.get("token") ?? ""))
  const guard = originGuardOf(common)
  const page = livePage()

  const server = createServer((request, response) => {
    const problem = guard(request)
    if (problem !== undefined) return respond(response, 403, problem)
    if (targetOf(request).path !== "/") return respond(response, 404, "The page is at /.")
    if (!hasToken(request)) return respond(response, 403, "Open the whole URL that the server gave, with its token.")
    if (request.method !== "GET" && request.method !== "HEAD") return respond(response, 405, "The page takes GET.")
    respond(response, 200, page.html, "html", page.contentSecurityPolicy)
  })
  const authorize = (request: IncomingMessage) =>
    hasToken(request) ? { roots: "all" as const, canStop, canSend } : null
  const [feed, loaded] = startFeed(source, { ...common, server, path: "/", authorize })

  async function close(): Promise<void> {
    const closed = new Promise((resolve) => server.close(resolve))
    server.closeAllConnections()
    await Promise.all([feed.close(), closed])
  }

  try {
    const port = await listen(server, wantedPort)
    const failure = await loaded
    if (failure) throw failure
    return { url: `http://${HOST}:${port}/?token=${encodeURIComponent(token)}`, port, clients: feed.clients, close }
  } catch (error) {
    await close()
    throw error
  }
}
