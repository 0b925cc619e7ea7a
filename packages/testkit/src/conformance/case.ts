// The promises of the conformance suite, and what an adapter's author gives it to check them with.

import type { Adapter, DiagnosticCode, Status, TaskKind } from "@agent-rollcall/core"
import type { Seeded } from "../deliveries/kinds.ts"
import type { Played } from "../play/play.ts"
import type { PlayStep, RecordingSource } from "../play/steps.ts"
import type { ForeignFrame } from "./wires.ts"

/** A promise that the conformance suite holds an adapter to. */
export type PromiseName =
  | "detects-its-wire"
  | "reads-every-frame"
  | "root-is-no-child"
  | "lists-every-child"
  | "ends-for-the-right-reason"
  | "ended-carries-outcome"
  | "frames-have-their-owner"
  | "usage-is-never-overstated"
  | "usage-is-exact"
  | "events-keep-their-order"
  | "order-changes-nothing"
  | "repeats-are-silent"
  | "garbage-is-harmless"
  | "text-equals-parsed"
  | "restore-changes-nothing"
  | "wants-change-no-record"
  | "every-task-ends"

export const PROMISES: Readonly<Record<PromiseName, string>> = {
  "detects-its-wire": "detect knows the provider's frames, and no others",
  "reads-every-frame": "a sound recording gives no diagnostic",
  "root-is-no-child": "a root is never registered as a child",
  "lists-every-child": "every child is listed, under its parent, and nothing else is",
  "ends-for-the-right-reason": "each child ends as it really did, so idle is not taken for success",
  "ended-carries-outcome": "the ended event already has the status, result and error",
  "frames-have-their-owner": "each frame is tagged with the thread that it belongs to",
  "usage-is-never-overstated": "usage is never more than what was spent",
  "usage-is-exact": "usage is exact where the recording shows all of it, and whenever it says complete",
  "events-keep-their-order": "started and ended alternate, parents come first, and every child that starts also ends",
  "order-changes-nothing": "late registrations and repeated frames do not change the outcome",
  "repeats-are-silent": "a frame that comes twice makes no second event, item or task, and costs nothing more",
  "garbage-is-harmless": "an unknown frame changes nothing, and a damaged one does not make the adapter throw",
  "text-equals-parsed": "text, bytes and parsed frames mean the same, whatever is wanted",
  "restore-changes-nothing": "saving and restoring after any frame changes nothing",
  "wants-change-no-record": "thoughts and deltas come only while they are wanted, and change no record",
  "every-task-ends": "every background task that starts also ends, and as it really did",
}

/** An adapter broke a promise of the conformance suite. The message has the evidence. */
export class BrokenPromise extends Error {
  readonly _tag = "BrokenPromise"
  override readonly name = "BrokenPromise"
  readonly promise: PromiseName

  constructor(promise: PromiseName, where: string, evidence: string) {
    super(`${where} breaks the promise ${promise}: ${PROMISES[promise]}.\n\n${evidence}`)
    this.promise = promise
  }
}

/** How a child stands once the recording is over. What is left out is not checked. */
export interface ExpectedSubagent {
  readonly id: string
  /** With a list, any of them passes. */
  readonly status: Status | ReadonlyArray<Status>
  readonly parentId?: string | null | undefined
  readonly run?: number | undefined
  /** A part of the result. */
  readonly result?: string | undefined
  /** A part of the error. */
  readonly error?: string | undefined
  /** What the child really spent, over all its runs. */
  readonly usage?: {
    readonly inputTokens: number
    readonly outputTokens: number
    /** False if the recording shows only a part of it. */
    readonly exact?: boolean | undefined
    readonly complete?: boolean | undefined
  }
}

/** How a background task stands once the recording is over. What is left out is not checked. */
export interface ExpectedTask {
  readonly id: string
  /** With a list, any of them passes. */
  readonly status: Status | ReadonlyArray<Status>
  readonly ownerId?: string | undefined
  readonly kind?: TaskKind | undefined
}

/**
 * Whose each frame is: `root`, `connection`, `foreign`, or a child's id. Either a function, or the lines of each owner:
 * `{ "child-1": "4-7, 9" }`. A frame with no owner given must not be a child's.
 */
export type Owners<Frame> = ((frame: Frame, line: number) => string | undefined) | Readonly<Record<string, string>>

/** A recording, and the truth about it. */
export interface ConformanceRecording<Frame = unknown> {
  /** The default is the file's name. */
  readonly name?: string | undefined
  readonly recording: RecordingSource
  readonly subagents: ReadonlyArray<ExpectedSubagent>
  readonly owners: Owners<Frame>
  /** Every background task. Without it, their ends are not compared with the truth. */
  readonly tasks?: ReadonlyArray<ExpectedTask> | undefined
  /** Ids that may be listed or not. */
  readonly mayAlsoList?: ReadonlyArray<string> | undefined
  /** The diagnostics that the recording is meant to give, in order. */
  readonly diagnostics?: ReadonlyArray<DiagnosticCode> | undefined
  /** For a wire with too few keys to keep these the same under late and repeated frames. */
  readonly mayVary?: ReadonlyArray<"result" | "usage"> | undefined
  /** The promises that this wire cannot keep, each with the reason. They make no check. */
  readonly waive?: Partial<Record<PromiseName, string>> | undefined
}

/** What the conformance suite checks. */
export interface ConformanceOptions<Frame = unknown> extends Seeded {
  readonly adapter: Adapter
  readonly recordings: ReadonlyArray<ConformanceRecording<Frame>>
  /** Recordings of which `detect` must claim no frame, besides the suite's own samples of the wires that it knows. */
  readonly others?: ReadonlyArray<RecordingSource> | undefined
}

/** What a check is given. */
export interface Case extends Omit<ConformanceRecording, "owners">, Seeded {
  readonly adapter: Adapter
  readonly steps: ReadonlyArray<PlayStep>
  readonly foreign: ReadonlyArray<ForeignFrame>
  readonly ownerOf: (step: PlayStep) => string | undefined
  /** The recording, played as it is. */
  readonly played: Played
}
