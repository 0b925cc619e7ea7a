// One provider's process: its truth, its voice, and its answers to requests.

import type { Context } from "./context.ts"
import type { Frame } from "./frame.ts"
import { Line } from "./line.ts"
import type { Params, Provider, Reply, Voice } from "./providers/provider.ts"
import { type Agent, World } from "./truth.ts"

/** How a provider takes a request to stop. `shrugs` answers that all is well, and does nothing. */
const MANNERS = { obeys: 12, dawdles: 3, shrugs: 1, refuses: 1, "is silent": 1 }

/** The provider's clock is behind the host's. */
const SKEW = -3_600_000

const STOPPED: Reply = { result: {} }

export interface Request {
  readonly id: number
  readonly method: string
  readonly params: Params
}

/** What may come of a request, besides nothing. */
export interface Fates {
  readonly answered: (response: Frame, result: unknown) => void
  readonly refused: () => void
  /** The line was down, or dropped before the answer had come. */
  readonly perished: () => void
}

export abstract class Backend {
  readonly world: World
  readonly voice: Voice
  readonly line: Line
  /** Whether a request has failed or was held up, which may give a diagnostic. */
  hasFailedRequest = false
  protected readonly context: Context
  /** Rises with each drop. What was asked before one is not answered after it. */
  protected epoch = 0
  readonly #onStopAsked: (agent: Agent) => void
  #wireTime = 0

  constructor(context: Context, provider: Provider, onStopAsked: (agent: Agent) => void) {
    this.context = context
    this.#onStopAsked = onStopAsked
    this.line = new Line(context, (frame, asText) => this.deliver(frame, asText))
    this.world = new World(context.serial, () => this.voice)
    this.voice = provider.voice({
      world: this.world,
      // Frames often share a millisecond.
      now: () => (this.#wireTime = Math.max(context.time.now() + SKEW, this.#wireTime + context.random.between(0, 1))),
      send: (frame) => {
        context.knowledge.written(frame)
        this.line.send(frame)
      },
      withhold: (frame) => {
        context.knowledge.written(frame)
        this.line.lose(frame)
      },
    })
  }

  /** A frame has come to the end of the line. */
  protected abstract deliver(frame: Frame, asText: boolean): void

  get roots(): Array<Agent> {
    return this.world.agents.filter(({ parent }) => parent === null)
  }

  drop(): void {
    this.epoch++
    this.line.cut()
  }

  kill(): void {
    for (const agent of this.world.kill()) this.context.knowledge.of(agent).isWhole = false
  }

  serve({ id, method, params }: Request, { answered, refused, perished }: Fates): void {
    const { context, epoch } = this
    const { time, random, log } = context
    log?.(`    -> ${method} ${JSON.stringify(params)}`)
    const target = this.voice.stopTarget(method, params)
    if (target !== undefined) this.#onStopAsked(target)
    const lookedUp = this.voice.lookupTarget?.(method, params)
    if (lookedUp !== undefined) context.knowledge.of(lookedUp).lookedUpAt = time.now()
    if (!this.line.isUp) return perished()
    const manner = target === undefined ? "obeys" : random.weighted(MANNERS)
    if (target !== undefined) {
      context.count(`stop: provider ${manner}`)
      log?.(`  the provider ${manner}`)
    }
    const delay = manner === "dawdles" ? random.between(200, 6000) : random.between(0, 30)
    time.at(time.now() + context.paced(delay), () => {
      if (epoch !== this.epoch) return perished()
      time.hasPromises = true
      if (manner === "is silent") return
      if (manner === "refuses" || (target && this.voice.refusesStop?.(target, params))) return refused()
      if (target !== undefined && manner !== "shrugs") this.world.stop(target)
      const { result, news = [], afterwards } = target === undefined ? this.voice.reply(method, params) : STOPPED
      const response = { value: { id, result }, news }
      this.line.respond(response, () => answered(response, result), perished)
      this.hasFailedRequest ||= this.line.isSlow
      afterwards?.()
    })
  }
}
