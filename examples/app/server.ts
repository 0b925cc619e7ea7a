// The page, its two buttons, and the tree as server-sent events.

import { randomUUID } from "node:crypto"
import { once } from "node:events"
import { readFileSync } from "node:fs"
import { createServer, type IncomingMessage, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import { text } from "node:stream/consumers"
import { type Chats, isProvider } from "./chats.ts"

const PAGE = readFileSync(new URL("page.html", import.meta.url))

/** The stored tree, and then each change, with no gap between them. */
async function streamTree({ store }: Chats, response: ServerResponse): Promise<void> {
  const left = new AbortController()
  response.on("close", () => left.abort())
  response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders()
  const { seq, subagents } = await store.view()
  for (const subagent of subagents) response.write(`data: ${JSON.stringify(subagent)}\n\n`)
  for await (const { subagent } of store.follow({ after: seq, signal: left.signal })) {
    response.write(`data: ${JSON.stringify(subagent)}\n\n`)
  }
}

export async function serve(chats: Chats) {
  // Whoever reaches this server runs agents, so another site must not be able to guess its address.
  const base = `/${randomUUID()}/`

  async function route(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const [first, action, provider] = request.url?.startsWith(base) ? request.url.slice(1).split("/") : []
    if (first && action === "") return response.setHeader("content-type", "text/html; charset=utf-8").end(PAGE)
    if (action === "tree") return streamTree(chats, response)
    if (request.method === "POST" && isProvider(provider)) {
      if (action === "send") return response.end(JSON.stringify(await chats.send(provider, await text(request))))
      if (action === "stop") return response.end(JSON.stringify(await chats.stop(provider)))
    }
    return response.writeHead(404).end("Not found.")
  }

  const server = createServer((request, response) => {
    route(request, response).catch((error) => {
      if (!response.headersSent) response.writeHead(500)
      response.end(String(error))
    })
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  const { port } = server.address() as AddressInfo
  return { url: `http://127.0.0.1:${port}${base}`, close: () => server.close().closeAllConnections() }
}
