import { ConnectionClosed, type Rollcall } from "@agent-rollcall/core"
import { messageOf, secretMasker } from "@agent-rollcall/core/adapter"
import { type ProviderProcess, startProcess } from "@agent-rollcall/node/adapter"
import type { CodexClient, CodexProcessOptions } from "./options.ts"
import { Session } from "./session.ts"

/** Starts `codex app-server`, and shakes hands with it. Rejects with a `ProviderError`, and then leaves no process. */
export async function spawnCodex(rollcall: Rollcall, options: CodexProcessOptions = {}): Promise<CodexClient> {
  let server: ProviderProcess | undefined
  const mask = secretMasker(options.env)
  const session = new Session(rollcall, options, { write: (line) => server?.write(line), mask })
  try {
    server = await startProcess(rollcall, session.connection, {
      ...options,
      provider: "codex",
      args: ["app-server", ...(options.args ?? [])],
      intake: session.peer.intake,
      onLine: (text, line) => session.peer.receive(text, line),
    })
    void server.closed.then((reason) => session.end("process_exited", reason))
    await session.peer.shakeHands()
    return session.client(server.pid, server.close)
  } catch (error) {
    await server?.close()
    session.end("process_exited", new ConnectionClosed(messageOf(error)))
    throw error
  }
}
