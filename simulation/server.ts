// One provider: its truth, its voice, and its connection to the host.

import { type Connection, ConnectionClosed, type ConnectionEnd, type Rollcall } from "@agent-rollcall/core"
import type { Context } from "./context.ts"
import type { Frame } from "./frame.ts"
import { Line } from "./line.ts"
import type { Params, Provider, Reply, Voice } from "./providers/provider.ts"
import { type Agent, World } from "./truth.ts"

/** How a provider takes a request to stop. `shrugs` answers that all is well, and does nothing. */
const MANNERS = { obeys: 12, dawdles: 3, shrugs: 1, refuses: 1, "is silent": 1 }

/** The provider's clock is behind the host's. */
const SKEW = -3_600_000

export class Server {
  readonly world: World
  readonly voice: Voice
  readonly line: Line
  connection: Connection | null = null
  /** Whether a request has failed or was held up, which may give a diagnostic. */
  hasFailedRequest = false
  readonly #context: Context
  readonly #provider: Provider
  readonly #onStopAsked: (agent: Agent) => void
  #wireTime = 0
  /** Rises with each drop. What was asked before one is not answered after it. */
  #epoch = 0

  constructor(context: Context, provider: Provider, roots: number, onStopAsked: (agent: Agent) => void) {
    this.#context = context
    this.#provider = provider
    this.#onStopAsked = onStopAsked
    this.line = new Line(context, (frame, asText) => this.#deliver(frame, asText))
    this.world = new World(context.serial, () => this.voice)
    this.voice = provider.voice({
      world: this.world,
      // Frames often share a millisecond.
      now: () => (this.#wireTime = Math.max(context.time.now() + SKEW, this.#wireTime + context.random.between(0, 1))),
      send: (frame) => this.line.send(frame),
      withhold: (frame) => this.line.lose(frame),
    })
    for (let left = Math.min(roots, provider.rootsPerConnection); left > 0; left--) this.world.add(null)
  }

  get #roots(): Array<Agent> {
    return this.world.agents.filter(({ parent }) => parent === null)
  }

  attach(rollcall: Rollcall): void {
    const connection: Connection = rollcall.attach(this.#provider.adapter, {
      request: (method, params) => (this.connection === connection ? this.#request(method, params) : this.#closed()),
    })
    this.connection = connection
    this.line.isUp = true
    for (const root of this.#roots) {
      for (const frame of this.voice.greet(root)) this.#deliver(frame, true)
    }
  }

  drop(): void {
    this.#epoch++
    this.line.cut()
  }

  end(cause: ConnectionEnd): void {
    this.drop()
    this.connection?.end(cause)
    this.connection = null
    this.#context.time.hasPromises = true
  }

  kill(): void {
    for (const agent of this.world.kill()) this.#context.knowledge.of(agent).isWhole = false
  }

  catchUp(): void {
    const { knowledge, time } = this.#context
    const read = this.#provider.history && knowledge.beginReading(this.world.agents, this.#provider.history)
    const epoch = this.#epoch
    time.hasPromises = true
    const only = this.#roots.map(({ id }) => id)
    this.connection?.catchUp({ only }).then(
      () => {
        if (epoch !== this.#epoch) return
        this.#context.log?.("  caught up")
        this.#context.count("upsets: caught up")
        read?.()
      },
      (error) => epoch === this.#epoch && this.#context.fail("catchUp succeeds on a sound connection", String(error)),
    )
  }

  #deliver(frame: Frame, asText: boolean): void {
    const { value, isOutbound } = frame
    this.#context.log?.(`    ${isOutbound ? "->" : "<-"} ${JSON.stringify(value)}`)
    this.#context.count(asText ? "frames: delivered as text" : "frames: delivered parsed")
    this.#context.knowledge.learn(frame)
    this.connection?.[isOutbound ? "sent" : "push"](asText ? JSON.stringify(value) : value)
  }

  #closed(): Promise<never> {
    this.hasFailedRequest = true
    this.#context.time.hasPromises = true
    return Promise.reject(new ConnectionClosed("The line is down."))
  }

  #request(method: string, params: Params): Promise<unknown> {
    const { time, random, log } = this.#context
    const id = this.#context.serial()
    const epoch = this.#epoch
    log?.(`    -> ${method} ${JSON.stringify(params)}`)
    const target = this.voice.stopTarget(method, params)
    if (target !== undefined) this.#onStopAsked(target)
    if (!this.line.isUp) return this.#closed()
    const manner = target === undefined ? "obeys" : random.weighted(MANNERS)
    if (target !== undefined) {
      this.#context.count(`stop: provider ${manner}`)
      log?.(`  the provider ${manner}`)
    }
    return new Promise((resolve, reject) => {
      const perish = (): void => resolve(this.#closed())
      const answer = (): void => {
        if (epoch !== this.#epoch) return perish()
        time.hasPromises = true
        if (manner === "is silent") return
        if (manner === "refuses") return reject(new Error("Refused."))
        if (target !== undefined && manner !== "shrugs") this.world.stop(target)
        const reply = target === undefined ? this.voice.reply(method, params) : { result: {} }
        this.#respond({ id, method, params }, reply, resolve, perish)
      }
      time.at(time.now() + (manner === "dawdles" ? random.between(200, 6000) : random.between(0, 30)), answer)
    })
  }

  #respond(
    request: { readonly id: number; readonly method: string; readonly params: Params },
    reply: Reply,
    resolve: (result: unknown) => void,
    perish: () => void,
  ) {
    const { result, news = [], afterwards } = reply
    const frame = { value: { id: request.id, result }, news }
    const arrive = (): void => {
      this.#context.time.hasPromises = true
      if (this.#provider.pushesResponses) {
        this.connection?.sent(request)
        this.#deliver(frame, false)
      } else {
        this.#context.log?.(`    <- ${JSON.stringify(result)}`)
        this.#context.knowledge.learn(frame)
      }
      resolve(result)
    }
    this.line.respond(frame, arrive, perish)
    this.hasFailedRequest ||= this.line.isSlow
    afterwards?.()
  }
}
