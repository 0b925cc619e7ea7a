import type { Adapter, DiagnosticCode, Status } from "@agent-rollcall/core"
import type { Seeded } from "../deliveries/kinds.ts"
import type { Played } from "../play/play.ts"
import type { RecordingSource, Step } from "../play/steps.ts"
import type { PromiseName } from "./promises.ts"

/** How a child stands once the recording is over. What is left out is not checked. */
export interface ExpectedSubagent {
  readonly id: string
  readonly status: Status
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
  /** Other providers' recordings, of which `detect` must claim no frame. */
  readonly others?: ReadonlyArray<RecordingSource> | undefined
}

/** What a check is given. */
export interface Case extends Omit<ConformanceRecording, "owners">, Seeded {
  readonly adapter: Adapter
  readonly steps: ReadonlyArray<Step>
  readonly otherSteps: ReadonlyArray<Step>
  readonly ownerOf: (step: Step) => string | undefined
  /** The recording, played as it is. */
  readonly played: Played
}
