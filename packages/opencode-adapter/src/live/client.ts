// What is OpenCode's own in a live client: its sessions, their prompts, and which events are theirs.

import type { AgentThread, ClientOptions, ConnectedClient, ReconnectOptions, ThreadOptions } from "@agent-rollcall/node"
import { type Fields, type FrameTag, RequestRejected, type Rollcall } from "@agent-rollcall/core"
import { type Control, type ControlContext, fieldsOf, textOf } from "@agent-rollcall/core/adapter"
import { Calls, type Channel, createLiveClient, type LiveClient } from "@agent-rollcall/node/adapter"
import { opencode } from "../adapter.ts"
import { openControl, sessionPath } from "../control.ts"
import { type Event, eventOf, sessionOf, sessionShown } from "../events.ts"
import { latestRun } from "../memory.ts"
import { Approvals } from "./approvals.ts"
import { addressOf, Http, openStream } from "./http.ts"

/** The options of `connectOpenCode`. OpenCode sends a heartbeat every 10 s, so keep `silenceMs` above that. */
export interface OpenCodeHttpOptions extends ClientOptions, ReconnectOptions {
  /** The `http://` or `https://` address of `opencode serve`. */
  readonly url: string
  /** The server's `OPENCODE_SERVER_PASSWORD`. */
  readonly password?: string | undefined
  /** The default is `opencode`. */
  readonly username?: string | undefined
}

/** The options of an OpenCode session. */
export interface OpenCodeThreadOptions extends ThreadOptions {
  /** As `provider/model`. */
  readonly model?: string | undefined
  /** Which of OpenCode's agents takes the prompts, such as `plan`. */
  readonly agent?: string | undefined
  /** The body of `POST /session`, such as `title` and `permission`. */
  readonly params?: Fields | undefined
}

/** A live `opencode serve`. The method of a `request` is a route, such as `GET /agent`. */
export interface OpenCodeClient extends ConnectedClient<OpenCodeThreadOptions> {}

/** Joins a running `opencode serve`, and joins it again after a drop. Rejects with a `ProviderError`. */
export async function connectOpenCode(rollcall: Rollcall, options: OpenCodeHttpOptions): Promise<OpenCodeClient> {
  let stream: Channel | undefined
  const session = new Session(rollcall, options, (cause) => stream?.drop(cause))
  const { live, http } = session
  await live.join(async ({ silenceMs }) => (stream = await openStream(rollcall, http, live, silenceMs)))
  return session.client()
}

function modelOf(model: string | undefined): Fields | undefined {
  if (model === undefined) return undefined
  const [, providerID, modelID] = /^([^/]+)\/(.+)$/.exec(model) ?? []
  if (providerID !== undefined) return { providerID, modelID }
  throw new RequestRejected("opencode", "the model", `${JSON.stringify(model)} must look like "provider/model".`)
}

const showsLoop = ({ type, properties }: Event): boolean =>
  type === "session.error" || (type === "message.updated" && fieldsOf(properties.info).role === "assistant")

class Session {
  readonly live: LiveClient
  readonly http: Http
  readonly #approvals: Approvals
  /** This client's sessions: its roots and their descendants. */
  readonly #members = new Map<string, { readonly root: string; readonly directory: string | undefined }>()
  /** Sessions whose prompt is sent but not yet at work, each with the aborts that wait for that. */
  readonly #starting = new Map<string, Array<number>>()
  readonly #aborts: Calls

  constructor(rollcall: Rollcall, options: OpenCodeHttpOptions, reconnect: (cause: string) => void) {
    const { username = "opencode", password, requestTimeoutMs: timeoutMs } = options
    const address = addressOf(options.url)
    const credentials = password ? Buffer.from(`${username}:${password}`).toString("base64") : undefined
    this.live = createLiveClient(rollcall, options, {
      adapter: { ...opencode, control: (context) => this.#openControl(context) },
      secrets: { SERVER_PASSWORD: password, SERVER_CREDENTIALS: credentials },
      isOneWay: true,
      withdrawsRequests: true,
      request: (method, params) => this.#control(method, params),
      beforePush: (frame) => this.#ownerIfNotOurs(eventOf(frame)),
      afterPush: (frame, tag) => this.#hear(eventOf(frame), tag),
      onWithdrawn: () => this.#approvals.forgetAll(),
      onEnd: (reason) => {
        this.http.close(reason)
        this.#aborts.close(reason)
      },
    })
    this.http = new Http(rollcall.clock, { address, credentials, timeoutMs, mask: this.live.mask })
    this.#aborts = new Calls("opencode", this.live.intake.clock, timeoutMs)
    this.#approvals = new Approvals({
      live: this.live,
      send: (method, params, id) =>
        this.http.request(method, { ...params, directory: this.#members.get(id)?.directory }),
      reconnect,
    })
  }

  client(): OpenCodeClient {
    const { closed, close, catchUp } = this.live
    return {
      closed,
      close,
      request: (method, params = {}) => this.#request(method, params),
      start: (options = {}) => this.#open("POST /session", options.params, options),
      resume: async (id, options = {}) => {
        const thread = await this.#open(`GET ${sessionPath(id)}`, {}, options)
        await catchUp(thread.threadId)
        return thread
      },
    }
  }

  #openControl(context: ControlContext): Control {
    const control = openControl(context, (event) => this.live.receiveNow(event))
    return {
      ...control,
      send: (child, text) =>
        this.live.whenReady(`POST ${sessionPath(child.id)}/prompt_async`, () => {
          const isAtRest = latestRun(context.shared, child.id)?.isIdle === true
          return this.#starts(child.id, isAtRest, () => control.send(child, text))
        }),
    }
  }

  /** The stream shows every session of the server. This client must never stop, or answer for, someone else's. */
  #ownerIfNotOurs(event: Event | undefined): "connection" | "foreign" | undefined {
    const id = event && sessionOf(event)
    if (event === undefined || id === undefined) return "connection"
    const parentId = event.type.startsWith("session.") ? textOf(fieldsOf(event.properties.info).parentID) : undefined
    const member = this.#members.get(id) ?? this.#members.get(parentId ?? "")
    if (member === undefined) return "foreign"
    this.#members.set(id, member)
    return undefined
  }

  #hear(event: Event | undefined, tag: FrameTag): void {
    if (event === undefined) return
    if (showsLoop(event)) this.#noteStarted(sessionOf(event) ?? "")
    this.#approvals.take(event, tag)
  }

  #noteStarted(id: string): void {
    for (const abort of this.#starting.get(id) ?? []) this.#aborts.take(abort)?.resolve(undefined)
    this.#starting.delete(id)
  }

  /** Stop and catching up do not wait for the stream. */
  async #control(method: string, params: Fields): Promise<unknown> {
    // OpenCode takes a prompt before its loop runs, and an abort in between is lost.
    const [, aborts] = [...this.#starting].find(([id]) => method === `POST ${sessionPath(id)}/abort`) ?? []
    if (aborts !== undefined && this.live.isReady) await this.#aborts.start(method, (id) => aborts.push(id))
    return this.http.request(method, params)
  }

  #request(method: string, params: Fields): Promise<unknown> {
    return this.live.whenReady(method, () => this.http.request(method, params))
  }

  async #open(method: string, params: Fields | undefined, options: OpenCodeThreadOptions): Promise<AgentThread> {
    const settings = { model: modelOf(options.model), agent: options.agent }
    const info = fieldsOf(await this.#request(method, { ...params, directory: options.cwd }))
    const [id, directory] = [textOf(info.id), textOf(info.directory)]
    if (id === undefined || info.parentID) {
      throw new RequestRejected("opencode", method, "its answer shows no root. A child is reached through its root.")
    }
    const thread = await this.live.thread({
      threadId: id,
      rootId: options.rootId,
      beginTurn: (text, setQueued) =>
        this.#prompt(id, { ...settings, directory, parts: [{ type: "text", text }] }, setQueued),
      interrupt: () => this.#control(`POST ${sessionPath(id)}/abort`, { directory }),
      request: (name, fields) => this.#request(name, { directory, ...fields }),
      release: async () => {
        for (const [member, { root }] of this.#members) if (root === id) this.#members.delete(member)
      },
    })
    this.#members.set(id, { root: id, directory })
    this.live.receiveNow(sessionShown(info))
    return thread
  }

  async #prompt(id: string, params: Fields, setQueued: (isQueued: boolean) => void): Promise<void> {
    const method = `POST ${sessionPath(id)}/prompt_async`
    if (!this.live.isReady) {
      // The end of an earlier turn, found while catching up, is not this one's.
      setQueued(true)
      await this.live.whenReady(method, async () => setQueued(false))
    }
    // A turn that has a key is already at work, and the prompt joins it.
    await this.#starts(id, !this.live.connection.turn(id)?.id, () => this.http.request(method, params))
  }

  async #starts(id: string, isAtRest: boolean, prompt: () => Promise<unknown>): Promise<void> {
    if (isAtRest && !this.#starting.has(id)) this.#starting.set(id, [])
    try {
      await prompt()
    } catch (error) {
      this.#noteStarted(id)
      throw error
    }
  }
}
