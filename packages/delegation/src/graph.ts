// The dependency graph. An edge is only ever added from a new child to an older one.

import type { Cancellation, Entry } from "./entry.ts"

/** Why those that depend on it cannot run. Undefined while it is open, and if it completed. */
export function failureOf(upstream: Entry): Cancellation | undefined {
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
