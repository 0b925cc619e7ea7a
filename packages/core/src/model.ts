// Plain types, so that the plain API shows no Effect type. `schemas.ts` holds their Schemas.

/** The status of a run that has not ended. */
export type OpenStatus = "pending" | "running" | "waiting"
/** How a run ended. `unknown` means that its end was never seen. */
export type EndStatus = "completed" | "failed" | "interrupted" | "cancelled" | "unknown"
/** Where a subagent stands: open, or ended. */
export type Status = OpenStatus | EndStatus

/** What a `waiting` thread waits on. */
export type WaitReason = "approval" | "input" | "children" | "background" | "dependencies"

/** What makes a root begin a turn that nobody sent. */
export type WakeReason = "goal" | "timer"

/** Why the app cancelled a child of its own. */
export type CancelCause =
  | "cancel_requested"
  | "timeout"
  | "budget_exhausted"
  | "superseded"
  | "dependency_failed"
  | "shutdown"

/** What suggests an end. It becomes the `cause`, unless a report follows. */
export type HintSource =
  | "idle"
  | "system_error"
  | "unloaded"
  | "lost_sight"
  | "parent_interrupted"
  | "status_patch"
  | "call_returned"
  | "hearsay"

/** What ended a run. All but `reported` and the app's own causes are inferred. */
export type EndCause =
  | "reported"
  | CancelCause
  | HintSource
  | "stop_unconfirmed"
  | "process_exited"
  | "connection_lost"
  | "host_restarted"

/** Why a usage figure may be lower than what was spent. */
export type IncompleteReason =
  | "still_open"
  | "not_reported"
  | "partly_reported"
  | "call_abandoned"
  | "end_not_seen"
  | "inherited_estimated"

/** Counts of tokens that were spent. */
export interface Tokens {
  /** Includes cached tokens. */
  readonly inputTokens: number
  readonly cachedInputTokens: number
  /** Includes reasoning tokens. */
  readonly outputTokens: number
}

/** Spend over all runs. It is never overstated, and exact when `complete`. */
export interface Usage extends Tokens {
  readonly complete: boolean
  readonly incompleteReason: IncompleteReason | null
}

/** The fields of a record that are cut at `limits.textBytes`. */
export type TextField = "name" | "nickname" | "role" | "model" | "prompt" | "activity" | "result" | "error"

/** One child agent. A record is immutable, and keeps its identity until the child changes. */
export interface Subagent {
  /** The provider's own id, after the connection's prefix. */
  readonly id: string
  /** Null directly under a root. */
  readonly parentId: string | null
  readonly rootId: string
  readonly provider: string
  readonly origin: "provider" | "app"
  readonly status: Status
  /** Set while `waiting`. */
  readonly waitingOn: WaitReason | null
  /** Set once ended. */
  readonly cause: EndCause | null
  /** True when the end was deduced, so that the provider's own report may still correct it. */
  readonly inferred: boolean
  /** Counts from 1. A follow-up is a new run of the same child. */
  readonly run: number
  /** What its parent called it, or else its nickname. */
  readonly name: string | null
  /** A name that the provider made up for it. */
  readonly nickname: string | null
  readonly role: string | null
  readonly model: string | null
  readonly prompt: string | null
  /** The parent's tool call that spawned the child. */
  readonly spawnCallId: string | null
  /** The root's turn that started the current run. */
  readonly rootTurnId: string | null
  /** What an open child is doing now. */
  readonly activity: string | null
  readonly result: string | null
  readonly error: string | null
  /** The child's own spend, without its descendants'. */
  readonly usage: Usage
  /** Its own spend in dollars, where that is known. It is exact when `usage` is. */
  readonly costUsd: number | null
  /** The size of the latest request. It is no spend: never add it up. */
  readonly contextTokens: number | null
  /** Model calls counted in `usage`. */
  readonly steps: number
  /** Tool calls in the current run. */
  readonly toolCalls: number
  /** When the first run began, in epoch milliseconds. Null in a recording with no times. */
  readonly startedAt: number | null
  readonly endedAt: number | null
  /** The fields that were cut at the text limit. */
  readonly truncated: ReadonlyArray<TextField>
}

/** The tool calls and requests that were open when a run ended, and so ended with it. */
export interface Abandoned {
  readonly toolCalls: ReadonlyArray<string>
  readonly requests: ReadonlyArray<string>
}

/** For each child, `started` and `ended` alternate. A parent is announced before its child. */
export interface SubagentEvent {
  readonly seq: number
  readonly type: "started" | "updated" | "ended"
  /** Epoch milliseconds; 0 in a recording with no times. */
  readonly at: number
  readonly subagent: Subagent
  /** On `ended` only. */
  readonly abandoned?: Abandoned
}

/** The latest turn of a root. Before its first, the status is `pending`. */
export interface Turn extends Pick<Subagent, "rootId" | "provider" | "status" | "cause" | "result" | "error"> {
  /** What its children have as `rootTurnId`. Null until the provider has named it. */
  readonly id: string | null
  /** The provider's id of the root. */
  readonly threadId: string
  /** The root's own spend over all its turns. */
  readonly usage: Usage
  /** Model calls counted in `usage`. */
  readonly steps: number
  /** What the provider has billed so far for the root and its own children together, if it says. */
  readonly treeCostUsd: number | null
  /** Set while the root will begin another turn by itself. */
  readonly willWake?: WakeReason
}

/** Every subagent as of event `seq`, parents before their children. */
export interface View {
  readonly seq: number
  readonly subagents: ReadonlyArray<Subagent>
}

/** One thing that a child said or did. A tool result has the id of its call. */
export type Item =
  | { readonly kind: "text"; readonly id: string; readonly role: "user" | "assistant"; readonly text: string }
  | { readonly kind: "tool_call"; readonly id: string; readonly name: string; readonly input: unknown }
  | { readonly kind: "tool_result"; readonly id: string; readonly output: string; readonly isError: boolean }
  | {
      readonly kind: "request"
      readonly id: string
      readonly reason: WaitReason
      readonly callId: string | null
      readonly summary: string | null
    }

/** An item, and whose it is. */
export interface ItemEvent {
  readonly subagentId: string
  readonly rootId: string
  readonly run: number
  readonly at: number
  readonly item: Item
}

/** Whose frame this is. `foreign` is a thread that is not, or not yet, known as a root or a child. */
export interface FrameTag {
  readonly owner: "root" | "child" | "foreign" | "connection"
  readonly subagentId: string | null
  readonly rootId: string | null
  /** The provider waits for an answer, whoever the owner is. */
  readonly isRequest: boolean
}

/** The kind of a diagnostic. Later releases may add more. */
export type DiagnosticCode =
  | "invalid_json"
  | "invalid_frame"
  | "line_too_long"
  | "wrong_adapter"
  | "adapter_failed"
  | "listener_failed"
  | "request_failed"
  | "store_failed"
  | "invalid_parent"
  | "id_collision"
  | "pending_dropped"
  | "never_visible"
  | "connection_ended"
  | "missing_file"
  | "unlisted_child"

/** Something was wrong with the input or a listener. Work went on. */
export interface Diagnostic {
  readonly code: DiagnosticCode
  readonly message: string
  readonly provider: string | null
  /** The line given to `push`, or else the frame's number on its connection. */
  readonly line: number | null
  /** The file that `line` is in, for a connection that reads files. */
  readonly file?: string
}

/** How the lifecycle took one signal: the answer to "why is this child in this state?" */
export interface Trace {
  /** The id that the thread has, or will have once it registers. */
  readonly subagentId: string
  /** Null for a tick of the clock and for the end of a connection. */
  readonly line: number | null
  readonly signal: string
  /** The number of the rule in the lifecycle manual. */
  readonly rule: number
  readonly reason: string
  /** The state afterwards. */
  readonly status: Status
  readonly run: number
  readonly visible: boolean
}

/** Whether a status is `pending`, `running` or `waiting`. */
export const isOpen = (status: Status): status is OpenStatus =>
  status === "pending" || status === "running" || status === "waiting"
