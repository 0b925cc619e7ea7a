// What Stop promises: whom it asks, when it resolves, and that its answer is honest.

import { isOpen, type Rollcall, type StopResult, type Subagent } from "@agent-rollcall/core"
import type { Context } from "../context.ts"
import type { Agent } from "../truth.ts"
import { PROMISED } from "./promised.ts"

interface Stopping {
  readonly target: Agent
  /** For a Stop of one turn: the serial of the root's run. */
  readonly turn: number | undefined
  readonly since: number
  /** What was known of each whenever it was asked. */
  readonly asked: Map<Agent, ReadonlyArray<string>>
}

export class StopCheck {
  readonly #context: Context
  readonly #rollcall: Rollcall
  readonly #stops = new Set<Stopping>()

  constructor(context: Context, rollcall: Rollcall) {
    this.#context = context
    this.#rollcall = rollcall
  }

  get isStopping(): boolean {
    return this.#stops.size > 0
  }

  /** Stops of one tree do not overlap here, so that each request has one Stop to answer for it. */
  isStoppingTreeOf(agent: Agent): boolean {
    return [...this.#stops].some(({ target }) => target.root === agent.root)
  }

  begin(target: Agent, agents: ReadonlyArray<Agent>, turn?: { readonly serial: number; readonly id: string }): void {
    const context = this.#context
    const stopping = { target, turn: turn?.serial, since: context.time.now(), asked: new Map() }
    this.#stops.add(stopping)
    context.time.hasPromises = true
    // Pressed twice, it is one Stop.
    for (let presses = context.random.chance(0.2) ? 2 : 1; presses > 0; presses--) {
      this.#rollcall.stop(target.id, { turnId: turn?.id }).then(
        (result) => this.#stops.delete(stopping) && this.#onResult(stopping, agents, result),
        (error) => context.fail("Stop is not refused", String(error)),
      )
    }
    for (const agent of turn === undefined ? agents : []) {
      const record = this.#rollcall.get(agent.id)
      // An ACP child is asked only once it allows that.
      const isDue = record === undefined ? agent === target : isOpen(record.status) && record.provider !== "acp"
      if (isDue && agent.isUnder(target) && !stopping.asked.has(agent))
        context.fail("Stop asks all at once", agent.name)
    }
  }

  onAsked(agent: Agent): void {
    const context = this.#context
    const stopping = this.#covering(agent)
    if (stopping === undefined) return context.fail("Stop spares those outside its tree", agent.name)
    context.knowledge.of(agent).wasAskedToStop = true
    if (agent.parent === null) return void stopping.asked.set(agent, [])
    const { isWhole, named, begun, glimpsed, readings } = context.knowledge.of(agent)
    const record = this.#rollcall.get(agent.id)
    // A run that was asked before it showed its key may not have begun by then, and is asked again.
    const phase = record?.waitingOn === "background" ? "lingering" : record?.status.replace("waiting", "running")
    const mark = `${record?.run} ${phase} ${named.size} ${glimpsed.size}`
    const marks = [...(stopping.asked.get(agent) ?? []), mark]
    // A key that a reading shows takes effect only when the reading is done.
    const allowed = readings > 0 && !named.has(agent.runs.length) ? 2 : 1
    if (marks.filter((other) => other === mark).length > allowed) context.fail("Stop asks each run once", agent.name)
    stopping.asked.set(agent, marks)
    if (stopping.turn === undefined || !isWhole || !named.has(begun) || !this.#namesRootTurns) return
    context.count("stop: asked within one turn")
    if (agent.runs[begun - 1]?.rootTurn !== stopping.turn) context.fail("Stop spares other turns", agent.name)
  }

  /** Only Codex says from which turn a run stems. Elsewhere that is told by the order of frames. */
  get #namesRootTurns(): boolean {
    return this.#rollcall.list()[0]?.provider === "codex"
  }

  onEnded(agent: Agent, { cause, run }: Subagent): void {
    const context = this.#context
    const stopping = this.#covering(agent)
    const waited = context.time.now() - (stopping?.since ?? Infinity)
    if (waited >= PROMISED.stopOneMs) context.knowledge.of(agent).hurriedRun = run
    if (cause !== "stop_unconfirmed") return
    if (waited < PROMISED.stopOneMs) context.fail("Stop waits for its deadline", agent.name)
    // A Stop of one turn first asks whose a run is, and interrupts none that may be another turn's.
    const wasLookedUp = stopping?.turn !== undefined && context.knowledge.of(agent).lookedUpAt >= stopping.since
    if (waited < PROMISED.stopAllMs && !stopping?.asked.has(agent) && !wasLookedUp)
      context.fail("Stop gives up only on those asked", agent.name)
    context.knowledge.cutOff(agent, "stop_unconfirmed")
  }

  checkDeadlines(): void {
    for (const { since, target } of this.#stops) {
      if (this.#context.time.now() >= since + PROMISED.stopAllMs) {
        this.#context.fail("Stop resolves by its deadline", target.name)
      }
    }
  }

  #covering(agent: Agent): Stopping | undefined {
    return [...this.#stops].find(({ target }) => agent.isUnder(target))
  }

  #onResult({ target, turn, asked }: Stopping, agents: ReadonlyArray<Agent>, result: StopResult): void {
    const context = this.#context
    context.log?.(`  Stop resolves: ${JSON.stringify(result)}`)
    context.count("stop: resolved")
    const doubted = result.unconfirmed.map(({ id }) => id)
    const named = [...result.confirmed, ...doubted]
    const members = agents.filter((agent) => agent.isUnder(target))
    if (new Set(named).size < named.length || !named.every((id) => members.some((agent) => agent.id === id))) {
      context.fail("Stop names only its own tree, and each once", JSON.stringify(result))
    }
    for (const agent of members) {
      const record = this.#rollcall.get(agent.id)
      if (record === undefined) continue
      const fail = (promise: string): void => context.fail(promise, JSON.stringify(record))
      if (asked.has(agent) && !named.includes(agent.id)) fail("Stop names everyone that it asked")
      if (doubted.includes(agent.id)) {
        context.count("stop: child unconfirmed")
        if (record.cause === "reported") fail("Stop does not doubt a reported end")
      } else if (turn === undefined && isOpen(record.status)) fail("Stop leaves open only those that it doubts")
      if (!result.confirmed.includes(agent.id)) continue
      context.count("stop: child confirmed")
      if (!hasEnded(agent, record, turn !== undefined)) fail("Stop confirms only what has ended")
    }
  }
}

/** Under a Stop of one turn, it may since have begun to work for another. */
const hasEnded = ({ runs }: Agent, { run }: Subagent, isOneTurn: boolean): boolean =>
  runs.slice(isOneTurn ? 0 : run - 1).some(({ end }) => end !== null)
