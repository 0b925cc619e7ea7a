// A Codex app-server, and the socket between it and the real session of a host's live client.

import { ConnectionClosed, type ConnectionEnd, type FrameTag } from "@agent-rollcall/core"
import { fieldsOf } from "@agent-rollcall/core/adapter"
import type { CodexClient } from "@agent-rollcall/codex-adapter"
import { Session } from "../../../packages/codex-adapter/src/live/session.ts"
import type { SteppedClient } from "../../../packages/node/src/live/live-client.ts"
import { Backend } from "../backend.ts"
import { Knowledge } from "../checks/knowledge.ts"
import type { Context } from "../context.ts"
import type { Frame } from "../frame.ts"
import type { Agent } from "../truth.ts"
import type { App } from "./app.ts"

export class AppServer extends Backend {
  /** The latest, also after its end, until its host has let go of these roots. */
  client: Client | null = null

  protected deliver(frame: Frame): void {
    this.client?.onArrived(frame)
  }
}

/** Told of each frame once the session has taken it. */
export type OnRead = (client: Client, frame: Frame, tag: FrameTag | undefined) => void

export class Client {
  readonly app: App
  readonly server: AppServer
  readonly codex: CodexClient
  /** What the frames tell that have reached the host's machine, and those that the session has read. */
  readonly arrived: Knowledge
  readonly read: Knowledge
  /** The roots that the session has declared, and those of them whose opening has returned to the app. */
  readonly declared = new Set<Agent>()
  readonly opened = new Set<Agent>()
  /** Those that it started, which no store can have had. */
  readonly started = new Set<Agent>()
  isUp = false
  /** Whether its handshake is done, so that requests go out at once. */
  isReady = false
  isPaused = false
  drops = 0
  hasEnded = false
  readonly #context: Context
  readonly #session: Session
  readonly #live: SteppedClient
  readonly #onRead: OnRead
  #unread: Array<{ readonly frame: Frame; readonly answers: string | undefined }> = []
  #isReading = false
  #tag: FrameTag | undefined

  /** It must be made inside its host's process. `isShared`: as `connectCodex` makes it, and not as `spawnCodex`. */
  constructor(context: Context, app: App, server: AppServer, isShared: boolean, onRead: OnRead) {
    this.#context = context
    this.#onRead = onRead
    this.app = app
    this.server = server
    this.arrived = new Knowledge(context.time.now)
    this.read = new Knowledge(context.time.now)
    // The steps answer approvals, as another client would.
    const onRequest = () => new Promise<never>(() => {})
    const onFrame = (_: unknown, tag: FrameTag): void => void (this.#tag = tag)
    this.#session = new Session(app.rollcall, { onRequest, onFrame }, { isShared })
    this.#live = this.#session.live as SteppedClient
    this.#live.use({ write: (line) => this.#write(line), hangUp: async () => this.end("connection_lost") })
    this.codex = this.#session.client(null)
    server.client = this
  }

  async join(): Promise<void> {
    this.isUp = this.server.line.isUp = true
    await this.#session.shakeHands()
    this.isReady = this.isUp
  }

  /** The socket is gone, and what was unread with it. The host does not know yet. */
  cut(): void {
    if (!this.isUp) return
    this.isUp = this.isReady = false
    this.drops++
    this.#unread = []
    this.server.drop()
    this.server.voice.reconnected?.(false)
  }

  async rejoin(afterMs: number): Promise<void> {
    await this.#live.intake.drained()
    this.#live.suspend(new ConnectionClosed("The socket dropped."))
    await new Promise<void>((resolve) => this.app.process.after(afterMs, resolve))
    if (this.hasEnded || this.server.client !== this) return
    this.isUp = this.server.line.isUp = true
    await this.unlessCut(this.#live.recover(async () => {}).then(() => (this.isReady = this.isUp)))
  }

  end(cause: ConnectionEnd): void {
    this.cut()
    this.hasEnded = true
    this.#live.end(cause, new ConnectionClosed("The socket is closed."))
  }

  /** A request may fail only with its socket. */
  async unlessCut(work: Promise<unknown>): Promise<void> {
    await work.catch((error) => {
      if (!(error instanceof ConnectionClosed)) throw error
    })
  }

  /** `answers` is the method of the request, for a response. */
  onArrived(frame: Frame, answers?: string): void {
    this.arrived.learn(frame)
    this.#unread.push({ frame, answers })
    if (this.#isReading) return
    this.#isReading = true
    this.app.process.run(() => this.#readOn())
  }

  #write(line: string): void {
    const { id, method, params = {} } = JSON.parse(line)
    if (!this.isUp || id === undefined || method === undefined) return
    const answered = (frame: Frame): void => this.onArrived(frame, method)
    const refused = () => this.onArrived({ value: { id, error: { code: -32600, message: "Refused." } }, news: [] })
    this.server.serve({ id, method, params }, { answered, refused, perished() {} })
  }

  /** As a real socket does, it hands over no more while a frame waits in the session's intake. */
  async #readOn(): Promise<void> {
    const { intake } = this.#live
    for (let next; (next = this.#unread.shift());) {
      const { frame, answers } = next
      intake.add(() => this.#take(frame, answers))
      const drained = intake.drained()
      if (drained === undefined) continue
      this.#context.count("clients: paused")
      this.app.log("pauses its client")
      this.isPaused = true
      await drained
      this.isPaused = false
    }
    this.#isReading = false
  }

  #take(frame: Frame, answers: string | undefined): void {
    const line = JSON.stringify(frame.value)
    this.#context.log?.(`    ${this.app.name} <- ${line}`)
    this.read.learn(frame)
    const thread = this.server.world.find(fieldsOf(fieldsOf(fieldsOf(frame.value).result).thread).id)
    if (thread?.parent === null && answers === "thread/start") this.started.add(thread)
    if (thread?.parent === null && (answers === "thread/start" || answers === "thread/resume"))
      this.declared.add(thread)
    this.#tag = undefined
    this.#live.receiveNow(line)
    this.#onRead(this, frame, this.#tag)
  }
}

/** Whether these frames show the agent's registration, and those of its ancestors. */
export const isRegisteredIn = (knowledge: Knowledge, agent: Agent): boolean =>
  agent.parent === null || (knowledge.of(agent).parent === "surely" && isRegisteredIn(knowledge, agent.parent))

/** Whether it is at work, in a run that these frames show. */
export const isAtWorkIn = (knowledge: Knowledge, agent: Agent): boolean =>
  agent.isWorking && knowledge.of(agent).begun === agent.runs.length && knowledge.of(agent).named.has(agent.runs.length)
