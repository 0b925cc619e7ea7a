// The Schemas of subagents, their events and their Stop.

import type * as Plain from "@agent-rollcall/core"
import * as Schema from "effect/Schema"
import { Amount, Forgotten, later, named, Strings, Text, viewFields } from "./fields.ts"

export type EndStatus = Plain.EndStatus
/** How a run ended. `unknown` means that its end was never seen. */
export const EndStatus = named<EndStatus>("EndStatus")(
  Schema.Literals(["completed", "failed", "interrupted", "cancelled", "unknown"]),
)

export type Status = Plain.Status
/** Where a subagent stands: open, or ended. */
export const Status = named<Status>("Status")(Schema.Literals(["pending", "running", "waiting", ...EndStatus.literals]))

export type WaitReason = Plain.WaitReason
/** What a `waiting` thread waits on. */
export const WaitReason = named<WaitReason>("WaitReason")(
  Schema.Literals(["approval", "input", "children", "background", "dependencies"]),
)

export type EndCause = Plain.EndCause
/** What ended a run. */
export const EndCause = named<EndCause>("EndCause")(
  Schema.Literals([
    "reported",
    "cancel_requested",
    "timeout",
    "budget_exhausted",
    "superseded",
    "dependency_failed",
    "shutdown",
    "idle",
    "system_error",
    "unloaded",
    "lost_sight",
    "parent_interrupted",
    "status_patch",
    "call_returned",
    "hearsay",
    "stop_unconfirmed",
    "process_exited",
    "connection_lost",
    "host_restarted",
  ]),
)

export type IncompleteReason = Plain.IncompleteReason
/** Why a usage figure may be lower than what was spent. */
export const IncompleteReason = named<IncompleteReason>("IncompleteReason")(
  Schema.Literals([
    "still_open",
    "not_reported",
    "partly_reported",
    "call_abandoned",
    "end_not_seen",
    "inherited_estimated",
  ]),
)

export type Tokens = Plain.Tokens
/** Counts of tokens that were spent. */
export const Tokens = named<Tokens>("Tokens")(
  Schema.Struct({
    inputTokens: Schema.Natural,
    cachedInputTokens: Schema.Natural,
    outputTokens: Schema.Natural,
    cacheWriteTokens: Schema.optional(Schema.Natural),
    hourCacheWriteTokens: Schema.optional(Schema.Natural),
    reasoningTokens: Schema.optional(Schema.Natural),
  }),
)

export type Usage = Plain.Usage
/** Spend over all runs. It is never overstated, and exact when `complete`. */
export const Usage = named<Usage>("Usage")(
  Schema.Struct({
    ...Tokens.fields,
    complete: Schema.Boolean,
    incompleteReason: Schema.NullOr(IncompleteReason),
    unsplitTokens: Schema.optional(Schema.Natural),
  }),
)

export type Stopper = Plain.Stopper
/** Who asked for an end. */
export const Stopper = named<Stopper>("Stopper")(Schema.Literals(["app", "guard"]))

export type Abilities = Plain.Abilities
/** Which of `stop` and `send` would be passed on to the provider now. */
export const Abilities = named<Abilities>("Abilities")(Schema.Struct({ stop: Schema.Boolean, send: Schema.Boolean }))

export type Json = Plain.Json
/** What `setAppData` takes. */
export const Json: Schema.Codec<Json> = Schema.Json

export type EarlierRun = Plain.EarlierRun
/** A run that a follow-up came after. */
export const EarlierRun = named<EarlierRun>("EarlierRun")(
  Schema.Struct({
    run: Schema.Natural,
    status: EndStatus,
    cause: Schema.NullOr(EndCause),
    stoppedBy: Schema.NullOr(Stopper),
    result: Text,
    error: Text,
    startedAt: Amount,
    endedAt: Amount,
    omittedMs: Schema.optional(Schema.Finite),
  }),
)

export type Subagent = Plain.Subagent
/** One child agent. A record that was stored by an earlier release decodes with blanks for the fields that it lacks. */
export const Subagent = named<Subagent>("Subagent")(
  Schema.Struct({
    id: Schema.String,
    parentId: Text,
    rootId: Schema.String,
    provider: Schema.String,
    origin: Schema.Literals(["provider", "app"]),
    status: Status,
    waitingOn: Schema.NullOr(WaitReason),
    cause: Schema.NullOr(EndCause),
    inferred: Schema.Boolean,
    run: Schema.Natural,
    name: Text,
    nickname: Text,
    role: Text,
    model: Text,
    prompt: Text,
    spawnCallId: Text,
    rootTurnId: Text,
    activity: Text,
    result: Text,
    error: Text,
    usage: Usage,
    costUsd: Amount,
    contextTokens: Schema.NullOr(Schema.Natural),
    steps: Schema.Natural,
    toolCalls: Schema.Natural,
    startedAt: Amount,
    endedAt: Amount,
    truncated: Schema.Array(
      Schema.Literals(["name", "nickname", "role", "model", "prompt", "activity", "result", "error"]),
    ),
    runStartedAt: later(Amount, null),
    lastActivityAt: later(Amount, null),
    earlierRuns: later(Schema.Array(EarlierRun), []),
    can: later(Abilities, { stop: false, send: false }),
    stoppedBy: later(Schema.NullOr(Stopper), null),
    estimatedCostUsd: later(Amount, null),
    unpricedModels: later(Strings, []),
    effort: later(Text, null),
    cwd: later(Text, null),
    summary: later(Text, null),
    phase: later(Text, null),
    outputFile: later(Text, null),
    contextWindow: later(Schema.NullOr(Schema.Natural), null),
    appData: later(Json, null),
  }),
)

export type Abandoned = Plain.Abandoned
/** The tool calls and requests that were open when a run ended, and so ended with it. */
export const Abandoned = named<Abandoned>("Abandoned")(Schema.Struct({ toolCalls: Strings, requests: Strings }))

export type SubagentEvent = Plain.SubagentEvent
/** A child started, changed or ended. */
export const SubagentEvent = named<SubagentEvent>("SubagentEvent")(
  Schema.Struct({
    seq: Schema.Natural,
    type: Schema.Literals(["started", "updated", "ended"]),
    at: Schema.Finite,
    subagent: Subagent,
    abandoned: Schema.optionalKey(Abandoned),
  }),
)

export type View = Plain.View
/** Every subagent as of event `seq`, parents before their children. */
export const View = named<View>("View")(Schema.Struct({ seq: Schema.Natural, subagents: Schema.Array(Subagent) }))

export type Change =
  | ({ readonly type: "view"; readonly missedEvents: boolean } & View)
  | SubagentEvent
  | { readonly type: "forgotten"; readonly rootId: string }
/** What `changes` gives: a view to start from, an event, or the notice that a root was forgotten. */
export const Change = named<Change>("Change")(
  Schema.Union([Schema.Struct({ ...viewFields, ...View.fields }), SubagentEvent, Forgotten]),
)

export type Turn = Plain.Turn
/** The latest turn of a root. */
export const Turn = named<Turn>("Turn")(
  Schema.Struct({
    id: Text,
    threadId: Schema.String,
    rootId: Schema.String,
    provider: Schema.String,
    status: Status,
    cause: Schema.NullOr(EndCause),
    result: Text,
    error: Text,
    usage: Usage,
    steps: Schema.Natural,
    treeCostUsd: Amount,
    stoppedBy: Schema.optionalKey(Stopper),
    willWake: Schema.optionalKey(Schema.Literals(["goal", "timer"])),
  }),
)

export type Item = Plain.Item
/** One thing that a child said or did. */
export const Item = named<Item>("Item")(
  Schema.Union([
    Schema.Struct({
      kind: Schema.Literal("text"),
      id: Schema.String,
      role: Schema.Literals(["user", "assistant"]),
      text: Schema.String,
    }),
    Schema.Struct({ kind: Schema.Literal("tool_call"), id: Schema.String, name: Schema.String, input: Schema.Unknown }),
    Schema.Struct({
      kind: Schema.Literal("tool_result"),
      id: Schema.String,
      output: Schema.String,
      isError: Schema.Boolean,
    }),
    Schema.Struct({
      kind: Schema.Literal("request"),
      id: Schema.String,
      reason: WaitReason,
      callId: Text,
      summary: Text,
    }),
  ]),
)

export type ItemEvent = Plain.ItemEvent
/** An item, and whose it is. */
export const ItemEvent = named<ItemEvent>("ItemEvent")(
  Schema.Struct({
    subagentId: Schema.String,
    rootId: Schema.String,
    run: Schema.Natural,
    at: Schema.Finite,
    item: Item,
  }),
)

export type Diagnostic = Plain.Diagnostic
/** Something was wrong with the input or a listener. Work went on. */
export const Diagnostic = named<Diagnostic>("Diagnostic")(
  Schema.Struct({
    code: Schema.Literals([
      "invalid_json",
      "invalid_frame",
      "line_too_long",
      "wrong_adapter",
      "adapter_failed",
      "listener_failed",
      "request_failed",
      "store_failed",
      "invalid_parent",
      "id_collision",
      "pending_dropped",
      "never_visible",
      "connection_ended",
      "missing_file",
      "unlisted_child",
      "text_not_forwarded",
      "unpriced_spend",
    ]),
    message: Schema.String,
    provider: Text,
    line: Amount,
    file: Schema.optionalKey(Schema.String),
  }),
)

export type Filter = Plain.Filter
/** Which subagents to list. */
export const Filter = named<Filter>("Filter")(
  Schema.Struct({
    rootId: Schema.optional(Schema.String),
    provider: Schema.optional(Schema.String),
    status: Schema.optional(Schema.Union([Status, Schema.Array(Status)])),
  }),
)

export type StopOptions = Plain.StopOptions
/** How far a Stop reaches. */
export const StopOptions = named<StopOptions>("StopOptions")(
  Schema.Struct({
    scope: Schema.optional(Schema.Literals(["tree", "turn"])),
    turnId: Schema.optional(Schema.String),
    includeAppOwned: Schema.optional(Schema.Boolean),
  }),
)

export type StopResult = Plain.StopResult
/** Everyone whom a Stop asked. The `unconfirmed` may still be at work. */
export const StopResult = named<StopResult>("StopResult")(
  Schema.Struct({
    confirmed: Strings,
    unconfirmed: Schema.Array(Schema.Struct({ id: Schema.String, reason: Schema.String })),
    mayHaveUnseenChildren: Schema.optional(Schema.Literal(true)),
  }),
)
