// The executable only relays its stdio to the process that made it, so all clients share one recording and one verdict.

import { once } from "node:events"
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { createServer, type Socket } from "node:net"
import { tmpdir } from "node:os"
import { basename, join } from "node:path"
import { createInterface } from "node:readline"
import type { Accept, Line, Listener } from "./performance.ts"

/** It sends its arguments, then its stdin. It gets lines of JSON: text to print, and at last how to exit. */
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
socket.write(JSON.stringify(process.argv.slice(2)) + "\\n")
process.stdin.pipe(socket)
process.stdout.on("error", () => process.exit(1))
require("node:readline")
  .createInterface({ input: socket })
  .on("line", (line) => {
    const message = JSON.parse(line)
    if (typeof message === "string") process.stdout.write(message + "\\n")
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

function serve(socket: Socket, accept: Accept): void {
  const line: Line = {
    write: (text) => socket.write(`${JSON.stringify(text)}\n`),
    end: (exit, complaint) => socket.end(`${JSON.stringify({ ...exit, complaint })}\n`),
  }
  let listener: Listener | undefined
  const onEnd = () => listener?.onEnd()
  createInterface({ input: socket })
    .on("line", (text) => {
      if (listener === undefined) listener = accept(line, JSON.parse(text))
      else if (text.trim() !== "") listener.onText(text)
    })
    .on("close", onEnd)
    .on("error", onEnd)
  socket.on("error", onEnd)
}

export async function serveExecutable(accept: Accept): Promise<{ bin: string; close: () => Promise<void> }> {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-fake-"))
  const bin = join(folder, "provider.cjs")
  const path = IS_WINDOWS ? `\\\\.\\pipe\\${basename(folder)}` : join(folder, "socket")
  const sockets = new Set<Socket>()
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    sockets.add(socket.on("close", () => sockets.delete(socket)))
    serve(socket, accept)
  })

  async function close(): Promise<void> {
    for (const socket of sockets) socket.destroy()
    await new Promise((resolve) => server.close(resolve))
    rmSync(folder, { recursive: true, force: true })
  }

  try {
    writeFileSync(bin, `#!${interpreterIn(folder)}\nconst SOCKET = ${JSON.stringify(path)}${RELAY}`, { mode: 0o700 })
    await once(server.listen(path).unref(), "listening")
    return { bin, close }
  } catch (error) {
    await close()
    throw error
  }
}
