// All that leaves the engine: signals to the Rollcall, aborts and callbacks. They wait in a queue until `flush`,
// so that a listener that calls back in never finds a change half made.

import {
  type Connection,
  ConnectionClosed,
  type DiagnosticCode,
  type Rollcall,
  type Subagent,
} from "@agent-rollcall/core"
import { type Adapter, messageOf, type Signal, type TallySignal } from "@agent-rollcall/core/adapter"
import { APP, BLANK_PANEL, modelUnder } from "@agent-rollcall/core/internal"
import type { Entry, WorkOutcome } from "./entry.ts"
import { outsideWork } from "./slots.ts"

const textOf = (outcome: WorkOutcome) => ({
  result: outcome.status === "completed" && typeof outcome.value === "string" ? outcome.value : null,
  error: outcome.status === "completed" ? null : outcome.error,
})

/** For a child that the Rollcall never listed, because it was closed. */
function unlistedRecord({ id, plan: { spec, rootId, isUnderRoot }, meter }: Entry, outcome: WorkOutcome): Subagent {
  const { tokens, steps, costUsd, incompleteReason } = meter.tally()
  return {
    id,
    parentId: isUnderRoot ? null : spec.parentId,
    rootId,
    provider: APP,
    origin: "app",
    status: outcome.status,
    waitingOn: null,
    cause: outcome.status === "cancelled" ? outcome.cause : "reported",
    inferred: false,
    run: 1,
    name: spec.name,
    nickname: null,
    role: spec.role ?? null,
    model: null,
    prompt: spec.instructions ?? null,
    spawnCallId: null,
    rootTurnId: null,
    activity: null,
    ...textOf(outcome),
    usage: { ...tokens, complete: incompleteReason === null, incompleteReason },
    costUsd,
    contextTokens: null,
    steps,
    toolCalls: 0,
    startedAt: null,
    endedAt: null,
    truncated: [],
    ...BLANK_PANEL,
  }
}

export class Reporter {
  readonly #rollcall: Rollcall
  readonly #adapter: Adapter
  #connection: Connection | undefined
  #queue: Array<() => void> = []
  #isFlushing = false

  constructor(rollcall: Rollcall, onStop: (id: string) => void) {
    this.#rollcall = rollcall
    this.#adapter = {
      name: APP,
      detect: () => false,
      open: () => ({ translate: () => ({ threadId: null, signals: [] }) }),
      control: () => ({ stop: async ({ id }) => onStop(id) }),
    }
  }

  /** Attached at first use, since a Rollcall restores a snapshot only before its first `attach`. */
  #connect(): Connection | undefined {
    try {
      return (this.#connection ??= this.#rollcall.attach(this.#adapter, { request: async () => undefined }))
    } catch (error) {
      // The child is then not listed, and the bracket ends it.
      if (error instanceof ConnectionClosed) return undefined
      throw error
    }
  }

  later(effect: () => void): void {
    this.#queue.push(effect)
  }

  flush(): void {
    outsideWork(() => this.#drain())
  }

  #drain(): void {
    if (this.#isFlushing) return
    this.#isFlushing = true
    try {
      for (const effect of this.#queue) effect()
    } finally {
      this.#queue = []
      this.#isFlushing = false
    }
  }

  send(...signals: Array<Signal>): void {
    this.later(() => this.#connect()?.signal(signals))
  }

  /** Never rejects: a failure becomes a diagnostic. */
  async guard(code: DiagnosticCode, what: string, action: () => unknown): Promise<void> {
    try {
      await action()
    } catch (error) {
      this.#connection?.warn(code, `${what} failed: ${messageOf(error)}`)
    }
  }

  registered({ plan: { id, spec, ladder, rootId, isUnderRoot }, openUpstream }: Entry): void {
    if (isUnderRoot) this.later(() => this.#connect()?.declareRoot(rootId, rootId))
    const { parentId, name, role, instructions: prompt } = spec
    const register: Signal = { type: "register", id, parentId, name, role, prompt, model: ladder[0]?.model }
    if (openUpstream === 0) this.send(register)
    else this.send(register, { type: "active", id, waitingOn: "dependencies" })
  }

  runBegan({ run, plan: { id, ladder } }: Entry): void {
    const tier = ladder[run - 1]?.tier
    const staff = tier ? { provider: tier.provider, model: tier.model ?? null } : undefined
    this.send({ type: "run", id, run: { key: String(run), sorts: false }, tier: staff }, { type: "active", id })
  }

  waiting({ plan: { id } }: Entry, isWaiting: boolean): void {
    this.send({ type: "active", id, waitingOn: isWaiting ? "children" : undefined })
  }

  tallied({ plan: { id }, meter }: Entry, latest?: TallySignal["latest"]): void {
    this.send({ type: "tally", id, ...meter.tally(), latest })
  }

  /** The model of the provider's thread that does its current run. A tier may name an alias of it, or none. */
  modelUnder({ plan: { id } }: Entry): string | null {
    return this.#connection === undefined ? null : modelUnder(this.#connection, id)
  }

  runEnded({ plan: { id }, meter, phase }: Entry, outcome: WorkOutcome): void {
    const { cause, stoppedBy } = outcome.status === "cancelled" ? outcome : {}
    this.send(
      { type: "tally", id, ...meter.tally() },
      { type: "report", id, status: outcome.status, cause, stoppedBy, ...textOf(outcome) },
      ...(phase === "ended" ? [] : [{ type: "expect", id } as const]),
    )
  }

  /** Call it once the last end has been sent. */
  lastRecord(entry: Entry, outcome: WorkOutcome): Subagent {
    return this.#rollcall.get(entry.id) ?? entry.lastSeen ?? unlistedRecord(entry, outcome)
  }

  close(): void {
    this.#connection?.end()
  }
}
