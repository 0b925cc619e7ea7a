// `opencode serve` as a child process, which only this client can talk to.

import { randomBytes } from "node:crypto"
import { resolve as resolvePath } from "node:path"
import { ConnectionClosed, type Rollcall } from "@agent-rollcall/core"
import { messageOf } from "@agent-rollcall/core/adapter"
import type { ClientOptions, ProcessOptions } from "@agent-rollcall/node"
import { type ProviderProcess, startProcess } from "@agent-rollcall/node/adapter"
import { type OpenCodeClient, Server } from "./client.ts"
import { addressOf } from "./http.ts"

/** The options of `spawnOpenCode`. */
export interface OpenCodeProcessOptions extends ClientOptions, ProcessOptions {}

const LISTENING = /server listening on (http:\/\/\S+)/

function argsWith(own: ReadonlyArray<string> = []): Array<string> {
  const unlessGiven = (flag: string, value: string) =>
    own.some((arg) => arg.split("=")[0] === flag) ? [] : [flag, value]
  return ["serve", ...unlessGiven("--hostname", "127.0.0.1"), ...unlessGiven("--port", "0"), ...own]
}

/**
 * Runs `opencode serve` of version 1 or 2 on loopback, with a random password, until the client is closed. Rejects with
 * a `ProviderError`, and then leaves no process.
 */
export async function spawnOpenCode(rollcall: Rollcall, options: OpenCodeProcessOptions = {}): Promise<OpenCodeClient> {
  const password = randomBytes(32).toString("base64url")
  const env = {
    ...(options.env ?? process.env),
    OPENCODE_SERVER_USERNAME: "opencode",
    OPENCODE_SERVER_PASSWORD: password,
    OPENCODE_PASSWORD: password,
  }
  let child: ProviderProcess | undefined
  let isRunning = false

  async function endProcess(): Promise<void> {
    const closing = child?.close()
    try {
      // A server does not end with its stdin, which `close` would first wait for.
      if (child !== undefined && isRunning) process.kill(-child.pid)
    } catch {
      // It has just gone, or the system has no process groups. `close` sees to it.
    }
    await closing
  }

  const server = new Server(rollcall, { ...options, password }, endProcess)
  const { live } = server
  const gone = live.closed.then(async (reason) => endProcess().then(() => reason))
  try {
    let onAddress = (_url: string): void => {}
    const announced = new Promise<string>((resolve) => (onAddress = resolve))
    const onLine = (line: string): void => void LISTENING.exec(line)?.slice(1).forEach(onAddress)
    const args = argsWith(options.args)
    child = await startProcess(rollcall, live.connection, { ...options, provider: "opencode", args, env, onLine })
    isRunning = true
    void child.closed.then((reason) => {
      isRunning = false
      live.end("process_exited", reason)
    })
    // As a call, it has the deadline of a request, and fails with the reason if the process exits.
    const url = await live.calls.start("serve", (id) => void announced.then((at) => live.calls.take(id)?.resolve(at)))
    const client = await server.join(addressOf(String(url)))
    return {
      ...client,
      start: ({ cwd, ...rest } = {}) => client.start({ ...rest, cwd: cwd && resolvePath(cwd) }),
      closed: gone,
      close: () => client.close().finally(() => gone),
    }
  } catch (error) {
    live.end("process_exited", new ConnectionClosed(messageOf(error)))
    await gone
    throw error
  }
}
