// Which upgrade requests reach a feed: those at its path, and none from the pages of other sites, even if they point
// their own name at this machine.

import { type IncomingMessage, type Server, STATUS_CODES } from "node:http"
import type { Duplex } from "node:stream"
import type { CommonFeedOptions, Feed } from "./api.ts"

const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"]
const HOST = /^([\w.-]+|\[[\da-f:.]+\])(?::\d+)?$/

/** Gives why a request is turned down, if it is. */
type Guard = (request: IncomingMessage) => string | undefined

function originOf(given: string): string {
  const origin = URL.canParse(given) ? new URL(given).origin : "null"
  if (origin === "null")
    throw new TypeError(`An origin looks like "https://app.example", not ${JSON.stringify(given)}.`)
  return origin
}

function nameOf(given: string): string {
  const name = HOST.exec(given.toLowerCase())?.[1]
  if (name === undefined) throw new TypeError(`A host looks like "app.example", not ${JSON.stringify(given)}.`)
  return name
}

export function originGuardOf({ hosts = [], origins = [] }: CommonFeedOptions): Guard {
  const names = new Set([...LOOPBACK, ...hosts.map(nameOf)])
  const others = new Set(origins.map(originOf))
  return ({ headers: { host = "", origin } }) => {
    const own = host.toLowerCase()
    if (!names.has(HOST.exec(own)?.[1] ?? "")) return `The Host ${JSON.stringify(host)} is not among the feed's hosts.`
    // Only a program sends no Origin.
    if (origin === undefined || others.has(origin) || origin === `http://${own}` || origin === `https://${own}`) return
    return `The Origin ${JSON.stringify(origin)} is not among the feed's origins.`
  }
}

/** Unlike `new URL`, this takes whatever a client sends. */
export function targetOf({ url = "" }: IncomingMessage): { readonly path: string; readonly query: URLSearchParams } {
  const [path = ""] = url.split("?", 1)
  return { path, query: new URLSearchParams(url.slice(path.length)) }
}

export function refuseUpgrade(socket: Duplex, status: number, reason: string): void {
  const head = [
    `HTTP/1.1 ${status} ${STATUS_CODES[status]}`,
    "Connection: close",
    "Content-Type: text/plain; charset=utf-8",
    `Content-Length: ${Buffer.byteLength(reason)}`,
  ]
  socket.on("error", () => {})
  socket.end(`${head.join("\r\n")}\r\n\r\n${reason}`, () => socket.destroy())
}

/** The path of each feed's upgrade listener. */
const paths = new WeakMap<object, string>()

/** Takes the upgrades at `path`, and leaves all others to the server's other listeners. Returns how to undo it. */
export function mount(server: Server, path: string, handleUpgrade: Feed["handleUpgrade"]): () => void {
  const takenPaths = () => server.listeners("upgrade").map((other) => paths.get(other))
  if (!/^\/[^?#]*$/.test(path)) throw new TypeError(`A path looks like "/rollcall", not ${JSON.stringify(path)}.`)
  if (takenPaths().includes(path)) throw new TypeError(`This server already has a feed at ${path}.`)

  const listener: Feed["handleUpgrade"] = (request, socket, head) => {
    const wanted = targetOf(request).path
    if (wanted === path) return handleUpgrade(request, socket, head)
    // Node leaves an upgrade open for good if there are listeners and none takes it.
    const isUnclaimed = takenPaths().every((taken) => taken !== undefined && taken !== wanted)
    if (isUnclaimed && socket.writable) refuseUpgrade(socket, 404, "There is no WebSocket at this path.")
  }
  paths.set(listener, path)
  server.on("upgrade", listener)
  return () => void server.off("upgrade", listener)
}
