// What is OpenCode's own in a live client: which version the server speaks, and which sessions are this client's.

import type { AgentThread, ClientOptions, ConnectedClient, ReconnectOptions } from "@agent-rollcall/node"
import type { Fields, Rollcall } from "@agent-rollcall/core"
import type { Control, ControlContext } from "@agent-rollcall/core/adapter"
import { type Channel, createLiveClient, type LiveClient, type Protocol } from "@agent-rollcall/node/adapter"
import { opencode } from "../adapter.ts"
import { openControl } from "../control.ts"
import { Approvals } from "./approvals.ts"
import type { Dialect, OpenCodeThreadOptions } from "./dialect.ts"
import { addressOf, Http, openStream, type Version } from "./http.ts"
import { speakV1 } from "./v1.ts"
import { speakV2 } from "./v2.ts"

/** The options of `connectOpenCode`. OpenCode sends a heartbeat every 10 to 15 s, so keep `silenceMs` above that. */
export interface OpenCodeHttpOptions extends ClientOptions, ReconnectOptions {
  /** The `http://` or `https://` address of `opencode serve`. */
  readonly url: string
  /** The server's `OPENCODE_SERVER_PASSWORD`. */
  readonly password?: string | undefined
  /** The default is `opencode`. */
  readonly username?: string | undefined
}

/** A live `opencode serve`. The method of a `request` is a route, such as `GET /agent`. */
export interface OpenCodeClient extends ConnectedClient<OpenCodeThreadOptions> {}

/** Joins a running `opencode serve` of version 1 or 2, and joins it again after a drop. Rejects with a `ProviderError`. */
export async function connectOpenCode(rollcall: Rollcall, options: OpenCodeHttpOptions): Promise<OpenCodeClient> {
  const address = addressOf(options.url)
  return new Server(rollcall, options).join(address)
}

export class Server {
  readonly live: LiveClient
  readonly http: Http
  readonly #rollcall: Rollcall
  readonly #approvals: Approvals
  /** This client's sessions: its roots and their descendants. */
  readonly #members = new Map<string, { readonly root: string; readonly place: Fields }>()
  readonly #dialects: Record<Version, Dialect>
  #context!: ControlContext
  #version: Version | undefined
  #stream: Channel | undefined

  constructor(rollcall: Rollcall, options: Omit<OpenCodeHttpOptions, "url">, beforeHangUp?: Protocol["beforeHangUp"]) {
    const { username = "opencode", password, requestTimeoutMs: timeoutMs } = options
    const credentials = password ? Buffer.from(`${username}:${password}`).toString("base64") : undefined
    this.#rollcall = rollcall
    const live = (this.live = createLiveClient(rollcall, options, {
      adapter: { ...opencode, control: (context) => this.#openControl(context) },
      secrets: { SERVER_PASSWORD: password, SERVER_CREDENTIALS: credentials },
      isOneWay: true,
      withdrawsRequests: true,
      request: (method, params) => this.#dialect.control(method, params),
      beforePush: (frame) => this.#ownerIfNotOurs(frame),
      afterPush: (frame, tag) => this.#dialect.hear(frame, tag),
      onWithdrawn: () => this.#approvals.forgetAll(),
      beforeHangUp,
      onEnd: (reason) => this.http.close(reason),
    }))
    const http = (this.http = new Http(rollcall.clock, { credentials, timeoutMs, mask: live.mask }))
    const approvals = (this.#approvals = new Approvals({
      live,
      send: (method, params, id) => http.request(method, { ...params, ...this.#members.get(id)?.place }),
      reconnect: (cause) => this.#stream?.drop(cause),
    }))
    const parts = { live, http, approvals, context: this.#context, request: this.#request }
    this.#dialects = { 1: speakV1(parts), 2: speakV2(parts) }
  }

  get #dialect(): Dialect {
    return this.#dialects[this.#version ?? 1]
  }

  async join(address: URL): Promise<OpenCodeClient> {
    const { live, http } = this
    http.address = address
    await live.join(async ({ silenceMs }) => {
      const versions = this.#version === undefined ? ([1, 2] as const) : [this.#version]
      const { stream, version } = await openStream(this.#rollcall, http, live, { silenceMs, versions })
      this.#version = version
      return (this.#stream = stream)
    })
    return {
      closed: live.closed,
      close: live.close,
      request: this.#request,
      start: (options = {}) => this.#open(undefined, options),
      resume: async (id, options = {}) => {
        const thread = await this.#open(id, options)
        await live.catchUp(thread.threadId)
        return thread
      },
    }
  }

  readonly #request = (method: string, params: Fields = {}): Promise<unknown> =>
    this.live.whenReady(method, () => this.http.request(method, params))

  #openControl(context: ControlContext): Control {
    this.#context = context
    const control = openControl(context, (event) => this.live.receiveNow(event))
    return { ...control, send: (child, text) => this.#dialect.send(child.id, () => control.send(child, text)) }
  }

  /** The stream shows every session of the server. This client must never stop, or answer for, someone else's. */
  #ownerIfNotOurs(frame: unknown): "connection" | "foreign" | undefined {
    const { id, parentId = "" } = this.#dialect.subjectOf(frame)
    if (id === undefined) return "connection"
    const member = this.#members.get(id) ?? this.#members.get(parentId)
    if (member === undefined) return "foreign"
    this.#members.set(id, member)
    this.#dialect.expect?.(frame)
    return undefined
  }

  async #open(resumed: string | undefined, options: OpenCodeThreadOptions): Promise<AgentThread> {
    const { id, place, shown, prompt, interrupt } = await this.#dialect.open(resumed, options)
    const thread = await this.live.thread({
      threadId: id,
      rootId: options.rootId,
      beginTurn: prompt,
      interrupt,
      request: (name, fields) => this.#request(name, { ...place, ...fields }),
      release: async () => {
        for (const [member, { root }] of this.#members) if (root === id) this.#members.delete(member)
      },
    })
    this.#members.set(id, { root: id, place })
    this.live.receiveNow(shown)
    return thread
  }
}
