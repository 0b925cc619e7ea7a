// The lifecycle of a thread, as rules and then as the tables that the reducer follows.
//
// 1. Every thread has the same compact value, registered or not. Registration only makes it visible.
// 2. A repeated registration fills in details. It never changes status.
// 3. An end closes a run, not a child. A new run, or a live notice of activity, reopens the child. A repeat, the
//    late end of an older run, stray output and a stale notice do not.
// 4. Reports beat hints. A hint is held until a report comes, work resumes, the grace passes or the connection ends.
// 5. A report corrects an inferred end, and live evidence of work reopens it. Nothing else changes how a run ended.
// 6. A parent's end ends no child. Only the provider, Stop or the loss of the provider does.
// 7. Usage is never overstated.
// 8. When a child ends, its open tool calls and requests end with it.

import type { CancelCause, EndCause, EndStatus } from "../model.ts"
import type { HintSource } from "../signal.ts"

export type Phase = "pending" | "working" | "lingering" | "inferred" | "reported"

export type Trigger = "new_run" | "work" | "report" | "hint_due" | "cut_off" | "linger"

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

export type CutOffCause = Exclude<EndCause, HintSource | CancelCause | "reported">

/** Rule 6: what an open child becomes when its provider can no longer tell. */
export const CUT_OFF = {
  stop_unconfirmed: "interrupted",
  process_exited: "interrupted",
  connection_lost: "unknown",
  host_restarted: "cancelled",
} as const satisfies Record<CutOffCause, EndStatus>

/** A report is held like a hint while its result is still to come. */
export type HeldCause = HintSource | "reported"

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
export function rankOf(hint: { readonly cause: HeldCause; readonly status: EndStatus }): number {
  const isOutOfSight = hint.cause === "unloaded" || hint.cause === "lost_sight"
  const tier = hint.cause === "reported" ? 3 : isOutOfSight ? 0 : hint.status === "completed" ? 1 : 2
  return tier * 10 + HINTS[hint.cause].trust
}

/** Each decision that the lifecycle can make, with its rule. `rollcall replay --explain` prints these. */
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
  idle_before_work: [4, "idle before any work is nothing"],
  corrected: [5, "a report corrects an inferred end"],
  reopened: [5, "live evidence of work reopens an inferred end"],
  already_ended: [5, "the run has ended; this can only supply its result or error"],
  stop_asked: [6, "Stop was asked, so going idle now means interrupted"],
  cut_off: [6, "the provider can no longer tell, so the open run is ended"],
  counted: [7, "usage is counted once"],
  unseen_spend: [7, "it spent something that no figure shows, so its usage is a lower bound"],
} as const satisfies Record<string, readonly [rule: number, text: string]>

export type Reason = keyof typeof REASONS
