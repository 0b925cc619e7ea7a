// A client's roots: opening, prompting and closing sessions.

import { resolve } from "node:path"
import type { AgentThread } from "@agent-rollcall/node"
import { ConnectionClosed, RequestRejected, type Rollcall } from "@agent-rollcall/core"
import { type Fields, fieldsOf, textOf } from "@agent-rollcall/core/adapter"
import { createThread } from "@agent-rollcall/node/adapter"
import { modelOptionIn } from "../updates.ts"
import type { AcpThreadOptions } from "./options.ts"
import type { Peer } from "./peer.ts"

export class Threads {
  /** The `rootId` of each open session. */
  readonly roots = new Map<string, string>()
  readonly #rollcall: Rollcall
  readonly #peer: Peer
  readonly #closed: Promise<ConnectionClosed>
  readonly #cwd: string
  readonly #isV2: boolean
  readonly #capabilities: Fields

  constructor(rollcall: Rollcall, peer: Peer, closed: Promise<ConnectionClosed>, agent: Fields, cwd = ".") {
    this.#rollcall = rollcall
    this.#peer = peer
    this.#closed = closed
    this.#cwd = cwd
    this.#isV2 = agent.protocolVersion === 2
    this.#capabilities = fieldsOf(agent.agentCapabilities)
  }

  async start(options: AcpThreadOptions): Promise<AgentThread> {
    // Before the response is pushed, which would name the root by the agent's id.
    const onResult = (result: unknown): void => {
      const id = textOf(fieldsOf(result).sessionId)
      if (id !== undefined) this.#peer.connection.declareRoot(id, options.rootId)
    }
    const result = fieldsOf(await this.#peer.rpc.request("session/new", this.#settings(options), { onResult }))
    const sessionId = textOf(result.sessionId)
    if (sessionId === undefined) throw new RequestRejected("acp", "session/new", "its answer names no session.")
    return this.#thread(sessionId, result, options)
  }

  /** Asks for the history where it can, since that lists the earlier children. */
  async resume(sessionId: string, options: AcpThreadOptions): Promise<AgentThread> {
    const method = this.#capabilities.loadSession === true ? "session/load" : "session/resume"
    if (method === "session/resume" && !this.#can("resume")) {
      throw new RequestRejected("acp", method, "this agent can neither load nor resume a session.")
    }
    this.#peer.connection.declareRoot(sessionId, options.rootId)
    const history = this.#isV2 && { replayFrom: { type: "start" } }
    const result = await this.#peer.request(method, { ...history, ...this.#settings(options), sessionId })
    return this.#thread(sessionId, fieldsOf(result), options)
  }

  #can(name: "resume" | "close"): boolean {
    return this.#isV2 || Boolean(fieldsOf(this.#capabilities.sessionCapabilities)[name])
  }

  #settings({ cwd = this.#cwd, params }: AcpThreadOptions): Fields {
    return { cwd: resolve(cwd), mcpServers: [], ...params }
  }

  async #setModel(sessionId: string, opened: Fields, value: string): Promise<void> {
    const method = "session/set_config_option"
    const option = modelOptionIn(opened)
    if (option === undefined) throw new RequestRejected("acp", method, "this agent offers no choice of model.")
    const choice = this.#isV2 ? { configId: option.configId, type: "id" } : { configId: option.id }
    await this.#peer.request(method, { sessionId, ...choice, value })
  }

  async #thread(sessionId: string, opened: Fields, { rootId, model }: AcpThreadOptions): Promise<AgentThread> {
    const peer = this.#peer
    const request = (method: string, params?: Fields) => peer.request(method, { sessionId, ...params })
    if (model !== undefined) await this.#setModel(sessionId, opened, model)
    let latestPrompt: Promise<unknown> | null = null

    const assertOpen = (): void => {
      if (peer.closedBy !== null) throw peer.closedBy
      if (!this.roots.has(sessionId)) throw new ConnectionClosed("This thread was closed. Resume it to go on.")
    }

    async function prompt(text: string, before: typeof latestPrompt, setQueued: (isQueued: boolean) => void) {
      // v1 takes one prompt at a time.
      if (before !== null) {
        setQueued(true)
        await before.catch(() => {})
        setQueued(false)
        assertOpen()
      }
      // The turn ends as failed or interrupted by itself, and that is a result.
      await request("session/prompt", { prompt: [{ type: "text", text }] }).catch((error) => {
        const hasEnded = peer.connection.turn(sessionId)?.cause
        if (!hasEnded) throw error
      })
    }

    const thread = await createThread(this.#rollcall, peer.connection, {
      threadId: sessionId,
      rootId,
      async beginTurn(text, setQueued) {
        const own = (latestPrompt = prompt(text, latestPrompt, setQueued))
        await own.finally(() => latestPrompt === own && (latestPrompt = null))
      },
      interrupt: () => request("session/cancel"),
      request,
      release: async () => {
        this.roots.delete(sessionId)
        if (this.#can("close")) await peer.intake.untilPaused(request("session/close").catch(() => {}))
      },
      assertOpen,
      closed: this.#closed,
    })
    this.roots.set(sessionId, thread.id)
    return thread
  }
}
