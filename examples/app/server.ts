// Serves the page, takes its prompts, and mounts the feed, which carries everything else.

import { createFeed } from "agent-rollcall/feed"
import { randomUUID } from "node:crypto"
import { once } from "node:events"
import { readFileSync } from "node:fs"
import { createServer, type IncomingMessage, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import { text } from "node:stream/consumers"
import { type Chats, isProvider } from "./chats.ts"

const file = (type: string, url: string) => ({ type, body: readFileSync(new URL(url, import.meta.url)) })

const FILES = new Map([
  ["", file("text/html", "page.html")],
  ["page.css", file("text/css", "page.css")],
  ["panel.js", file("text/javascript", "panel.js")],
  ["feed-client.js", file("text/javascript", import.meta.resolve("agent-rollcall/feed/client"))],
])

export async function serve(chats: Chats) {
  // Whoever reaches this server runs agents, so another site must not be able to guess its address.
  const base = `/${randomUUID()}/`

  async function route(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const [name, provider] = request.url?.startsWith(base) ? request.url.slice(base.length).split("/") : []
    const found = name === undefined ? undefined : FILES.get(name)
    if (found) return response.setHeader("content-type", `${found.type}; charset=utf-8`).end(found.body)
    if (request.method !== "POST" || name !== "prompt" || !isProvider(provider)) {
      return response.writeHead(404).end("Not found.")
    }
    await chats.send(provider, await text(request))
    return response.end()
  }

  const server = createServer((request, response) => {
    route(request, response).catch((error) => response.writeHead(500).end(String(error)))
  })
  const feed = createFeed(chats.rollcall, {
    server,
    path: `${base}feed`,
    transcripts: true,
    // The secret path stands in for a login. An app with users gives each their own roots here.
    authorize: () => ({ roots: "all", canStop: true, canSend: true }),
    onError: console.error,
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  const { port } = server.address() as AddressInfo
  return {
    url: `http://127.0.0.1:${port}${base}`,
    async close() {
      server.close().closeAllConnections()
      await feed.close()
    },
  }
}
