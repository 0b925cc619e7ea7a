// The model as Schemas. Each shares its name with its type, and the annotation keeps the two in step.

import * as Schema from "effect/Schema"
import type * as Model from "./model.ts"

const Text = Schema.NullOr(Schema.String)
const Time = Schema.NullOr(Schema.JsonNumber)
const Count = Schema.NonNegativeInt
const Strings = Schema.Array(Schema.String)

export type EndStatus = Model.EndStatus
/** The Schema of the plain type `EndStatus`. */
export const EndStatus: Schema.Schema<EndStatus> = Schema.Literal(
  "completed",
  "failed",
  "interrupted",
  "cancelled",
  "unknown",
)

export type Status = Model.Status
/** The Schema of the plain type `Status`. */
export const Status: Schema.Schema<Status> = Schema.Union(Schema.Literal("pending", "running", "waiting"), EndStatus)

export type WaitReason = Model.WaitReason
/** The Schema of the plain type `WaitReason`. */
export const WaitReason: Schema.Schema<WaitReason> = Schema.Literal(
  "approval",
  "input",
  "children",
  "background",
  "dependencies",
)

export type EndCause = Model.EndCause
/** The Schema of the plain type `EndCause`. */
export const EndCause: Schema.Schema<EndCause> = Schema.Literal(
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
)

export type IncompleteReason = Model.IncompleteReason
/** The Schema of the plain type `IncompleteReason`. */
export const IncompleteReason: Schema.Schema<IncompleteReason> = Schema.Literal(
  "still_open",
  "not_reported",
  "partly_reported",
  "call_abandoned",
  "end_not_seen",
  "inherited_estimated",
)

const tokenFields = {
  inputTokens: Count,
  cachedInputTokens: Count,
  outputTokens: Count,
  cacheWriteTokens: Schema.optional(Count),
  hourCacheWriteTokens: Schema.optional(Count),
  reasoningTokens: Schema.optional(Count),
}

export type Tokens = Model.Tokens
/** The Schema of the plain type `Tokens`. */
export const Tokens: Schema.Schema<Tokens> = Schema.Struct(tokenFields)

export type Usage = Model.Usage
/** The Schema of the plain type `Usage`. */
export const Usage: Schema.Schema<Usage> = Schema.Struct({
  ...tokenFields,
  complete: Schema.Boolean,
  incompleteReason: Schema.NullOr(IncompleteReason),
  unsplitTokens: Schema.optional(Count),
})

export const Stopper: Schema.Schema<Model.Stopper> = Schema.Literal("app", "guard")

export const TaskKind: Schema.Schema<Model.TaskKind> = Schema.Literal("shell", "monitor", "other")

/** What came out of `JSON.parse` needs no check. */
export const Json: Schema.Schema<Model.Json> = Schema.make(Schema.Unknown.ast)

const EarlierRun: Schema.Schema<Model.EarlierRun> = Schema.Struct({
  run: Count,
  status: EndStatus,
  cause: Schema.NullOr(EndCause),
  stoppedBy: Schema.NullOr(Stopper),
  result: Text,
  error: Text,
  startedAt: Time,
  endedAt: Time,
  omittedMs: Schema.optional(Schema.JsonNumber),
})

/**
 * A record that an app has stored may be from before this field. With `optionalWith` and a default, the whole struct
 * would be a transformation, which `Schema.partial` refuses.
 */
const later = <A>(schema: Schema.Schema<A>, blank: NoInfer<A>): Schema.Schema<A, A | undefined> =>
  Schema.transform(Schema.UndefinedOr(schema), schema, { decode: (value) => value ?? blank, encode: (value) => value })

const SubagentStruct = Schema.Struct({
  id: Schema.String,
  parentId: Text,
  rootId: Schema.String,
  provider: Schema.String,
  origin: Schema.Literal("provider", "app"),
  status: Status,
  waitingOn: Schema.NullOr(WaitReason),
  cause: Schema.NullOr(EndCause),
  inferred: Schema.Boolean,
  run: Count,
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
  costUsd: Schema.NullOr(Schema.JsonNumber),
  contextTokens: Schema.NullOr(Count),
  steps: Count,
  toolCalls: Count,
  startedAt: Time,
  endedAt: Time,
  truncated: Schema.Array(Schema.Literal("name", "nickname", "role", "model", "prompt", "activity", "result", "error")),
  runStartedAt: later(Time, null),
  lastActivityAt: later(Time, null),
  earlierRuns: later(Schema.Array(EarlierRun), []),
  can: later(Schema.Struct({ stop: Schema.Boolean, send: Schema.Boolean }), { stop: false, send: false }),
  stoppedBy: later(Schema.NullOr(Stopper), null),
  estimatedCostUsd: later(Schema.NullOr(Schema.JsonNumber), null),
  unpricedModels: later(Strings, []),
  effort: later(Text, null),
  cwd: later(Text, null),
  summary: later(Text, null),
  phase: later(Text, null),
  outputFile: later(Text, null),
  contextWindow: later(Schema.NullOr(Count), null),
  appData: later(Json, null),
}) satisfies { readonly Type: Subagent }

export type Subagent = Model.Subagent
/** The Schema of the plain type `Subagent`. */
export const Subagent: Schema.Schema<Subagent> = Schema.make(SubagentStruct.ast)

export type Abandoned = Model.Abandoned
/** The Schema of the plain type `Abandoned`. */
export const Abandoned: Schema.Schema<Abandoned> = Schema.Struct({ toolCalls: Strings, requests: Strings })

export type SubagentEvent = Model.SubagentEvent
/** The Schema of the plain type `SubagentEvent`. */
export const SubagentEvent: Schema.Schema<SubagentEvent> = Schema.Struct({
  seq: Count,
  type: Schema.Literal("started", "updated", "ended"),
  at: Schema.JsonNumber,
  subagent: Subagent,
  abandoned: Schema.optionalWith(Abandoned, { exact: true }),
})

export type Item = Model.Item
/** The Schema of the plain type `Item`. */
export const Item: Schema.Schema<Item> = Schema.Union(
  Schema.Struct({
    kind: Schema.Literal("text"),
    id: Schema.String,
    role: Schema.Literal("user", "assistant"),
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
)

export type ItemEvent = Model.ItemEvent
/** The Schema of the plain type `ItemEvent`. */
export const ItemEvent: Schema.Schema<ItemEvent> = Schema.Struct({
  subagentId: Schema.String,
  rootId: Schema.String,
  run: Count,
  at: Schema.JsonNumber,
  item: Item,
})
