// A child's runs and waits, which its record alone does not tell. The server and the browser fold them alike.

import type { EndCause, Status, Subagent, SubagentEvent, WaitReason } from "@agent-rollcall/core"

/** A place in the event stream. `at` is 0 in a recording with no times, where only `seq` gives the order. */
export interface Moment {
  readonly seq: number
  readonly at: number
}

/** A stretch of a run in which the child waited. */
export interface Wait {
  readonly reason: WaitReason
  readonly from: Moment
  /** Null while it lasts. */
  readonly to: Moment | null
}

/** One run of a child: a bar of the timeline. */
export interface Run {
  readonly run: number
  readonly from: Moment
  /** Null while it is open. */
  readonly to: Moment | null
  readonly status: Status
  readonly cause: EndCause | null
  readonly inferred: boolean
  readonly waits: ReadonlyArray<Wait>
}

/** Of a child's runs, and of a run's waits, only the latest are kept. */
export const KEPT_SPANS = 100

const withLatest = <A>(earlier: ReadonlyArray<A>, latest: A) => [...earlier.slice(1 - KEPT_SPANS), latest]

function waitsAfter(waits: ReadonlyArray<Wait>, reason: WaitReason | null, now: Moment): ReadonlyArray<Wait> {
  const last = waits.at(-1)
  const lasting = last?.to === null ? last : undefined
  if ((lasting?.reason ?? null) === reason) return waits
  const closed = lasting ? withLatest(waits.slice(0, -1), { ...lasting, to: now }) : waits
  return reason === null ? closed : withLatest(closed, { reason, from: now, to: null })
}

/** The runs of a child after one of its events. The array keeps its identity if the event moved no bar. */
export function runsAfter(runs: ReadonlyArray<Run>, { seq, at, subagent }: Omit<SubagentEvent, "type">) {
  const { run, status, cause, inferred, waitingOn } = subagent
  const now = { seq, at }
  const last = runs.at(-1)
  const hasEnded = cause !== null
  if (last?.run !== run) {
    // A new run can begin with no end of the one before.
    const earlier =
      last?.to === null ? [...runs.slice(0, -1), { ...last, to: now, waits: waitsAfter(last.waits, null, now) }] : runs
    const waits = waitsAfter([], waitingOn, now)
    return withLatest(earlier, { run, from: now, to: hasEnded ? now : null, status, cause, inferred, waits })
  }
  const waits = waitsAfter(last.waits, waitingOn, now)
  if (waits === last.waits && status === last.status && cause === last.cause) return runs
  return withLatest(runs.slice(0, -1), {
    ...last,
    to: hasEnded ? (last.to ?? now) : null,
    status,
    cause,
    inferred,
    waits,
  })
}

/** All that a record tells of a child whose events were not seen: one bar, from its first start to its last end. */
export function runsOfRecord(subagent: Subagent, seq: number): ReadonlyArray<Run> {
  const { startedAt, endedAt } = subagent
  return runsAfter([], { seq, at: startedAt ?? 0, subagent }).map((run) =>
    run.to === null ? run : { ...run, to: { seq, at: endedAt ?? run.from.at } },
  )
}
