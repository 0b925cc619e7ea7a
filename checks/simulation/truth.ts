// What really happens in one provider's process. Nothing here knows of frames, or of Rollcall.

export type Ending = "completed" | "failed" | "interrupted"

/** One call of the model. */
export interface Call {
  readonly serial: number
  readonly run: number
  readonly inputTokens: number
  readonly outputTokens: number
}

export interface Run {
  readonly serial: number
  readonly number: number
  /** The serial of the root's run from which this one stems. */
  readonly rootTurn: number
  /** Its parent does not wait for it. */
  readonly isBackground: boolean
  /** Its result, or its error. */
  readonly text: string
  /** The parent's call that began it. Null for a root, and for a run that background work woke. */
  readonly cause: Call | null
  /** The call whose tools have not returned: it waits for an approval, or for children. */
  openCall: Call | null
  isAsking: boolean
  end: Ending | null
  /** It ended with its process, so nothing was sent. */
  isKilled: boolean
  /** It completed and left background work: `now` while that goes on, then how that ended. */
  lingers: "now" | "over" | "stopped" | null
}

export class Agent {
  readonly id: string
  readonly name: string
  readonly parent: Agent | null
  readonly root: Agent
  readonly depth: number
  readonly children: Array<Agent> = []
  readonly runs: Array<Run> = []
  readonly calls: Array<Call> = []

  constructor(id: string, name: string, parent: Agent | null) {
    this.id = id
    this.name = name
    this.parent = parent
    this.root = parent?.root ?? this
    this.depth = parent === null ? 0 : parent.depth + 1
    parent?.children.push(this)
  }

  /** The latest. Only a root can have none. */
  get run(): Run {
    const run = this.runs.at(-1)
    if (run === undefined) throw new Error(`${this.name} has not run yet.`)
    return run
  }

  get isWorking(): boolean {
    return this.runs.at(-1)?.end === null
  }

  get isLingering(): boolean {
    return this.runs.at(-1)?.lingers === "now"
  }

  /** The children that it waits for. */
  get awaited(): Array<Agent> {
    return this.children.filter((child) => child.isWorking && !child.run.isBackground)
  }

  isUnder(top: Agent): boolean {
    return this === top || (this.parent?.isUnder(top) ?? false)
  }
}

/** Told of each thing just after it happened. */
export interface Witness {
  began(agent: Agent): void
  usedTool(agent: Agent, call: Call): void
  retried(agent: Agent, call: Call): void
  asked(agent: Agent, call: Call): void
  answered(agent: Agent, call: Call): void
  /** `call` gave the result, failed, or was cut short. */
  ended(agent: Agent, call: Call): void
  ceasedToLinger?(agent: Agent): void
}

export const idOf = (serial: number): string => `01a2ab86-0000-7000-8000-${String(serial).padStart(12, "0")}`

export class World {
  readonly agents: Array<Agent> = []
  readonly serial: () => number
  readonly #witness: () => Witness

  constructor(serial: () => number, witness: () => Witness) {
    this.serial = serial
    this.#witness = witness
  }

  find(id: unknown): Agent | undefined {
    return this.agents.find((agent) => agent.id === id)
  }

  add(parent: Agent | null): Agent {
    const serial = this.serial()
    const agent = new Agent(idOf(serial), `${parent === null ? "root" : "child"}${serial}`, parent)
    this.agents.push(agent)
    return agent
  }

  /** The app prompts a root. */
  prompt(root: Agent): void {
    this.#begin(root, null, null, true)
  }

  /** A parent starts a child, or gives it more work. Children that it waits for together stem from one call. */
  delegate(parent: Agent, child: Agent, isBackground: boolean): void {
    const call = parent.run.openCall ?? this.#callModel(parent)
    if (!isBackground) parent.run.openCall = call
    this.#begin(child, call, parent.run.rootTurn, isBackground)
  }

  useTool(agent: Agent): void {
    this.#witness().usedTool(agent, this.#callModel(agent))
  }

  retry(agent: Agent): void {
    this.#witness().retried(agent, this.#callModel(agent))
  }

  ask(agent: Agent): void {
    const call = this.#callModel(agent)
    Object.assign(agent.run, { openCall: call, isAsking: true })
    this.#witness().asked(agent, call)
  }

  answer(agent: Agent): void {
    const { openCall } = agent.run
    Object.assign(agent.run, { openCall: null, isAsking: false })
    if (openCall !== null) this.#witness().answered(agent, openCall)
  }

  end(agent: Agent, end: Ending, lingers = false): void {
    const { run, parent } = agent
    const call = run.openCall ?? this.#callModel(agent)
    run.end = end
    for (const child of agent.awaited) this.end(child, "interrupted")
    if (lingers) run.lingers = "now"
    if (parent !== null && !run.isBackground && parent.awaited.length === 0) parent.run.openCall = null
    this.#witness().ended(agent, call)
  }

  /** Its background work is done, which may wake it. */
  ceaseToLinger(agent: Agent, wakes: boolean): void {
    agent.run.lingers = "over"
    this.#witness().ceasedToLinger?.(agent)
    if (wakes) this.#begin(agent, null, agent.run.rootTurn, true)
  }

  stop(agent: Agent): void {
    if (agent.isWorking) return this.end(agent, "interrupted")
    if (!agent.isLingering) return
    agent.run.lingers = "stopped"
    this.#witness().ceasedToLinger?.(agent)
  }

  /** The process dies. Returns those that it cut short. */
  kill(): Array<Agent> {
    const victims = this.agents.filter((agent) => agent.isWorking || agent.isLingering)
    for (const { run } of victims) {
      if (run.end === null) Object.assign(run, { end: "interrupted", isKilled: true })
      else run.lingers = "stopped"
    }
    return victims
  }

  #begin(agent: Agent, cause: Call | null, rootTurn: number | null, isBackground: boolean): void {
    const serial = this.serial()
    const number = agent.runs.length + 1
    agent.runs.push({
      serial,
      number,
      rootTurn: rootTurn ?? serial,
      isBackground,
      text: `Last words of ${agent.name} in run ${number}.`,
      cause,
      openCall: null,
      isAsking: false,
      end: null,
      isKilled: false,
      lingers: null,
    })
    this.#witness().began(agent)
  }

  #callModel(agent: Agent): Call {
    const serial = this.serial()
    const call = { serial, run: agent.run.number, inputTokens: 1000 + 17 * serial, outputTokens: 5 + (serial % 23) }
    agent.calls.push(call)
    return call
  }
}

export function spendOf(calls: Iterable<Call>): { inputTokens: number; outputTokens: number } {
  const spend = { inputTokens: 0, outputTokens: 0 }
  for (const { inputTokens, outputTokens } of calls) {
    spend.inputTokens += inputTokens
    spend.outputTokens += outputTokens
  }
  return spend
}
