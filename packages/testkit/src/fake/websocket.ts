import { once } from "node:events"
import { createServer } from "node:http"
import type { Accept, Line } from "./performance.ts"

const LOCAL_ORIGIN = /^\w+:\/\/(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?$/

export async function serveWebSocket(accept: Accept): Promise<{ url: string; close: () => Promise<void> }> {
  const { WebSocketServer } = await import("ws")
  const server = createServer((_request, response) => response.writeHead(426).end())
  await once(server.listen(0, "127.0.0.1").unref(), "listening")
  // A browser lets any site's page reach loopback.
  const verifyClient = ({ origin }: { readonly origin?: string }) => !origin || LOCAL_ORIGIN.test(origin)
  const sockets = new WebSocketServer({ server, verifyClient }).on("connection", (socket) => {
    const line: Line = {
      write: (text) => socket.send(text),
      end: ({ code }, complaint) => socket.close(complaint ? 1008 : code === 0 ? 1000 : 1011),
    }
    const listener = accept(line, [])
    socket.on("message", (data) => listener.onText(String(data)))
    for (const event of ["close", "error"]) socket.on(event, () => listener.onEnd())
  })
  const address = server.address()
  return {
    url: `ws://127.0.0.1:${typeof address === "object" ? address?.port : address}`,
    async close() {
      for (const socket of sockets.clients) socket.terminate()
      sockets.close()
      server.closeAllConnections()
      await new Promise((resolve) => server.close(resolve))
    },
  }
}
