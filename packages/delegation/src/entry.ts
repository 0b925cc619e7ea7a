// What the engine knows of one child. It is the truth, which the Rollcall is told.

import type { CancelCause, Stopper, Subagent } from "@agent-rollcall/core"
import type { SpawnSpec } from "./api.ts"
import { Account } from "./budget.ts"
import type { Rung } from "./ladder.ts"
import { Meter } from "./meter.ts"
import type { Seat } from "./slots.ts"

export interface Cancellation {
  readonly status: "cancelled"
  readonly cause: CancelCause
  readonly error: string
  /** Who asked for it, or for the cancel of the child that this one works under. */
  readonly stoppedBy?: Stopper | undefined
  /** For `dependency_failed`: the child with which the cascade began. */
  readonly origin?: Entry
}

export type Returned =
  | { readonly status: "completed"; readonly value: unknown }
  | { readonly status: "failed"; readonly error: string }

export type WorkOutcome = Returned | Cancellation

/** Where a child stands in the tree. */
export interface TreePlace {
  readonly rootId: string
  readonly isUnderRoot: boolean
  /** The nearest child of the app's above it. A provider's own children may lie between. */
  readonly owner: Entry | undefined
}

export interface Plan extends TreePlace {
  readonly id: string
  readonly spec: SpawnSpec<unknown>
  readonly ladder: ReadonlyArray<Rung>
  readonly upstream: ReadonlyArray<Entry>
}

export class Entry {
  /** As it is listed. A store changes it if another root has `plan.id`, which the signals go on using. */
  id: string
  readonly plan: Plan
  readonly depth: number
  readonly account: Account
  readonly meter: Meter
  readonly seat: Seat

  /** `held` by dependencies or a predecessor, `queued` for a slot, `closing` until nothing works under it. */
  phase: "held" | "queued" | "working" | "closing" | "ended" = "held"
  /** How many runs have been announced. */
  run = 0
  /** Of the current run. */
  controller: AbortController | undefined
  returned: Returned | undefined
  /** The first one stays, and beats whatever the work returns. */
  cancellation: Cancellation | undefined
  outcome: WorkOutcome | undefined
  /** What is being done about the provider's own children under it. */
  natives: "unchecked" | "awaited" | "stopping" | "left" = "unchecked"
  /** How many waits of its work are under way. */
  waits = 0
  readonly timers: Array<() => void> = []

  /** The open children that it owns. */
  readonly children = new Set<Entry>()
  readonly dependents = new Set<Entry>()
  readonly successors = new Set<Entry>()
  openUpstream = 0
  openPredecessors = 0

  /** Kept, since a listener may forget the root as soon as it hears of the end. */
  lastSeen: Subagent | undefined
  readonly ended: Promise<Subagent>
  resolve: (subagent: Subagent) => void = () => {}

  constructor(plan: Plan, payer: Account, seat: Seat) {
    this.id = plan.id
    this.plan = plan
    this.depth = (plan.owner?.depth ?? 0) + 1
    this.account = new Account(payer)
    this.meter = new Meter(this.account)
    this.seat = seat
    this.ended = new Promise((resolve) => (this.resolve = resolve))
  }

  get label(): string {
    return `${JSON.stringify(this.plan.spec.name)} (${this.id})`
  }

  get value(): unknown {
    return this.outcome?.status === "completed" ? this.outcome.value : undefined
  }
}

export const cancelled = (cause: CancelCause, error: string): Cancellation => ({ status: "cancelled", cause, error })

// The dependency graph. An edge is only ever added from a new child to an older one.

/** Why those that depend on it cannot run. Undefined while it is open, and if it completed. */
export function dependencyFailureOf(upstream: Entry): Cancellation | undefined {
  const { outcome } = upstream
  if (outcome === undefined || outcome.status === "completed") return undefined
  const origin = (outcome.status === "cancelled" ? outcome.origin : undefined) ?? upstream
  const how = outcome.status === "failed" ? "failed" : `was cancelled (${outcome.cause})`
  const start = origin === upstream ? "" : ` It began with ${origin.label}.`
  const error = `It depends on ${upstream.label}, which ${how}.${start}`
  return { status: "cancelled", cause: "dependency_failed", error, origin }
}

export function link(entry: Entry, predecessors: ReadonlyArray<Entry>): void {
  for (const upstream of new Set(entry.plan.upstream)) {
    if (upstream.phase === "ended") continue
    upstream.dependents.add(entry)
    entry.openUpstream++
  }
  for (const predecessor of predecessors) predecessor.successors.add(entry)
  entry.openPredecessors = predecessors.length
}

/** Takes an ended child out. Returns those that waited for it. */
export function unlink(entry: Entry): { dependents: Array<Entry>; successors: Array<Entry> } {
  const waiting = { dependents: [...entry.dependents], successors: [...entry.successors] }
  for (const dependent of entry.dependents) dependent.openUpstream--
  for (const successor of entry.successors) successor.openPredecessors--
  for (const upstream of entry.plan.upstream) upstream.dependents.delete(entry)
  entry.dependents.clear()
  entry.successors.clear()
  return waiting
}

/** The first of `others` that cannot end before `entry` does: itself, an owner, a dependent, and so on. */
export function findHeldUpBy(entry: Entry | undefined, others: ReadonlyArray<Entry>): Entry | undefined {
  if (entry === undefined || others.length === 0) return undefined
  const heldUp = new Set([entry])
  for (const { plan, dependents } of heldUp) {
    if (plan.owner !== undefined) heldUp.add(plan.owner)
    for (const dependent of dependents) heldUp.add(dependent)
  }
  return others.find((other) => heldUp.has(other))
}
