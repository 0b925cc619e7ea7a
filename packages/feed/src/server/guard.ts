// Keeps out the pages of other sites, also those that point their own name at this machine.

import { type IncomingMessage, STATUS_CODES } from "node:http"
import type { Duplex } from "node:stream"
import type { CommonFeedOptions } from "./api.ts"

const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"]
const HOST = /^([\w.-]+|\[[\da-f:.]+\])(?::\d+)?$/

/** Gives why a request is turned down, if it is. */
export type Guard = (request: IncomingMessage) => string | undefined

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

export function guardOf({ hosts = [], origins = [] }: CommonFeedOptions): Guard {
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
