import { ConnectionClosed, ProviderUnavailable, type Rollcall } from "@agent-rollcall/core"
import { type Fields, fieldsOf, messageOf } from "@agent-rollcall/core/adapter"
import { type ProviderProcess, startProcess } from "@agent-rollcall/node/adapter"
import type { AcpClient, AcpProcessOptions } from "./options.ts"
import { Peer } from "./peer.ts"
import { Threads } from "./threads.ts"

async function shakeHands(peer: Peer, options: AcpProcessOptions): Promise<Fields> {
  const { protocolVersion = 1, clientInfo = { name: "agent-rollcall", version: "1" }, capabilities = {} } = options
  // Cursor shows its children only to a client that asks in `_meta`.
  const _meta = { subagents: true, ...fieldsOf(capabilities._meta) }
  // An agent that is offered v2 may still choose v1, and then reads these.
  const v1 = { clientInfo, clientCapabilities: { subagents: {}, ...capabilities, _meta } }
  const v2 = protocolVersion === 2 && { info: clientInfo, capabilities }
  const agent = fieldsOf(await peer.request("initialize", { protocolVersion, ...v1, ...v2 }))
  if (agent.protocolVersion === 1 || agent.protocolVersion === protocolVersion) return agent
  const chosen = typeof agent.protocolVersion === "number" ? `version ${agent.protocolVersion}` : "no version"
  throw new ProviderUnavailable(`${options.bin} answered with ${chosen} of ACP, and was offered ${protocolVersion}.`)
}

/** Starts an ACP agent, and shakes hands with it. Rejects with a `ProviderError`, and then leaves no process. */
export async function spawnAcp(rollcall: Rollcall, options: AcpProcessOptions): Promise<AcpClient> {
  if (!options?.bin) throw new TypeError("spawnAcp needs `bin`, the agent to run.")
  let server: ProviderProcess | undefined
  const peer = new Peer(rollcall, options, (line) => server?.write(line))
  try {
    server = await startProcess(rollcall, peer.connection, {
      ...options,
      provider: "acp",
      intake: peer.intake,
      onLine: (text, line) => peer.receive(text, line),
    })
    const { pid, closed, close: hangUp } = server
    void closed.then((reason) => peer.end(reason))
    const agent = await shakeHands(peer, options)
    const threads = new Threads(rollcall, peer, closed, agent, options.cwd)
    let closing: Promise<void> | undefined
    const close = async (): Promise<void> => {
      const isBusy = (id: string): boolean => peer.closedBy === null && !rollcall.isSettled(id)
      await Promise.allSettled([...threads.roots.values()].map(async (id) => isBusy(id) && rollcall.stop(id)))
      await hangUp()
    }
    return {
      agent,
      pid,
      closed,
      request: (method, params = {}) => peer.request(method, params),
      start: (thread = {}) => threads.start(thread),
      resume: (sessionId, thread = {}) => threads.resume(sessionId, thread),
      close: () => (closing ??= close()),
    }
  } catch (error) {
    await server?.close()
    peer.end(new ConnectionClosed(messageOf(error)))
    throw error
  }
}
