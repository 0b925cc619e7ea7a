import { ConnectionClosed, type Rollcall } from "@agent-rollcall/core"
import {
  exitError,
  masker,
  messageOf,
  type ProviderProcess,
  secretsIn,
  roomIn,
  startProcess,
} from "@agent-rollcall/core/adapter"
import type { CodexClient, CodexProcessOptions } from "./options.ts"
import { Session } from "./session.ts"

/** Starts `codex app-server`, and shakes hands with it. Rejects with a `ProviderError`, and then leaves no process. */
export async function spawnCodex(rollcall: Rollcall, options: CodexProcessOptions = {}): Promise<CodexClient> {
  const { lineBytes } = rollcall.limits
  let server: ProviderProcess | undefined
  const mask = masker(secretsIn(options.env ?? process.env))
  const session = new Session(rollcall, options, { write: (line) => server?.write(line), mask })
  const tooLong = `This frame is longer than the limit of ${lineBytes} bytes, and is skipped.`
  try {
    server = await startProcess("codex", { ...options, args: ["app-server", ...(options.args ?? [])] }, lineBytes, {
      pace: () => roomIn(rollcall),
      onLine: (text, line) => session.peer.receive(text, line),
      onTooLong: (line) => session.connection.warn("line_too_long", tooLong, line),
    })
    void server.exited.then((exit) => session.end("process_exited", exitError("codex", exit)))
    await session.peer.shakeHands()
    return session.client(server.pid, server.close)
  } catch (error) {
    await server?.close()
    session.end("process_exited", new ConnectionClosed(messageOf(error)))
    throw error
  }
}
