// A real `codex app-server` on a WebSocket, behind a relay whose line a test can cut.

import { spawn } from "node:child_process"
import { once } from "node:events"
import { writeFileSync } from "node:fs"
import { connect, createServer, type Socket } from "node:net"
import { join } from "node:path"
import type { ScriptedCodex } from "./codex.ts"

export const TOKEN = "a-token-for-tests-only"

export async function listeningCodex({ bin, cwd, env }: ScriptedCodex["options"]) {
  const tokenFile = join(cwd, "..", "token")
  writeFileSync(tokenFile, TOKEN)
  const args = [
    "app-server",
    "--listen",
    "ws://127.0.0.1:0",
    "--ws-auth",
    "capability-token",
    "--ws-token-file",
    tokenFile,
  ]

  async function start() {
    const server = spawn(bin, args, { cwd, env, detached: true, stdio: ["ignore", "ignore", "pipe"] })
    const exited = once(server, "close")
    let stderr = ""
    const port = await new Promise<number>((resolve, reject) => {
      server.stderr.on("data", (chunk) => {
        const found = /ws:\/\/127\.0\.0\.1:(\d+)/.exec((stderr += chunk))
        if (found) resolve(Number(found[1]))
      })
      exited.then(() => reject(new Error(stderr)), reject)
    })
    async function kill() {
      if (server.pid && server.exitCode === null && server.signalCode === null) process.kill(-server.pid, "SIGKILL")
      await exited
    }
    return { port, kill }
  }

  let server = await start()
  let isCut = false
  const sockets = new Set<Socket>()
  const relay = createServer((client) => {
    if (isCut) return void client.destroy()
    const upstream = connect(server.port, "127.0.0.1")
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ] as const) {
      sockets.add(from)
      from
        .setNoDelay()
        .on("error", () => {})
        .on("close", () => to.destroy())
        .pipe(to)
    }
  })
  await once(relay.listen(0, "127.0.0.1"), "listening")
  const address = relay.address()

  function cut() {
    isCut = true
    for (const socket of sockets) socket.destroy()
    sockets.clear()
  }

  return {
    url: `ws://127.0.0.1:${typeof address === "object" ? address?.port : address}`,
    cut,
    mend: () => void (isCut = false),
    async restart() {
      cut()
      await server.kill()
      server = await start()
      isCut = false
    },
    async close() {
      cut()
      relay.close()
      await server.kill()
    },
  }
}
