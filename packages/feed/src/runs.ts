// A child's runs and waits, which its record alone does not tell. The server and the browser fold them alike.

import type { EndCause, Status, Stopper, Subagent, SubagentEvent, WaitReason } from "@agent-rollcall/core"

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
  /** The start of its error. It is left out if there is none. */
  readonly error?: string | undefined
  /** Who asked it to stop. It is left out if nobody did. */
  readonly stoppedBy?: Stopper | undefined
  /** How many waits came before those in `waits`. It is left out if none did. */
  readonly earlierWaits?: number | undefined
}

/** Of a child's runs, and of a run's waits, only the latest are kept. */
export const KEPT_SPANS = 100

/** The record has the whole error of its latest runs, so a snapshot need not carry it twice. */
const ERROR_LENGTH = 300

const withLatest = <A>(earlier: ReadonlyArray<A>, latest: A) => [...earlier.slice(1 - KEPT_SPANS), latest]

function waitsAfter(waits: ReadonlyArray<Wait>, reason: WaitReason | null, now: Moment): ReadonlyArray<Wait> {
  const last = waits.at(-1)
  const lasting = last?.to === null ? last : undefined
  if ((lasting?.reason ?? null) === reason) return waits
  const closed = lasting ? withLatest(waits.slice(0, -1), { ...lasting, to: now }) : waits
  return reason === null ? closed : withLatest(closed, { reason, from: now, to: null })
}

/** Such a run's `endedAt` is the time of the recovery, which may be days after its work. */
export const wasLost = ({ cause }: { readonly cause: EndCause | null }): boolean => cause === "host_restarted"

/** When its current run stopped working: its end, or for one that was lost its last sign of work. */
export function endOfWork(subagent: Subagent): number | null {
  const { endedAt, lastActivityAt, runStartedAt } = subagent
  if (endedAt === null || !wasLost(subagent)) return endedAt
  return lastActivityAt ? Math.min(endedAt, Math.max(lastActivityAt, runStartedAt ?? 0)) : null
}

/** A new run can begin with no end of the one before, or while that has ended and waits on its background work. */
function overtaken(run: Run, now: Moment, { earlierRuns }: Subagent): Run {
  if (run.to !== null) return run
  const { status = "unknown", cause = null } = earlierRuns?.find((each) => each.run === run.run) ?? {}
  return { ...run, to: now, status, cause, inferred: cause !== "reported", waits: waitsAfter(run.waits, null, now) }
}

/** The runs of a child after one of its events. The array keeps its identity if the event moved no bar. */
export function runsAfter(runs: ReadonlyArray<Run>, { seq, at, subagent }: Omit<SubagentEvent, "type">) {
  const { run, status, cause, inferred, waitingOn, startedAt } = subagent
  const last = runs.at(-1)
  const known = last?.run === run ? last : undefined
  const earlier = known
    ? runs.slice(0, -1)
    : last
      ? [...runs.slice(0, -1), overtaken(last, { seq, at }, subagent)]
      : runs
  // A late registration or a held hint delays the event, so the record's own times come first.
  const began = (run === 1 ? startedAt : null) ?? known?.from.at ?? at
  const from = known?.from.at === began ? known.from : { seq: known?.from.seq ?? seq, at: began }
  const workedUntil = endOfWork(subagent) ?? (wasLost(subagent) ? began : (known?.to?.at ?? at))
  const ended = Math.max(workedUntil, began, known?.waits.at(-1)?.from.at ?? 0)
  const to = cause === null ? null : known?.to?.at === ended ? known.to : { seq: known?.to?.seq ?? seq, at: ended }
  const waits = waitsAfter(known?.waits ?? [], waitingOn, to ?? { seq, at })
  const error = subagent.error?.slice(0, ERROR_LENGTH) || undefined
  const stoppedBy = subagent.stoppedBy ?? undefined
  const hasLostOne = known?.waits.length === KEPT_SPANS && known.waits[0] !== waits[0]
  const earlierWaits = (known?.earlierWaits ?? 0) + Number(hasLostOne)
  const isSameBar = known?.from === from && known.to === to && known.waits === waits && known.status === status
  if (isSameBar && known.cause === cause && known.error === error && known.stoppedBy === stoppedBy) return runs
  const told = { ...(error && { error }), ...(stoppedBy && { stoppedBy }), ...(earlierWaits > 0 && { earlierWaits }) }
  return withLatest(earlier, { run, from, to, status, cause, inferred, waits, ...told })
}

/** All that a record tells of a child whose events were not seen: one bar, from its first start to its last end. */
export const runsOfRecord = (subagent: Subagent, seq: number): ReadonlyArray<Run> =>
  runsAfter([], { seq, at: subagent.startedAt ?? subagent.endedAt ?? 0, subagent })
