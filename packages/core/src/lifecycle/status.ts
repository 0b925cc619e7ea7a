// What each trigger does to the current run. `rules.ts` says why.

import type { EndCause, EndStatus } from "../model.ts"
import type { ReportSignal } from "../signal.ts"
import { type Held, isNewer, isStale, type Life, type Moment, noticed, lifeWith } from "./life.ts"
import { CUT_OFF, type CutOffCause, HINTS, isHeld, rankOf, type Reason, TRANSITIONS, type Trigger } from "./rules.ts"
import { openRun } from "./runs.ts"

export type Decision = readonly [Life, Reason]

export interface Said {
  readonly status: EndStatus
  readonly result: string | null
  readonly draft: string | null
  readonly error: string | null
}

const allows = (life: Life, trigger: Trigger): boolean => TRANSITIONS[life.phase][trigger] !== undefined

function move(life: Life, trigger: Trigger, changes: Partial<Life>): Life {
  const phase = TRANSITIONS[life.phase][trigger]
  return phase === undefined ? life : lifeWith(life, { held: null, grace: null, ...changes, phase })
}

const isCutOff = (cause: EndCause): cause is CutOffCause => Object.hasOwn(CUT_OFF, cause)

function resume(life: Life, moment: Moment): Decision {
  const reason = life.end !== null ? "reopened" : life.held !== null ? "hint_dropped" : "began"
  const cleared = { end: null, endedAt: null, result: null, error: null, noticedAt: noticed(life, moment) }
  return [move(life, "work", cleared), reason]
}

/** `isFirstSight`: the frame is known to be no repeat. That decides when it has no timestamp. */
export function onWork(life: Life, isFirstSight: boolean, moment: Moment): Decision {
  if (!allows(life, "work")) return [life, "stray"]
  const cause = life.end?.cause ?? life.held?.cause
  if (cause === undefined) return life.phase === "pending" ? resume(life, moment) : [life, "progress"]
  const isLive = moment.wire === null ? isFirstSight || isCutOff(cause) : isNewer(life, moment)
  return isLive && (isCutOff(cause) || (isHeld(cause) && !HINTS[cause].final)) ? resume(life, moment) : [life, "stray"]
}

export function onActive(life: Life, moment: Moment, remembered: number): Decision {
  // A cut-off bears the time of its connection's last frame, so a notice of that very time came before it.
  const isBeforeCutOff = life.end !== null && isCutOff(life.end.cause) && moment.wire !== null && !isNewer(life, moment)
  if (isBeforeCutOff || isStale(life, moment)) return [life, "stale"]
  if (!allows(life, "work")) return [openRun(life, null, moment, remembered), "new_run"]
  return resume(life, moment)
}

/** Later frames of an ended run may fill in its text, if they agree on how it ended. */
function supply(life: Life, said: Said, replacesError = false): Life {
  if (life.end?.status !== said.status) return life
  const result = life.result ?? said.result
  const error = replacesError ? (said.error ?? life.error) : (life.error ?? said.error)
  const draft = life.draft ?? said.draft
  return result === life.result && error === life.error && draft === life.draft
    ? life
    : lifeWith(life, { result, error, draft })
}

const agreeing = (held: Held | null, status: EndStatus): Held | null => (held?.status === status ? held : null)

export function onReport(
  life: Life,
  said: Said,
  {
    resultFollows = false,
    mayLinger = false,
    replacesError,
    dropsDraft,
    cause,
  }: Omit<ReportSignal, "type" | "id" | "status">,
  moment: Moment,
): Decision {
  if (life.hasLingered && said.status === "completed") return [life, "repeat"]
  if (!allows(life, "report")) return [supply(life, said, replacesError), "already_ended"]
  const held = agreeing(life.held, said.status)
  const wasSame = life.end?.status === said.status
  const result = said.result ?? held?.result ?? (wasSame ? life.result : null)
  if (resultFollows && result === null && life.end === null) {
    return [hold(life, "reported", said, moment), "report_held"]
  }
  const ended = move(life, "report", {
    end: { status: said.status, cause: cause ?? "reported" },
    result,
    draft: said.draft ?? (dropsDraft ? null : life.draft),
    error: said.error ?? held?.error ?? null,
    grace: mayLinger && said.status === "completed" ? { since: moment.now } : null,
    endedAt: moment.at,
    // A cut-off bears the time of another thread's frame, which this one's may lag behind.
    noticedAt: (life.end !== null && isCutOff(life.end.cause) ? moment.wire : null) ?? noticed(life, moment),
  })
  return [ended, life.end === null ? "reported" : "corrected"]
}

function hold(life: Life, cause: Held["cause"], said: Said, moment: Moment): Life {
  const offered: Held = { cause, status: said.status, result: said.result, error: said.error, at: moment.at }
  const [winner, loser] =
    life.held === null || rankOf(offered) > rankOf(life.held) ? [offered, life.held] : [life.held, offered]
  const other = agreeing(loser, winner.status)
  const startsGrace = cause !== "hearsay" || life.phase === "pending"
  return lifeWith(life, {
    held: { ...winner, result: winner.result ?? other?.result ?? null, error: winner.error ?? other?.error ?? null },
    draft: said.draft ?? life.draft,
    grace: life.grace ?? (startsGrace ? { since: moment.now } : null),
    noticedAt: noticed(life, moment),
  })
}

/** Hearsay about a working run starts no grace, and is no sign that the run is over. */
export const isEnding = (life: Life): boolean => life.held !== null && life.grace !== null

/** Whether the run's own word or last step has told how it ended. */
export function isEndKnown({ phase, end, held }: Life): boolean {
  const cause = end?.cause ?? held?.cause
  return phase === "lingering" || phase === "reported" || (cause !== undefined && isHeld(cause) && HINTS[cause].final)
}

/** A run whose end is already hinted at ended by itself, whatever is asked of it now. */
export function onStop(life: Life, isAsked: boolean): Decision {
  const isStopAsked = isAsked && (!isEnding(life) || life.isStopAsked || life.phase === "lingering")
  return [isStopAsked === life.isStopAsked ? life : lifeWith(life, { isStopAsked }), isAsked ? "stop_asked" : "repeat"]
}

function applyHeld(life: Life, held: Held): Decision {
  const { cause, result, error, at } = held
  const status = life.isStopAsked && held.status === "completed" && !HINTS[cause].final ? "interrupted" : held.status
  const isReport = cause === "reported"
  const kept = life.hasLingered && status === "completed" ? life.result : null
  const changes = { end: { status, cause }, result: result ?? kept, error, endedAt: at }
  return [move(life, isReport ? "report" : "hint_due", changes), isReport ? "reported" : "hint_applied"]
}

export function onHint(life: Life, cause: Held["cause"], said: Said, moment: Moment): Decision {
  if (!allows(life, "hint_due")) return [supply(life, said), "already_ended"]
  if (cause === "idle" && life.phase === "pending") return [life, "idle_before_work"]
  if (life.phase === "lingering" && said.status === "completed") return [life, "repeat"]
  const next = hold(life, cause, said, moment)
  if (next.held?.cause === "reported" && next.held.result !== null) return applyHeld(next, next.held)
  return [next, next.held?.cause === cause ? "hint_held" : "hint_outranked"]
}

export function onLinger(life: Life, waiting: boolean, moment: Moment): Decision {
  if (isStale(life, moment)) return [life, "stale"]
  if (!waiting) {
    // Usually a new run or a report follows at once. If neither does, the run is as complete as it said.
    const completed = { status: "completed", result: null, draft: null, error: null } as const
    if (life.phase === "lingering") return [hold(life, "idle", completed, moment), "hint_held"]
    return [life.held === null && life.grace !== null ? lifeWith(life, { grace: null }) : life, "not_lingering"]
  }
  if (life.hasLingered || (life.end ?? life.held)?.status !== "completed") return [life, "repeat"]
  const changes = { end: null, endedAt: null, hasLingered: true, noticedAt: noticed(life, moment) }
  return [move(life, "linger", changes), "lingering"]
}

export function onExpect(life: Life, isBrief: boolean, { now }: Moment, graceMs: number): Decision {
  const isBetweenRuns = life.end !== null || (life.phase === "pending" && life.held === null)
  if (!isBetweenRuns) return [life, "progress"]
  const alreadySpent = isBrief ? Math.floor((graceMs * 7) / 8) : 0
  return [lifeWith(life, { grace: { since: now === null ? null : now - alreadySpent } }), "run_expected"]
}

export function onTick(life: Life, now: number, graceMs: number): Decision {
  if (life.grace === null) return [life, "repeat"]
  if (life.grace.since === null) return [lifeWith(life, { grace: { since: now } }), "hint_held"]
  if (now < life.grace.since + graceMs) return [life, "hint_held"]
  return life.held === null ? [lifeWith(life, { grace: null }), "not_lingering"] : applyHeld(life, life.held)
}

export function onCutOff(life: Life, cause: CutOffCause, detail: string | null, moment: Moment): Decision {
  if (life.held !== null && (cause !== "stop_unconfirmed" || isEnding(life))) return applyHeld(life, life.held)
  if (!allows(life, "cut_off")) return [life.grace === null ? life : lifeWith(life, { grace: null }), "already_ended"]
  const end = { status: CUT_OFF[cause], cause }
  const changes = { end, result: null, error: detail, endedAt: moment.at, noticedAt: noticed(life, moment) }
  return [move(life, "cut_off", changes), "cut_off"]
}
