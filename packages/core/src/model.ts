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
  /** The part of the input that was written to a cache. It is left out unless the provider has reported some. */
  readonly cacheWriteTokens?: number | undefined
  /** The part of that which is cached for an hour, at a higher price. It is left out likewise. */
  readonly hourCacheWriteTokens?: number | undefined
  /** The part of the output that was reasoning. It is left out likewise. */
  readonly reasoningTokens?: number | undefined
}

/** Spend over all runs. It is never overstated, and exact when `complete`. */
export interface Usage extends Tokens {
  readonly complete: boolean
  readonly incompleteReason: IncompleteReason | null
  /** Further tokens that the provider did not split into input and output. It is left out unless there are some. */
  readonly unsplitTokens?: number | undefined
}

/** The fields of a record that are cut at `limits.textBytes`. */
export type TextField = "name" | "nickname" | "role" | "model" | "prompt" | "activity" | "result" | "error"

/** Who asked for an end. */
export type Stopper = "app" | "guard"

/** Which of `stop` and `send` would be passed on to the provider now. */
export interface Abilities {
  readonly stop: boolean
  readonly send: boolean
}

/** What `JSON.stringify` writes and `JSON.parse` gives back. */
export type Json = null | boolean | number | string | ReadonlyArray<Json> | { readonly [key: string]: Json }

/** A run that a follow-up came after. */
export interface EarlierRun {
  readonly run: number
  /** `unknown` if the next run began and this one's end was not seen. */
  readonly status: EndStatus
  /** Null if its end was not seen. */
  readonly cause: EndCause | null
  readonly stoppedBy: Stopper | null
  readonly result: string | null
  readonly error: string | null
  readonly startedAt: number | null
  readonly endedAt: number | null
  /** On the first run, once runs after it are no longer kept: how long those lasted together. */
  readonly omittedMs?: number | undefined
}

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
  /** Its own spend in dollars, as far as that is reported. `spending` tells whether a part is missing. */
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
  /** When the current run began. */
  readonly runStartedAt: number | null
  /** When it last showed work. While nothing else changes, this moves in steps of `limits.activityMs`. */
  readonly lastActivityAt: number | null
  /** The runs before the current one, oldest first. Past `limits.earlierRuns`, the first and the latest are kept. */
  readonly earlierRuns: ReadonlyArray<EarlierRun>
  readonly can: Abilities
  /** Who asked the current run to stop, if anyone did. Null if its parent stopped it. */
  readonly stoppedBy: Stopper | null
  /** Its own spend at `prices`: a lower bound when `usage` is. Null with no prices, no usage, or an unpriced model. */
  readonly estimatedCostUsd: number | null
  /** The models that it used and that have no price. `unknown` stands for one that the provider did not name. */
  readonly unpricedModels: ReadonlyArray<string>
  /** How hard its model is told to reason, in the provider's own word. */
  readonly effort: string | null
  /** The folder in which it works. */
  readonly cwd: string | null
  /** The provider's account of how far the current run has got. */
  readonly summary: string | null
  /** The phase of the workflow that it belongs to, or that it has reached. */
  readonly phase: string | null
  /** The file to which the provider writes its output. */
  readonly outputFile: string | null
  /** The most tokens that one request of its model may hold. */
  readonly contextWindow: number | null
  /** What the app gave to `setAppData`. */
  readonly appData: Json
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
  /** Set once the turn has ended, if a Stop was asked of it: by whom. */
  readonly stoppedBy?: Stopper
  /** Set while the root will begin another turn by itself. */
  readonly willWake?: WakeReason
}

/** What several threads have spent together. */
export interface Spending {
  readonly usage: Usage
  /** The dollars that providers have reported. Null if none has. */
  readonly costUsd: number | null
  /** False if a part is missing from `costUsd`, which is then a lower bound. */
  readonly costComplete: boolean
  /** The tokens at `prices`. Null if none could be priced. */
  readonly estimatedCostUsd: number | null
  /**
   * False if a part is missing from `estimatedCostUsd`, which is then a lower bound. Tokens that are known only as a
   * sum get the lowest rate that they could have had, so this can be false even with complete usage.
   */
  readonly estimateComplete: boolean
  readonly unpricedModels: ReadonlyArray<string>
}

/** The first that holds: someone in the tree waits for a person, someone works, only background work is left, or none. */
export type RootState = "needs_input" | "working" | "monitoring" | "idle"

/** One conversation, with all that works under it. The fields of `Spending` are the root's own, without its children. */
export interface RootRecord extends Spending {
  /** What its subagents have as `rootId`. */
  readonly id: string
  readonly provider: string
  /** The provider's own id, which `resume` takes. */
  readonly threadId: string
  readonly state: RootState
  /** The provider's title, or else the first prompt. */
  readonly title: string | null
  readonly cwd: string | null
  readonly model: string | null
  /** The latest turn. Null before the first. */
  readonly turn: Turn | null
  /** How many subagents it has, at any depth. */
  readonly subagentCount: number
  /** How many of those are open. */
  readonly openCount: number
  /** How many of those wait for a person. */
  readonly waitingCount: number
  /** How many background tasks are open. */
  readonly taskCount: number
  /** The spend of the root and all its subagents. */
  readonly tree: Spending
  readonly startedAt: number | null
  /** The latest of the whole tree. */
  readonly lastActivityAt: number | null
  /** What the app gave to `setAppData`. */
  readonly appData: Json
  /** Set if it may have subagents that are not listed, as when its agent does not report them. */
  readonly mayHaveUnseenChildren?: true | undefined
}

/** What a background task is. Later releases may tell more kinds from `other`. */
export type TaskKind = "shell" | "monitor" | "other"

/** Work that goes on in the background and has no model, such as a shell command. It is no subagent. */
export interface Task extends Pick<
  Subagent,
  "rootId" | "provider" | "status" | "cause" | "inferred" | "stoppedBy" | "outputFile" | "startedAt" | "endedAt" | "can"
> {
  readonly id: string
  /** The subagent that started it, or else the root. */
  readonly ownerId: string
  readonly kind: TaskKind
  readonly description: string | null
}

/** A cap of the guard. */
export type GuardCap = "tokensPerChild" | "tokensPerRoot" | "usdPerRoot" | "silentMs"

/** A child or a root has passed a cap. */
export interface GuardTrip {
  readonly cap: GuardCap
  /** What the cap was set to. */
  readonly limit: number
  /** The tokens, dollars or milliseconds that passed it. */
  readonly reached: number
  readonly rootId: string
  /** Null for a cap on a root. */
  readonly subagentId: string | null
  /** With `stop`, a Stop has begun. */
  readonly action: "notify" | "stop"
  readonly at: number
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

/** One step of a plan. */
export interface PlanStep {
  readonly text: string
  readonly status: "pending" | "in_progress" | "completed"
}

/** What a child thought, or means to do. Each version of a plan is an item of its own, and replaces the one before. */
export type Thought =
  | { readonly kind: "reasoning"; readonly id: string; readonly text: string }
  | {
      readonly kind: "plan"
      readonly id: string
      readonly text: string | null
      readonly steps: ReadonlyArray<PlanStep>
    }

/** One item of a transcript, with the run that it is from. Requests are left out, since no provider saves them. */
export type TranscriptItem = (Exclude<Item, { readonly kind: "request" }> | Thought) & { readonly run: number }

/** A new item of a child's transcript. */
export interface TranscriptEvent extends Omit<ItemEvent, "item"> {
  readonly item: TranscriptItem
}

/** Why a transcript may lack something. */
export type TranscriptGap = "still_open" | "not_kept" | "partly_kept" | "partly_reported" | "end_not_seen" | "reordered"

/** One page of a child's transcript. */
export interface TranscriptPage {
  readonly items: ReadonlyArray<TranscriptItem>
  /** The `after` of the next page. Null on the last. */
  readonly next: string | null
  /** Whether all the pages together are known to hold everything, to the child's end. */
  readonly complete: boolean
  readonly incompleteReason: TranscriptGap | null
}

/** A piece of text that a child is writing now. The whole follows as the item with the id `itemId`. */
export interface Delta extends Omit<ItemEvent, "item"> {
  readonly kind: "text" | "reasoning" | "tool_result"
  readonly itemId: string
  readonly text: string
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
  | "text_not_forwarded"
  | "unpriced_spend"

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
  /** Why its usage would be a lower bound if the run completed now. Undefined if it would be exact. */
  readonly usageGap?: IncompleteReason | undefined
}

/** Whether a status is `pending`, `running` or `waiting`. */
export const isOpen = (status: Status): status is OpenStatus =>
  status === "pending" || status === "running" || status === "waiting"
