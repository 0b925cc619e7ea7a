// What is ACP's own in a live client: the handshake, and opening, prompting and closing sessions.

import { resolve } from "node:path"
import type {
  AgentThread,
  ClientInfo,
  ClientOptions,
  ConnectedClient,
  ProcessOptions,
  ThreadOptions,
} from "@agent-rollcall/node"
import {
  ConnectionClosed,
  type Fields,
  ProviderUnavailable,
  RequestRejected,
  type Rollcall,
} from "@agent-rollcall/core"
import { fieldsOf, messageOf, type SendRequest, textOf } from "@agent-rollcall/core/adapter"
import { createLiveClient, type LiveClient } from "@agent-rollcall/node/adapter"
import { acpWith } from "../adapter.ts"
import type { AcpDialect } from "../dialect.ts"
import { capabilitiesFor, withBuiltIn } from "../dialects/all.ts"
import { modelOptionIn } from "../facts.ts"
import { Approvals } from "./approvals.ts"

/** The options of `spawnAcp`. */
export interface AcpProcessOptions extends ClientOptions, ProcessOptions {
  /** The agent's name or path. It must speak ACP on stdio when given `args`. */
  readonly bin: string
  /** The version to offer. The default is 1, since 2 is a preview. */
  readonly protocolVersion?: 1 | 2 | undefined
  readonly clientInfo?: ClientInfo | undefined
  /** Added to the client's capabilities. `onRequest` must serve the requests that they invite. */
  readonly capabilities?: Fields | undefined
  /** The app's own dialects, which are tried before the built-in ones. */
  readonly dialects?: ReadonlyArray<AcpDialect> | undefined
}

/** The options of an ACP session. */
export interface AcpThreadOptions extends ThreadOptions {
  /** Further parameters of `session/new`, `session/resume` or `session/load`, such as `mcpServers`. */
  readonly params?: Fields | undefined
}

/** A live ACP agent. Its `request` sends such methods as `authenticate`. */
export interface AcpClient extends ConnectedClient<AcpThreadOptions> {
  /** The agent's answer to `initialize`: its version, capabilities and ways to log in. */
  readonly agent: Fields
  readonly pid: number
}

/** Starts an ACP agent, and shakes hands with it. Rejects with a `ProviderError`, and then leaves no process. */
export async function spawnAcp(rollcall: Rollcall, options: AcpProcessOptions): Promise<AcpClient> {
  if (!options?.bin) throw new TypeError("spawnAcp needs `bin`, the agent to run.")
  let agent: Fields = {}
  const { dialects = [] } = options
  const live: LiveClient = createLiveClient(rollcall, options, {
    adapter: acpWith(dialects),
    withdrawsRequests: true,
    request,
    greet: async () => (agent = await shakeHands(live, options)),
    serve: (message, tag) => approvals.serve(message, tag),
    afterPush: () => approvals.cancelThoseOf((childId) => rollcall.get(childId)?.status === "interrupted"),
  })
  const privateRequests = withBuiltIn(dialects).flatMap((dialect) => dialect.privateRequests ?? [])
  const approvals = new Approvals(live, privateRequests)

  /** `session/cancel` is a notification, and a prompt lasts as long as its turn. */
  async function request(method: string, params: Fields = {}): Promise<unknown> {
    if (method !== "session/cancel") {
      return live.rpc.request(method, params, { timeoutMs: method === "session/prompt" ? Infinity : undefined })
    }
    live.assertOpen()
    live.rpc.notify(method, params)
    return approvals.cancelAllOf(params.sessionId)
  }

  const pid = await live.spawn(options)
  const threads = new Threads(live, request, agent, options.cwd)
  return {
    agent,
    pid,
    request,
    start: (thread = {}) => threads.start(thread),
    resume: (sessionId, thread = {}) => threads.resume(sessionId, thread),
    closed: live.closed,
    close: live.close,
  }
}

async function shakeHands({ rpc }: LiveClient, options: AcpProcessOptions): Promise<Fields> {
  const { protocolVersion = 1, clientInfo = { name: "agent-rollcall", version: "1" }, capabilities = {} } = options
  // An agent that is offered v2 may still choose v1, and then reads these.
  const v1 = { clientInfo, clientCapabilities: capabilitiesFor(options.dialects ?? [], capabilities) }
  const v2 = protocolVersion === 2 && { info: clientInfo, capabilities }
  const agent = fieldsOf(await rpc.request("initialize", { protocolVersion, ...v1, ...v2 }))
  if (agent.protocolVersion === 1 || agent.protocolVersion === protocolVersion) return agent
  const chosen = typeof agent.protocolVersion === "number" ? `version ${agent.protocolVersion}` : "no version"
  throw new ProviderUnavailable(`${options.bin} answered with ${chosen} of ACP, and was offered ${protocolVersion}.`)
}

class Threads {
  readonly #live: LiveClient
  readonly #request: SendRequest
  readonly #cwd: string
  readonly #isV2: boolean
  readonly #capabilities: Fields

  constructor(live: LiveClient, request: SendRequest, agent: Fields, cwd = ".") {
    this.#live = live
    this.#request = request
    this.#cwd = cwd
    this.#isV2 = agent.protocolVersion === 2
    this.#capabilities = fieldsOf(agent.agentCapabilities)
  }

  async start(options: AcpThreadOptions): Promise<AgentThread> {
    // Before the response is pushed, which would name the root by the agent's id.
    const onResult = (result: unknown): void => {
      const id = textOf(fieldsOf(result).sessionId)
      if (id !== undefined) this.#live.connection.declareRoot(id, options.rootId)
    }
    const result = fieldsOf(await this.#live.rpc.request("session/new", this.#settings(options), { onResult }))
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
    this.#live.connection.declareRoot(sessionId, options.rootId)
    const history = this.#isV2 && { replayFrom: { type: "start" } }
    const result = await this.#request(method, { ...history, ...this.#settings(options), sessionId })
    // A history does not say who still works. An agent that cannot list them leaves those children `unknown`.
    await this.#live.catchUp(sessionId).catch((error) => {
      this.#live.connection.warn("request_failed", `The session's children could not be listed: ${messageOf(error)}`)
    })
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
    // Gemini has only the method that came before options.
    if (option === undefined && opened.models) {
      await this.#request("session/set_model", { sessionId, modelId: value })
      return this.#live.connection.signal([{ type: "describe", id: sessionId, model: value }])
    }
    if (option === undefined) throw new RequestRejected("acp", method, "this agent offers no choice of model.")
    const choice = this.#isV2 ? { configId: option.configId, type: "id" } : { configId: option.id }
    await this.#request(method, { sessionId, ...choice, value })
  }

  async #thread(sessionId: string, opened: Fields, { rootId, model }: AcpThreadOptions): Promise<AgentThread> {
    const live = this.#live
    const request = (method: string, params?: Fields) => this.#request(method, { sessionId, ...params })
    if (model !== undefined) await this.#setModel(sessionId, opened, model)
    let latestPrompt: Promise<unknown> | null = null

    const assertOpen = (): void => {
      live.assertOpen()
      if (!live.roots.has(sessionId)) throw new ConnectionClosed("This thread was closed. Resume it to go on.")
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
        const hasEnded = live.connection.turn(sessionId)?.cause
        if (!hasEnded) throw error
      })
    }

    return live.thread({
      threadId: sessionId,
      rootId,
      async beginTurn(text, setQueued) {
        const own = (latestPrompt = prompt(text, latestPrompt, setQueued))
        await own.finally(() => latestPrompt === own && (latestPrompt = null))
      },
      interrupt: () => request("session/cancel"),
      request,
      release: async () => {
        if (this.#can("close")) await live.intake.untilPaused(request("session/close").catch(() => {}))
      },
      assertOpen,
    })
  }
}
