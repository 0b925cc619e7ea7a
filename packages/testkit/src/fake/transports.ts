// The two ways to reach a fake provider: an executable, and a WebSocket.

import { defaultLimits } from "@agent-rollcall/core"
import { splitEitherWay } from "@agent-rollcall/node/internal"
import { once } from "node:events"
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { createServer as createHttpServer } from "node:http"
import { createServer, type Socket } from "node:net"
import { tmpdir } from "node:os"
import { basename, join } from "node:path"
import { createInterface } from "node:readline"
import type { Accept, ClientLine, Listener } from "./performance.ts"

// The executable only relays its stdio to the process that made it, so all clients share one recording and one verdict.

/**
 * It sends its arguments and then its stdin as lines of base64, and an empty line for the end, since a pipe of Windows
 * cannot be closed one way. It gets lines of JSON: text to print, and at last how to exit.
 */
const RELAY = `
const socket = require("node:net").connect({ path: SOCKET, allowHalfOpen: true })
let last = { code: 1, complaint: "The fake provider is closed." }
function leave() {
  const { code, signal, complaint } = last
  process.stderr.write(complaint ? complaint + "\\n" : "", () =>
    process.stdout.write("", () => {
      // Node ignores some signals, and does not know all.
      try { if (signal) process.kill(process.pid, signal) } finally { process.exit(code ?? 1) }
    }),
  )
}
const send = (bytes) => socket.write(Buffer.from(bytes).toString("base64") + "\\n")
send(JSON.stringify(process.argv.slice(2)) + "\\n")
process.stdin.on("data", send).on("end", () => send(""))
process.stdout.on("error", () => process.exit(1))
require("node:readline")
  .createInterface({ input: socket })
  .on("line", (line) => {
    const message = JSON.parse(line)
    if (typeof message === "string") process.stdout.write(message)
    else last = message
  })
  .on("close", leave)
  .on("error", leave)
`

const IS_WINDOWS = process.platform === "win32"

/** The longest path that every system takes in a script's first line. */
const LONGEST_INTERPRETER = 120

/** This very Node, since the client may give its provider no PATH. A first line cannot quote a path, so it may need a link. */
function interpreterIn(folder: string): string {
  const { execPath } = process
  if (IS_WINDOWS || (!/\s/.test(execPath) && execPath.length <= LONGEST_INTERPRETER)) return execPath
  const link = join(folder, "node")
  symlinkSync(execPath, link)
  return link
}

/** Electron is Node only when a variable says so. On Windows, the client sees to that. */
const firstLineIn = (folder: string): string =>
  `#!${process.versions.electron ? "/usr/bin/env -S ELECTRON_RUN_AS_NODE=1 " : ""}${interpreterIn(folder)}`

/** It answers in the framing in which the client speaks. */
function serveRelay(socket: Socket, accept: Accept): void {
  const line: ClientLine = {
    write: (text) => socket.write(`${JSON.stringify(messages.wrap(text))}\n`),
    end: (exit, complaint) => socket.end(`${JSON.stringify({ ...exit, complaint })}\n`),
  }
  let listener: Listener | undefined
  const messages = splitEitherWay(defaultLimits.lineBytes, {
    onMessage(text) {
      if (listener === undefined) listener = accept(line, JSON.parse(text))
      else listener.onText(text)
    },
    onProblem: (_code, problem) => listener?.onText(problem),
  })
  function onEnd(): void {
    messages.end()
    listener?.onEnd()
  }
  createInterface({ input: socket })
    .on("line", (bytes) => (bytes === "" ? onEnd() : messages.write(Buffer.from(bytes, "base64"))))
    .on("close", onEnd)
    .on("error", onEnd)
  socket.on("error", () => {})
}

export async function serveExecutable(accept: Accept): Promise<{ bin: string; close: () => Promise<void> }> {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-fake-"))
  const bin = join(folder, "provider.cjs")
  const path = IS_WINDOWS ? `\\\\.\\pipe\\${basename(folder)}` : join(folder, "socket")
  const sockets = new Set<Socket>()
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    sockets.add(socket.on("close", () => sockets.delete(socket)))
    serveRelay(socket, accept)
  })

  async function close(): Promise<void> {
    for (const socket of sockets) socket.destroy()
    await new Promise((resolve) => server.close(resolve))
    rmSync(folder, { recursive: true, force: true })
  }

  try {
    writeFileSync(bin, `${firstLineIn(folder)}\nconst SOCKET = ${JSON.stringify(path)}${RELAY}`, { mode: 0o700 })
    await once(server.listen(path).unref(), "listening")
    return { bin, close }
  } catch (error) {
    await close()
    throw error
  }
}

const LOCAL_ORIGIN = /^\w+:\/\/(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?$/

export async function serveWebSocket(accept: Accept): Promise<{ url: string; close: () => Promise<void> }> {
  const { WebSocketServer } = await import("ws")
  const server = createHttpServer((_request, response) => response.writeHead(426).end())
  await once(server.listen(0, "127.0.0.1").unref(), "listening")
  // A browser lets any site's page reach loopback.
  const verifyClient = ({ origin }: { readonly origin?: string }) => !origin || LOCAL_ORIGIN.test(origin)
  const sockets = new WebSocketServer({ server, verifyClient }).on("connection", (socket) => {
    const line: ClientLine = {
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
