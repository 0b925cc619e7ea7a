// All that decides the status of a thread is in this file. First comes the model, and then the code, under the same numbers.
//
// 1. INPUTS. A thread is one conversation with a model: a root, or a child that another thread spawned. We never see a
// thread, only what its provider says of it, and that may come late, twice or never. An adapter turns it into signals.
// The core adds three inputs of its own: `tick` (time has passed), `stop` (we asked it to stop) and `end` (we can learn
// no more). Timers, Stop, recovery and the end of a connection send these, and set no status themselves. Snapshots, a
// store and `forget` only put back a state that was decided here. Each thread is decided alone, so a parent's end ends
// no child, and registration changes nothing but whether the thread is listed.
//
// 2. PHASES. A thread is in one of five. The status that users see follows from it (`statusOf`).
//
//     pending     No work has been seen yet.                                 `pending`
//     working     A run is under way.                                        `running`, or `waiting`
//     lingering   It has completed, and work that it began goes on.          `waiting` on `background`
//     inferred    We concluded that the run is over, and may be wrong.       an end, with `inferred: true`
//     reported    The thread itself said that the run is over.               an end
//
//     From                 To         When
//     pending              working    it shows any sign of work (4)
//     inferred             working    it shows work that is newer than the end (4)
//     any phase            working    a new run begins (3)
//     all but reported     reported   it reports, unless its result is still to come or it only repeats itself (5, 7)
//     any open phase       inferred   a held hint falls due (5, 6), or the provider is lost (8)
//     working, any end     lingering  it is listed as waiting, if it has completed or seems to, once in a run (7)
//
// 3. RUNS. A run is one spell of work, from a prompt to its end. An end closes a run and not the child, which a
// follow-up opens again. Runs are told apart by the provider's key, such as a turn id. A signal with a new key begins a
// run, and one with an earlier key moves no status. A notice with no key is about the current run, unless its timestamp
// is older than the last notice, which makes it stale.
//
// 4. WORK. The start of a run, a live notice of activity, a request and the model's own output all show work. A prompt
// or a tool's result may trail behind a run, so it shows work only in a thread that has shown none. Work takes back a
// hint or an inferred end if it is newer: by its timestamp, or, with none, because we have not seen it before. But
// after a `final` hint, which comes from the run's own last step, only a live notice does. After a report, output is
// stray, and a live notice begins the next run.
//
// 5. REPORTS AND HINTS. A report is the child's own word that its run has ended, and we believe it at once. A hint only
// suggests an end: the thread went idle, or was unloaded, or the call that spawned it returned. A report usually
// follows, and knows the result, so we hold the hint and leave the child open. Of several hints we keep the strongest.
// Idle before any work means nothing. A report whose result comes in the next frame is held in the same way.
// Hearsay is the weakest hint: a parent says that its child has finished. The parent may speak of an earlier run, so if
// we still see the child working, we start no grace, and wait for the child's own word or for a better hint.
// A report that only says that the thread was torn down (`ifOpen`) counts for nothing once a run is ending or has ended.
//
// 6. GRACE. A held hint ends the run when the grace (`limits.graceMs`) has passed with no report and no work. A later
// hint does not start it again. A grace with no hint changes no status. It keeps the tree from settling while a thread
// that is at rest is likely to linger or to begin another run. A connection that is paused sends no tick.
// Some wires never tell how a run ends (`untold`). Such a run is out of sight, and so `unknown`, once it has been silent
// for `limits.untoldMs` without waiting on anything.
//
// 7. WAITING. An open child is `waiting` for one of three reasons, and the first that holds is its `waitingOn`.
//
//     It lingers.       It completed, and its provider then listed it as waiting on background work. To say
//                       "completed" again changes nothing. It lasts until a new run, an end of another kind, or one
//                       grace after the provider has taken it off that list.
//     It has asked.     A request for approval or input is open. It lasts until the answer, the result of the tool call
//                       that it was about, or a notice that takes the flag down. The oldest request gives the reason.
//     It is flagged.    The latest notice of activity said that it waits. It lasts until a notice says otherwise, or a
//                       request is over. This is also how a child of the app's waits on children or dependencies.
//
// Requests and the flag end with their run. The model's own output ends no wait.
//
// 8. STOP, AND LOSING THE PROVIDER. To ask a run to stop does not end it. But if it then merely goes quiet, that counts
// as interrupted and not as completed. When the process exits, the connection is lost, the host restarts or a Stop's
// deadline passes, an open run is cut off. It ends as its held hint says, and with none as `CUT_OFF` says. At a Stop's
// deadline, hearsay about a working run still counts for nothing. A run whose end is untold may have finished long before,
// so it is cut off as `unknown`, unless it was asked to stop.
//
// 9. WHAT IS FINAL. An inferred end gives way to a report, and to newer work. A reported end stands for its run, unless
// a completed run lingers. Later frames may only fill in its result or error. If two hosts of one store disagree, the
// later run wins, and then the more certain phase.
//
// 10. REASONS. Every decision names its reason, so `rollcall replay --explain ID` can tell why a child is as it is.

import { appendBounded, boundText, type Limits } from "../limits.ts"
import type {
  CancelCause,
  EarlierRun,
  EndCause,
  EndStatus,
  HintSource,
  Item,
  Status,
  Stopper,
  Thought,
  WaitReason,
} from "../model.ts"
import type {
  ActiveSignal,
  ExpectSignal,
  HintSignal,
  LingerSignal,
  Outcome,
  OutputSignal,
  ReportSignal,
  RunKey,
  RunSignal,
  UntoldSignal,
  UnwaitSignal,
  WaitSignal,
} from "../signal.ts"
import { outdated, withGap } from "./spend.ts"
import {
  endOf,
  type Extras,
  type Grace,
  type Held,
  type HeldCause,
  initialLife,
  initialWork,
  type Life,
  lifeWith,
  type OpenWait,
  type Phase,
  type Thread,
  threadWith,
  withExtras,
  type WorkInHand,
  workDone,
  workWith,
} from "./thread.ts"

// ---- 1. Inputs and decisions

/** When a signal came. */
export interface Arrival {
  /** The frame's own timestamp. Only these are compared, since two machines' clocks differ. */
  readonly wire: number | null
  /** The time that goes into records. */
  readonly at: number | null
  /** The clock that measures the grace. Null for a replayed frame that has no timestamp. */
  readonly now: number | null
}

/** What the core itself tells a thread. */
export type CoreInput =
  | { readonly type: "stop"; readonly isAsked: boolean; readonly by?: Stopper | undefined }
  | { readonly type: "tick"; readonly now: number }
  | { readonly type: "end"; readonly cause: CutOffCause; readonly detail: string | null; readonly onlyTasks?: boolean }

type StatusSignal =
  | RunSignal
  | ActiveSignal
  | ReportSignal
  | HintSignal
  | LingerSignal
  | ExpectSignal
  | UntoldSignal
  | UnwaitSignal

/** What one input makes of a thread. */
export interface Step {
  readonly thread: Thread
  readonly reason: Reason
  /** Something that the thread did, the first time that it is seen. */
  readonly item?: Item | Thought | undefined
}

type Decision = readonly [Life, Reason]

/** Every input that can move a status comes here, but for output (`onOutput`) and requests (`onRequest`). */
export function decide(
  thread: Thread,
  input: StatusSignal | CoreInput,
  isNewKey: boolean,
  moment: Arrival,
  limits: Limits,
): Step {
  const { life } = thread
  switch (input.type) {
    case "run": {
      const [next, reason] = onWork(life, isNewKey, moment)
      return decided(thread, [next, reason !== "progress" ? reason : isNewKey ? "began" : "repeat"])
    }
    case "active":
      return withFlag(decided(thread, onActive(life, moment, limits.rememberedIds)), input.waitingOn)
    case "report":
    case "hint": {
      if (input.run === undefined && isStale(life, moment)) return { thread, reason: "stale" }
      if (input.type === "report" && input.ifOpen && !isUnderWay(life)) return { thread, reason: "none_open" }
      const said = saidBy(input, limits)
      if (input.type === "report") return decided(thread, onReport(life, said, input, moment))
      const begun = isNewKey && life.phase === "pending" ? onWork(life, true, moment)[0] : life
      return decided(thread, onHint(begun, input.source, said, moment))
    }
    case "tick":
      if (life.grace === null) return onSilence(thread, input.now, limits.untoldMs)
      return decided(thread, onTick(life, life.grace, input.now, limits.graceMs))
    case "untold":
      if (life.end !== null || untoldOf(thread) !== undefined) return { thread, reason: "repeat" }
      return { thread: silentSince(thread, moment.now), reason: "end_untold" }
    case "expect":
      return decided(thread, onExpect(life, input.isBrief ?? false, moment, limits.graceMs))
    case "unwait":
      return onAnswer(thread, input.requestId)
    case "linger":
      return decided(thread, onLinger(life, input.waiting, moment))
    case "stop":
      return withStopper(thread, decided(thread, onStop(life, input.isAsked)), input.by)
    case "end": {
      const status = untoldOf(thread) !== undefined && !life.isStopAsked ? "unknown" : CUT_OFF[input.cause]
      return decided(thread, onCutOff(life, input.cause, status, boundText(input.detail, limits.textBytes), moment))
    }
  }
}

const decided = (thread: Thread, [life, reason]: Decision): Step => ({ thread: withLife(thread, life), reason })

/** Carries a change of status over to the thread's work and spend. */
export function withLife(thread: Thread, life: Life): Thread {
  const before = thread.life
  if (life === before) return thread
  if (life.run !== before.run) {
    const wasCutShort = before.end !== null && before.end.status !== "completed"
    const spend = outdated(wasCutShort ? withGap(thread.spend, "call_abandoned") : thread.spend)
    return threadWith(thread, { life, work: initialWork, spend })
  }
  if (life.end === null || before.end !== null) return threadWith(thread, { life })
  // What the thread spent out of sight is missing until another figure comes.
  const wasSeen = life.end.status === "completed"
  return threadWith(thread, {
    life,
    work: endWork(thread.work),
    spend: wasSeen ? thread.spend : outdated(thread.spend),
  })
}

// ---- 2. Phases

type Trigger = "new_run" | "work" | "report" | "hint_due" | "cut_off" | "linger"

/** A trigger that a phase does not list changes nothing. The manual's diagram is drawn from this table. */
export const TRANSITIONS: Record<Phase, Partial<Record<Trigger, Phase>>> = {
  pending: { work: "working", report: "reported", hint_due: "inferred", cut_off: "inferred" },
  working: {
    new_run: "working",
    work: "working",
    report: "reported",
    hint_due: "inferred",
    cut_off: "inferred",
    linger: "lingering",
  },
  lingering: { new_run: "working", report: "reported", hint_due: "inferred", cut_off: "inferred" },
  inferred: { new_run: "working", work: "working", report: "reported", linger: "lingering" },
  reported: { new_run: "working", linger: "lingering" },
}

const allows = (life: Life, trigger: Trigger): boolean => TRANSITIONS[life.phase][trigger] !== undefined

function move(life: Life, trigger: Trigger, changes: Partial<Omit<Life, "phase">>): Life {
  const phase = TRANSITIONS[life.phase][trigger]
  return phase === undefined ? life : Object.assign(lifeWith(life, { held: null, grace: null, phase }), changes)
}

export function statusOf(thread: Thread): Status {
  const { end, phase } = thread.life
  if (end !== null) return end.status
  if (waitingOn(thread) !== null) return "waiting"
  return phase === "pending" ? "pending" : "running"
}

/** A run whose end is already known, as it was at its start. */
export const asBegun = (life: Life): Life => lifeWith(life, { phase: "working", end: null, endedAt: null })

// ---- 3. Runs, and what is too old to count

export const isStale = (life: Life, { wire }: Arrival): boolean =>
  wire !== null && life.noticedAt !== null && wire < life.noticedAt

const isNewer = (life: Life, { wire }: Arrival): boolean =>
  wire !== null && (life.noticedAt === null || wire > life.noticedAt)

const noticed = (life: Life, { wire }: Arrival): number | null =>
  wire === null ? life.noticedAt : Math.max(wire, life.noticedAt ?? wire)

/** Which run a key names. `adopted`: the current run had no key, and takes this one. An `older` one moves no status. */
type RunPlace = "current" | "adopted" | "new" | "older"

export function placeOf(life: Life, run: RunKey, isWork: boolean, moment: Arrival): RunPlace {
  if (run.key === life.key) return "current"
  if (life.earlierKeys.includes(run.key)) return "older"
  const latest = life.key ?? life.earlierKeys.at(-1)
  if (run.sorts && latest !== undefined && run.key < latest) return "older"
  if (life.key !== null) return "new"
  // A history that is read back gives the call's return, with no time, ahead of the run that it ended.
  const hasReturned = life.noticedAt !== null && (life.end ?? life.held)?.cause === "call_returned"
  const isOver = life.phase === "reported" || hasReturned
  return isOver && isWork && isNewer(life, moment) ? "new" : "adopted"
}

export function openRun(life: Life, key: string | null, moment: Arrival, remembered: number): Life {
  return lifeWith(initialLife, {
    phase: "working",
    run: life.run + 1,
    key,
    earlierKeys: life.key === null ? life.earlierKeys : appendBounded(life.earlierKeys, life.key, remembered),
    // A run that background work woke still belongs to the turn that began that work.
    rootTurnId: life.hasLingered ? life.rootTurnId : null,
    startedAt: life.startedAt,
    noticedAt: noticed(life, moment),
  })
}

/** An older run that was never seen still counts. Once keys have been forgotten, it cannot be told from a repeat. */
export function countOlderRun(life: Life, key: string, remembered: number): Life {
  if (life.earlierKeys.length >= remembered || life.earlierKeys.includes(key)) return life
  // An earlier run that ended with no key has been counted already, and takes this one.
  const wasCounted = life.earlierKeys.length < life.run - 1
  return lifeWith(life, { run: life.run + (wasCounted ? 0 : 1), earlierKeys: [key, ...life.earlierKeys] })
}

// ---- 4. Work

function resume(life: Life, moment: Arrival): Decision {
  const reason = life.end !== null ? "reopened" : life.held !== null ? "hint_dropped" : "began"
  const cleared = { end: null, endedAt: null, result: null, error: null, noticedAt: noticed(life, moment) }
  return [move(life, "work", cleared), reason]
}

/** `isFirstSight`: the frame is known to be no repeat. That decides when it has no timestamp. */
function onWork(life: Life, isFirstSight: boolean, moment: Arrival): Decision {
  if (!allows(life, "work")) return [life, "stray"]
  const cause = life.end?.cause ?? life.held?.cause
  if (cause === undefined) return life.phase === "pending" ? resume(life, moment) : [life, "progress"]
  const isLive = moment.wire === null ? isFirstSight || isCutOff(cause) : isNewer(life, moment)
  return isLive && (isCutOff(cause) || (isHeld(cause) && !HINTS[cause].final)) ? resume(life, moment) : [life, "stray"]
}

function onActive(life: Life, moment: Arrival, remembered: number): Decision {
  // A cut-off bears the time of its connection's last frame, so a notice of that very time came before it.
  const isBeforeCutOff = life.end !== null && isCutOff(life.end.cause) && moment.wire !== null && !isNewer(life, moment)
  if (isBeforeCutOff || isStale(life, moment)) return [life, "stale"]
  if (!allows(life, "work")) return [openRun(life, null, moment, remembered), "new_run"]
  return resume(life, moment)
}

/** Most frames are streaming deltas of a run that is known to be at work, which change nothing. */
export const isMereProgress = (life: Life, signal: OutputSignal): boolean =>
  signal.item === undefined &&
  signal.activity === undefined &&
  life.phase === "working" &&
  life.held === null &&
  !(signal.retrying || signal.dropsDraft || signal.contextTokens || signal.toolCalls) &&
  (signal.run === undefined || signal.run.key === life.key)

/** A prompt or a tool's result can trail a run; only the model's own output shows that it is at work. */
export const isFromModel = ({ passive, item }: OutputSignal): boolean =>
  !passive && (item?.kind === "tool_call" || (item?.kind === "text" && item.role === "assistant"))

/** For output that is no repeat of an item. */
export function onOutput(thread: Thread, signal: OutputSignal, isNewKey: boolean, moment: Arrival): Step {
  const { life } = thread
  const isOwn = isFromModel(signal)
  const showsWork = !signal.passive && (signal.item === undefined || isOwn || life.phase === "pending")
  if (showsWork) return decided(thread, onWork(life, isNewKey || isOwn, moment))
  return { thread, reason: life.end === null ? "progress" : "stray" }
}

// ---- 5. Reports and hints

/**
 * Rule 4. `trust` decides between hints that suggest the same kind of end. A `final` hint comes from the run's own
 * last step, so output after it is stray.
 */
export const HINTS = {
  hearsay: { trust: 0, final: false },
  unloaded: { trust: 1, final: false },
  lost_sight: { trust: 1, final: false },
  idle: { trust: 2, final: false },
  parent_interrupted: { trust: 3, final: false },
  system_error: { trust: 4, final: false },
  call_returned: { trust: 5, final: true },
  status_patch: { trust: 6, final: true },
  reported: { trust: 7, final: true },
} as const satisfies Record<HeldCause, { trust: number; final: boolean }>

export const isHeld = (cause: EndCause): cause is HeldCause => Object.hasOwn(HINTS, cause)

/** Among held hints, failure or interruption beats idle, and idle beats unloaded. A held report beats all. */
function rankOf(hint: { readonly cause: HeldCause; readonly status: EndStatus }): number {
  const isOutOfSight = hint.cause === "unloaded" || hint.cause === "lost_sight"
  const tier = hint.cause === "reported" ? 3 : isOutOfSight ? 0 : hint.status === "completed" ? 1 : 2
  return tier * 10 + HINTS[hint.cause].trust
}

interface Said {
  readonly status: EndStatus
  readonly result: string | null
  readonly draft: string | null
  readonly error: string | null
}

const saidBy = ({ status, result, draft, error }: Outcome, { textBytes }: Limits): Said => ({
  status,
  result: boundText(result, textBytes),
  draft: boundText(draft, textBytes),
  error: boundText(error, textBytes),
})

const agreeing = (held: Held | null, status: EndStatus): Held | null => (held?.status === status ? held : null)

function onReport(
  life: Life,
  said: Said,
  {
    resultFollows = false,
    mayLinger = false,
    replacesError,
    dropsDraft,
    cause,
  }: Omit<ReportSignal, "type" | "id" | "status">,
  moment: Arrival,
): Decision {
  if (life.hasLingered && said.status === "completed") return [life, "repeat"]
  if (!allows(life, "report")) return [supply(life, said, replacesError), "already_ended"]
  const held = agreeing(life.held, said.status)
  const wasSame = life.end?.status === said.status
  const result = said.result ?? held?.result ?? (wasSame ? life.result : null)
  if (resultFollows && result === null && life.end === null) {
    return [hold(life, "reported", said, moment), "report_held"]
  }
  const draft = said.draft ?? (dropsDraft ? null : life.draft)
  const ended = move(life, "report", {
    end: endOf(said.status, cause ?? "reported"),
    result,
    // The same text came in two frames, and one copy will do.
    draft: draft === result ? result : draft,
    error: said.error ?? held?.error ?? null,
    grace: mayLinger && said.status === "completed" ? { since: moment.now } : null,
    endedAt: moment.at,
    // A cut-off bears the time of another thread's frame, which this one's may lag behind.
    noticedAt: (life.end !== null && isCutOff(life.end.cause) ? moment.wire : null) ?? noticed(life, moment),
  })
  return [ended, life.end === null ? "reported" : "corrected"]
}

function onHint(life: Life, cause: Held["cause"], said: Said, moment: Arrival): Decision {
  if (!allows(life, "hint_due")) return [supply(life, said), "already_ended"]
  if (cause === "idle" && life.phase === "pending") return [life, "idle_before_work"]
  if (life.phase === "lingering" && said.status === "completed") return [life, "repeat"]
  const next = hold(life, cause, said, moment)
  if (next.held?.cause === "reported" && next.held.result !== null) return applyHeld(next, next.held)
  return [next, next.held?.cause === cause ? "hint_held" : "hint_outranked"]
}

function hold(life: Life, cause: Held["cause"], said: Said, moment: Arrival): Life {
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

function applyHeld(life: Life, held: Held): Decision {
  const { cause, result, error, at } = held
  const status = life.isStopAsked && held.status === "completed" && !HINTS[cause].final ? "interrupted" : held.status
  const isReport = cause === "reported"
  const kept = life.hasLingered && status === "completed" ? life.result : null
  const changes = { end: endOf(status, cause), result: result ?? kept, error, endedAt: at }
  return [move(life, isReport ? "report" : "hint_due", changes), isReport ? "reported" : "hint_applied"]
}

// ---- 6. Grace

/** Hearsay about a working run starts no grace, and is no sign that the run is over. */
export const isEnding = (life: Life): boolean => life.held !== null && life.grace !== null

const isUnderWay = (life: Life): boolean => life.end === null && !isEnding(life)

/** When a tick is due, if one is. A wait that has not started needs one at once. */
export function dueOf(thread: Thread, { graceMs, untoldMs }: Limits): number | null {
  const { grace } = thread.life
  const wait = grace ?? silenceOf(thread)
  if (wait === undefined) return null
  return wait.since === null ? -Infinity : wait.since + (grace === null ? untoldMs : graceMs)
}

function onTick(life: Life, { since }: Grace, now: number, graceMs: number): Decision {
  if (since === null) return [lifeWith(life, { grace: { since: now } }), "hint_held"]
  if (now < since + graceMs) return [life, "hint_held"]
  return life.held === null ? [lifeWith(life, { grace: null }), "not_lingering"] : applyHeld(life, life.held)
}

/** Set while a run is open whose end will never be told. */
export const untoldOf = ({ life, extras }: Thread): Extras["untold"] =>
  extras?.untold?.run === life.run && life.end === null ? extras.untold : undefined

const silenceOf = (thread: Thread): Grace | undefined =>
  thread.extras?.untold !== undefined && waitingOn(thread) === null ? untoldOf(thread) : undefined

export const silentSince = (thread: Thread, since: number | null): Thread =>
  withExtras(thread, { untold: { run: thread.life.run, since } })

function onSilence(thread: Thread, now: number, untoldMs: number): Step {
  const silence = silenceOf(thread)
  if (silence?.since === null) return { thread: silentSince(thread, now), reason: "end_untold" }
  if (silence === undefined || now < silence.since + untoldMs) return { thread, reason: "repeat" }
  const at = silence.since + untoldMs
  const outOfSight: Held = { cause: "lost_sight", status: "unknown", result: null, error: null, at }
  return decided(thread, [applyHeld(thread.life, outOfSight)[0], "silent"])
}

function onExpect(life: Life, isBrief: boolean, { now }: Arrival, graceMs: number): Decision {
  const isBetweenRuns = life.end !== null || (life.phase === "pending" && life.held === null)
  if (!isBetweenRuns) return [life, "progress"]
  const alreadySpent = isBrief ? Math.floor((graceMs * 7) / 8) : 0
  return [lifeWith(life, { grace: { since: now === null ? null : now - alreadySpent } }), "run_expected"]
}

/** Whether a tick or the end of its connection may still have to move it. */
export const needsConnection = ({ end, grace }: Life): boolean => end === null || grace !== null

/** Whether it keeps its tree from settling. A root that has had no turn does not, unless one is expected of it. */
export function keepsBusy({ end, grace, phase, held }: Life, isChild: boolean): boolean {
  const isExpected = grace !== null && held === null
  return end === null ? phase !== "pending" || isChild || isExpected : grace !== null
}

// ---- 7. Waiting

export const waitingOn = ({ life, work }: Thread): WaitReason | null =>
  life.phase === "lingering" ? "background" : (work.waits[0]?.reason ?? work.flagged)

/** For a request that is no repeat. To ask is to be at work. */
export function onRequest(before: Thread, signal: WaitSignal, moment: Arrival, remembered: number): Step {
  const thread = withLife(before, onWork(before.life, true, moment)[0])
  if (thread.life.end !== null) return { thread, reason: "stray" }
  const wait = { id: signal.requestId, reason: signal.reason, callId: signal.callId ?? null }
  const work = workWith(thread.work, { waits: appendBounded(thread.work.waits, wait, remembered) })
  return { thread: threadWith(thread, { work }), reason: "waiting" }
}

function withoutWaits(work: WorkInHand, isOver: (wait: OpenWait) => boolean): WorkInHand {
  const waits = work.waits.filter((wait) => !isOver(wait))
  return waits.length === work.waits.length ? work : workWith(work, { waits, flagged: null })
}

function onAnswer(thread: Thread, requestId: string): Step {
  const work = withoutWaits(thread.work, ({ id }) => id === requestId)
  return { thread: threadWith(thread, { work }), reason: "answered" }
}

/** A tool call that has its result was answered, though no answer was seen. */
export const onToolResult = (work: WorkInHand, callId: string): WorkInHand =>
  withoutWaits(work, (wait) => wait.callId === callId)

/** The flag of an `active` notice. One that takes the flag down also ends the requests. */
function withFlag(step: Step, reason: WaitReason | undefined): Step {
  if (step.reason === "stale") return step
  const before = step.thread.work
  const flagged = reason ?? null
  const waits = flagged === null ? initialWork.waits : before.waits
  const work = flagged === before.flagged ? before : workWith(before, { flagged, waits })
  return { thread: threadWith(step.thread, { work }), reason: reason === undefined ? step.reason : "waiting" }
}

function onLinger(life: Life, waiting: boolean, moment: Arrival): Decision {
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

/** Rule 8: a run's open tool calls and requests end with it. */
function endWork(work: WorkInHand): WorkInHand {
  const hadAny = work.openCalls.length + work.waits.length > 0
  const done = workDone(work)
  return hadAny
    ? workWith(done, { abandoned: { toolCalls: work.openCalls, requests: work.waits.map(({ id }) => id) } })
    : done
}

// ---- 8. Stop, and losing the provider

/** A run whose end is already hinted at ended by itself, whatever is asked of it now. */
function onStop(life: Life, isAsked: boolean): Decision {
  const isStopAsked = isAsked && (!isEnding(life) || life.isStopAsked || life.phase === "lingering")
  return [isStopAsked === life.isStopAsked ? life : lifeWith(life, { isStopAsked }), isAsked ? "stop_asked" : "repeat"]
}

/** Whoever asked first. */
function withStopper(before: Thread, step: Step, by: Stopper | undefined): Step {
  const isGuardStop = (step.thread.life.isStopAsked && by === "guard") || undefined
  const isSame = step.thread.life.isStopAsked === before.life.isStopAsked || isGuardStop === before.extras?.isGuardStop
  return isSame ? step : { thread: withExtras(step.thread, { isGuardStop }), reason: step.reason }
}

export const stopperOf = ({ life, extras }: Thread): Stopper | null =>
  life.isStopAsked ? (extras?.isGuardStop ? "guard" : "app") : null

export type CutOffCause = Exclude<EndCause, HintSource | CancelCause | "reported">

/** Rule 6: what an open child becomes when its provider can no longer tell. */
export const CUT_OFF = {
  stop_unconfirmed: "interrupted",
  process_exited: "interrupted",
  connection_lost: "unknown",
  host_restarted: "cancelled",
} as const satisfies Record<CutOffCause, EndStatus>

export const isCutOff = (cause: EndCause): cause is CutOffCause => Object.hasOwn(CUT_OFF, cause)

function onCutOff(life: Life, cause: CutOffCause, status: EndStatus, detail: string | null, moment: Arrival): Decision {
  if (life.held !== null && (cause !== "stop_unconfirmed" || isEnding(life))) return applyHeld(life, life.held)
  if (!allows(life, "cut_off")) return [life.grace === null ? life : lifeWith(life, { grace: null }), "already_ended"]
  const end = endOf(status, cause)
  const changes = { end, result: null, error: detail, endedAt: moment.at, noticedAt: noticed(life, moment) }
  return [move(life, "cut_off", changes), "cut_off"]
}

/** A root may be spoken of, as for its timers, and have no turn for the exit of its process to end. Nor does a task show one. */
export function isSpared({ life, spend, extras }: Thread, isRoot: boolean, cause: CutOffCause): boolean {
  const isIdle = life.phase === "pending" && life.key === null && life.grace === null
  return (
    (cause === "process_exited" || extras?.tasks !== undefined) &&
    isRoot &&
    isIdle &&
    (spend.tally ?? spend).steps === 0
  )
}

/** What a stored thread is told when its host has died. One that was only watched may work on: it is `unknown`. */
export function inputsOfRecovery(id: string, wasWatched: boolean): ReadonlyArray<HintSignal | CoreInput> {
  const end: CoreInput = { type: "end", cause: "host_restarted", detail: null }
  return wasWatched ? [{ type: "hint", id, source: "lost_sight", status: "unknown" }, end] : [end]
}

// ---- 9. What is final

export const isInferred = (cause: EndCause): boolean => cause !== "reported" && (isHeld(cause) || isCutOff(cause))

/** What a run that ended in this way has as its result. */
export const resultOf = (life: Life, status: EndStatus): string | null =>
  life.result ?? (status === "completed" ? life.draft : null)

/** How a run stands when the next one begins. One that lingered had completed, and one with no sign of an end is unknown. */
export function lastWordOf(life: Life): Pick<EarlierRun, "status" | "cause" | "error" | "endedAt"> {
  const { end, error, endedAt } = life.end === null && life.held !== null ? applyHeld(life, life.held)[0] : life
  if (end !== null) return { status: end.status, cause: end.cause, error, endedAt }
  return life.hasLingered
    ? { status: "completed", cause: "reported", error, endedAt: life.noticedAt }
    : { status: "unknown", cause: null, error, endedAt }
}

/** Whether the run's own word or last step has told how it ended. */
export function isEndKnown({ phase, end, held }: Life): boolean {
  const cause = end?.cause ?? held?.cause
  return phase === "lingering" || phase === "reported" || (cause !== undefined && isHeld(cause) && HINTS[cause].final)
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

/** The thread's own word beats the sight of it at work, and that beats an end that was only inferred. */
const certaintyOf = ({ phase }: Life): number => (phase === "reported" ? 2 : phase === "inferred" ? 0 : 1)

/** Above zero if `a` is in a later run than `b`. Each host counts runs by itself, so keys say more than numbers. */
function compareRuns(a: Life, b: Life): number {
  if (a.key === null || b.key === null) return a.run - b.run
  if (a.key === b.key) return 0
  return b.earlierKeys.includes(a.key) ? -1 : 1
}

/** Of two hosts' accounts of one thread: above zero if `a` knows more. */
export const compareLives = (a: Life, b: Life): number => compareRuns(a, b) || certaintyOf(a) - certaintyOf(b)

// ---- 10. Reasons

/** Each decision that the lifecycle can make, with its rule in docs/lifecycle.md. `rollcall replay --explain` prints these. */
export const REASONS = {
  registered: [1, "registration makes the thread visible, in the state that it already has"],
  held_for_parent: [1, "registered, and held until its parent is visible"],
  parent_visible: [1, "its parent became visible, and so does it"],
  described: [2, "details are filled in; the status stays"],
  began: [3, "the run is at work"],
  new_run: [3, "a new run reopens the child"],
  older_run: [3, "this is about an older run"],
  repeat: [3, "a repeat changes nothing"],
  stale: [3, "its timestamp is older than the present state"],
  progress: [3, "progress in the current run"],
  stray: [3, "output after the end does not reopen a run"],
  waiting: [3, "it waits for an answer"],
  answered: [3, "the wait is over"],
  lingering: [3, "completed, but listed as waiting on its background work"],
  run_expected: [3, "another run is likely, so the tree does not settle for one grace"],
  wake_noted: [3, "whether it will begin another turn by itself is noted; the status stays"],
  not_lingering: [3, "it is not waiting on background work"],
  reported: [4, "the child's own report ends the run"],
  report_held: [4, "the report is held until its result comes"],
  hint_held: [4, "a hint is held for a report"],
  hint_outranked: [4, "a stronger hint is already held"],
  hint_dropped: [4, "work resumed, so the held hint is dropped"],
  hint_applied: [4, "no report came, so the held hint ends the run"],
  idle_before_work: [4, "idle before any work is ignored"],
  none_open: [4, "it was torn down with no run under way, which ends nothing"],
  end_untold: [4, "its provider will never tell how this run ends"],
  silent: [4, "its end is never told, and it has been silent too long, so it is out of sight"],
  corrected: [5, "a report corrects an inferred end"],
  reopened: [5, "live evidence of work reopens an inferred end"],
  already_ended: [5, "the run has ended; this can only supply its result or error"],
  stop_asked: [6, "Stop was asked, so going idle now means interrupted"],
  cut_off: [6, "the provider can no longer tell, so the open run is ended"],
  task_noted: [2, "a background task of it is noted; the status stays"],
  counted: [7, "usage is counted once"],
  unseen_spend: [7, "it spent something that no figure shows, so its usage is a lower bound"],
} as const satisfies Record<string, readonly [rule: number, text: string]>

export type Reason = keyof typeof REASONS
