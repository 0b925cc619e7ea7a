// The way from one provider to the host, and all that goes wrong on it.

import type { Context } from "./context.ts"
import type { Frame } from "./frame.ts"
import type { Fault } from "./schedule.ts"
import type { Agent } from "./truth.ts"

const CHANCES = { lag: 0.12, late: 0.12, twice: 0.15, again: 0.15, lost: 0.12 } satisfies Record<Fault, number>

interface Parcel {
  readonly frame: Frame
  readonly arrive: () => void
  readonly perish?: (() => void) | undefined
}

export class Line {
  isUp = true
  readonly #context: Context
  readonly #deliver: (frame: Frame, asText: boolean) => void
  readonly #underWay = new Set<Parcel>()
  /** When the latest frame about each agent is due. Its next cannot come sooner. */
  readonly #lanes = new Map<Agent, number>()
  #latestResponse = 0

  constructor(context: Context, deliver: (frame: Frame, asText: boolean) => void) {
    this.#context = context
    this.#deliver = deliver
  }

  send(frame: Frame): void {
    const { time, knowledge, random } = this.#context
    if (!this.isUp || (!frame.isOutbound && this.#befalls("lost"))) return this.lose(frame)
    const lanes = frame.news.flatMap(({ agent, run }) => (run === null ? [] : [agent]))
    const ahead = Math.max(time.now(), this.#latestResponse, ...lanes.map((agent) => this.#lanes.get(agent) ?? 0))
    let due = ahead + (this.#befalls("lag") ? this.#delay() : 0)
    for (const agent of lanes) this.#lanes.set(agent, due)
    if (frame.isMovable && this.#befalls("late")) {
      due += this.#delay()
      knowledge.miss(frame)
    }
    const asText = random.chance(0.5)
    const parcel = () => ({ frame, arrive: () => this.#deliver(frame, asText) })
    this.#post(due, parcel())
    if (!frame.isOutbound && this.#befalls("twice")) this.#post(due, parcel())
    if (frame.isMovable && this.#befalls("again")) this.#post(due + this.#delay(), parcel())
  }

  /** A response keeps its place among all frames, as on a socket. */
  respond(frame: Frame, arrive: () => void, perish: () => void): void {
    this.#latestResponse = Math.max(this.#context.time.now(), this.#latestResponse, ...this.#lanes.values())
    this.#post(this.#latestResponse, { frame, arrive, perish })
  }

  /** Whether a response is held up behind frames that lag. */
  get isSlow(): boolean {
    return this.#latestResponse > this.#context.time.now()
  }

  lose(frame: Frame): void {
    this.#context.log?.(`    (lost) ${JSON.stringify(frame.value)}`)
    this.#context.knowledge.miss(frame)
  }

  /** What was under way is lost. */
  cut(): void {
    this.isUp = false
    for (const { frame, perish } of this.#underWay) {
      this.lose(frame)
      perish?.()
    }
    this.#underWay.clear()
    this.#lanes.clear()
    this.#latestResponse = 0
  }

  #post(due: number, parcel: Parcel): void {
    this.#underWay.add(parcel)
    this.#context.time.at(due, () => this.#underWay.delete(parcel) && parcel.arrive())
  }

  #befalls(fault: Fault): boolean {
    // The dice are thrown either way, so that a step with one fault fewer is otherwise much the same.
    const befalls = this.#context.random.chance(CHANCES[fault]) && this.#context.faults.includes(fault)
    if (befalls) this.#context.count(`frames: ${fault}`)
    return befalls
  }

  /** Most are short. Some outlast the grace, or Stop's patience. */
  #delay(): number {
    const { random } = this.#context
    return this.#context.paced(random.chance(0.7) ? random.between(1, 150) : random.between(150, 5000))
  }
}
