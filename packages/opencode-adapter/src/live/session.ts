// A client's roots, and their fate when the stream drops, comes back or ends.

import type { AgentThread } from "@agent-rollcall/node"
import { type Connection, ConnectionClosed, RequestRejected, type Rollcall } from "@agent-rollcall/core"
import { type Adapter, type Fields, fieldsOf, textOf } from "@agent-rollcall/core/adapter"
import { Answers, Calls, createThread, Intake, type Link } from "@agent-rollcall/node/adapter"
import { opencode } from "../adapter.ts"
import { openControl, sessionPath } from "../control.ts"
import { type Event, sessionOf, sessionShown } from "../events.ts"
import { Approvals } from "./approvals.ts"
import type { Http } from "./http.ts"
import { Inbox } from "./inbox.ts"
import type { OpenCodeClient, OpenCodeHttpOptions, OpenCodeThreadOptions } from "./options.ts"

function modelOf(model: string | undefined): Fields | undefined {
  if (model === undefined) return undefined
  const [, providerID, modelID] = /^([^/]+)\/(.+)$/.exec(model) ?? []
  if (providerID !== undefined) return { providerID, modelID }
  throw new RequestRejected("opencode", "the model", `${JSON.stringify(model)} must look like "provider/model".`)
}

const showsLoop = ({ type, properties }: Event): boolean =>
  type === "session.error" || (type === "message.updated" && fieldsOf(properties.info).role === "assistant")

export class Session {
  readonly inbox: Inbox
  readonly intake: Intake
  readonly closed: Promise<ConnectionClosed>
  readonly #rollcall: Rollcall
  readonly #http: Http
  readonly #connection: Connection
  readonly #approvals: Approvals
  /** Waits with a deadline. */
  readonly #waits: Calls
  /** The `rootId` of each root that this client opened. */
  readonly #roots = new Map<string, string>()
  /** Roots whose prompt is sent but not yet at work, each with the aborts that wait for that. */
  readonly #starting = new Map<string, Array<number>>()
  /** The requests that wait for the stream to come back. Null while it is there. */
  #heldBack: Array<number> | null = null
  #onClosed = (_reason: ConnectionClosed): void => {}
  #closedBy: ConnectionClosed | null = null

  constructor(rollcall: Rollcall, http: Http, options: OpenCodeHttpOptions, reconnect: (cause: string) => void) {
    this.#rollcall = rollcall
    this.#http = http
    this.closed = new Promise((resolve) => (this.#onClosed = resolve))
    const adapter: Adapter = {
      ...opencode,
      control: (context) => openControl(context, (event) => void (this.hasEnded || this.inbox.take(event))),
    }
    const connection = rollcall.attach(adapter, {
      ...options,
      // So that diagnostics and recordings mask it too.
      env: { ...options.env, SERVER_PASSWORD: options.password },
      request: (method, params) => this.#control(method, params),
    })
    this.#connection = connection
    this.intake = new Intake(rollcall.clock, connection)
    this.#waits = new Calls("opencode", this.intake.clock, http.timeoutMs)
    this.#approvals = new Approvals({
      answers: new Answers(rollcall, connection, options.onRequest),
      connection,
      send: (method, params, id) => http.request(method, { ...params, directory: this.inbox.directoryOf(id) }),
      reconnect,
    })
    this.inbox = new Inbox(connection, options, (event, tag) => {
      if (showsLoop(event)) this.#noteStarted(sessionOf(event) ?? "")
      this.#approvals.take(event, tag)
    })
  }

  get hasEnded(): boolean {
    return this.#closedBy !== null
  }

  suspend(): void {
    this.#heldBack ??= []
    this.#approvals.withdrawAll()
  }

  async recover(subscribe: () => Promise<Link>): Promise<Link> {
    const link = await this.#readingBack(async () => {
      const joined = await subscribe()
      await this.#connection.catchUp({ only: [...this.#roots.keys()] })
      return joined
    })
    this.#letThrough(this.#heldBack)
    this.#heldBack = null
    return link
  }

  end(reason: ConnectionClosed): void {
    if (this.#closedBy !== null) return
    this.#closedBy = reason
    this.intake.flush()
    this.#http.close(reason)
    this.#waits.close(reason)
    this.#approvals.withdrawAll()
    this.#connection.end("connection_lost", { detail: reason.message })
    this.#onClosed(reason)
  }

  client(): OpenCodeClient {
    let closing: Promise<void> | undefined
    const close = async (): Promise<void> => {
      const isBusy = (id: string): boolean => !this.hasEnded && !this.#rollcall.isSettled(id)
      await Promise.allSettled([...this.#roots.values()].map(async (id) => isBusy(id) && this.#rollcall.stop(id)))
      this.end(new ConnectionClosed("The client was closed."))
    }
    return {
      closed: this.closed,
      request: (method, params = {}) => this.#request(method, params),
      start: (options = {}) => this.#open("POST /session", options.params, options),
      resume: async (id, options = {}) => {
        const thread = await this.#open(`GET ${sessionPath(id)}`, {}, options)
        await this.#readingBack(() => this.#connection.catchUp({ only: [thread.threadId] }))
        return thread
      },
      close: () => (closing ??= close()),
    }
  }

  /** The stream's events wait while the past is read, so that they come after it. */
  async #readingBack<A>(read: () => Promise<A>): Promise<A> {
    const result = await this.intake.holding(read)
    await this.intake.drained()
    return result
  }

  #letThrough(waiting: ReadonlyArray<number> | null | undefined): void {
    for (const id of waiting ?? []) this.#waits.take(id)?.resolve(undefined)
  }

  #noteStarted(id: string): void {
    this.#letThrough(this.#starting.get(id))
    this.#starting.delete(id)
  }

  /** Stop and catching up do not wait for the stream. */
  async #control(method: string, params: Fields): Promise<unknown> {
    // OpenCode takes a prompt before its loop runs, and an abort in between is lost.
    const [, aborts] = [...this.#starting].find(([id]) => method === `POST ${sessionPath(id)}/abort`) ?? []
    if (aborts !== undefined && this.#heldBack === null) await this.#waits.start(method, (id) => aborts.push(id))
    return this.#http.request(method, params)
  }

  async #whenJoined(method: string): Promise<void> {
    const heldBack = this.#heldBack
    if (heldBack !== null) await this.#waits.start(method, (id) => heldBack.push(id))
  }

  async #request(method: string, params: Fields): Promise<unknown> {
    await this.#whenJoined(method)
    return this.#http.request(method, params)
  }

  async #open(method: string, params: Fields | undefined, options: OpenCodeThreadOptions): Promise<AgentThread> {
    const settings = { model: modelOf(options.model), agent: options.agent }
    const info = fieldsOf(await this.#request(method, { ...params, directory: options.cwd }))
    const [id, directory] = [textOf(info.id), textOf(info.directory)]
    if (id === undefined || info.parentID) {
      throw new RequestRejected("opencode", method, "its answer shows no root. A child is reached through its root.")
    }
    const thread = await createThread(this.#rollcall, this.#connection, {
      threadId: id,
      rootId: options.rootId,
      beginTurn: (text, setQueued) =>
        this.#prompt(id, { ...settings, directory, parts: [{ type: "text", text }] }, setQueued),
      interrupt: () => this.#control(`POST ${sessionPath(id)}/abort`, { directory }),
      request: (name, fields) => this.#request(name, { directory, ...fields }),
      release: async () => {
        this.#roots.delete(id)
        this.inbox.release(id)
      },
      assertOpen: () => {
        if (this.#closedBy !== null) throw this.#closedBy
      },
      closed: this.closed,
    })
    this.#roots.set(id, thread.id)
    this.inbox.adopt(id, directory)
    this.inbox.take(sessionShown(info))
    return thread
  }

  async #prompt(id: string, params: Fields, setQueued: (isQueued: boolean) => void): Promise<void> {
    const method = `POST ${sessionPath(id)}/prompt_async`
    if (this.#heldBack !== null) {
      // The end of an earlier turn, found while catching up, is not this one's.
      setQueued(true)
      await this.#whenJoined(method)
      setQueued(false)
    }
    // A turn that has a key is already at work, and the prompt joins it.
    if (!this.#connection.turn(id)?.id && !this.#starting.has(id)) this.#starting.set(id, [])
    try {
      await this.#http.request(method, params)
    } catch (error) {
      this.#noteStarted(id)
      throw error
    }
  }
}
