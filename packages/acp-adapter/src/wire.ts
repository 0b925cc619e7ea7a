// The fields of ACP v1 and v2 that are read. States, stop reasons and content types are open sets, so they are strings.

import { nullish, WireCount } from "@agent-rollcall/core/internal/shapes"
import * as Model from "@agent-rollcall/core/internal/schemas"
import * as Schema from "effect/Schema"

const Text = nullish(Schema.String)

const Anything = Schema.optional(Schema.Unknown)

const Block = Schema.Struct({ type: Schema.String, text: Schema.optional(Schema.Unknown) })

/** It is unstable in ACP, so it is checked apart: a change in it must not hide the end that it comes with. */
export const Usage = Schema.Struct({
  totalTokens: WireCount,
  inputTokens: WireCount,
  outputTokens: WireCount,
  thoughtTokens: nullish(WireCount),
  cachedReadTokens: nullish(WireCount),
  cachedWriteTokens: nullish(WireCount),
})

export const State = Schema.Struct({
  state: Schema.String,
  stopReason: Text,
  error: Schema.optional(Schema.Unknown),
  usage: Schema.optional(Schema.Unknown),
  background: nullish(Schema.Array(Schema.Unknown)),
})
export type State = typeof State.Type

export const Notification = Schema.Struct({
  sessionId: Schema.NonEmptyString,
  update: Schema.Struct({ sessionUpdate: Schema.String }),
})

const Capabilities = nullish(Schema.Struct({ cancel: nullish(Schema.Object) }))

export const SubagentUpdate = Schema.Struct({
  sessionId: Schema.NonEmptyString,
  title: Text,
  description: Text,
  capabilities: Capabilities,
  state: nullish(State),
  cwd: Anything,
  _meta: Schema.optional(Schema.Unknown),
})
export type SubagentUpdate = typeof SubagentUpdate.Type

/** `subagent_spawned` and `subagent_state_update`, of the earlier draft. */
export const DraftUpdate = Schema.Struct({
  subagentSessionId: Schema.NonEmptyString,
  name: Text,
  task: Text,
  state: Text,
  error: Schema.optional(Schema.Unknown),
  capabilities: Capabilities,
  _meta: Schema.optional(Schema.Unknown),
})
export type DraftUpdate = typeof DraftUpdate.Type

const Told = Schema.NullOr(Schema.String)

/** The `_meta.rollcall` of an agent that is built on Rollcall. */
export const Relayed = Schema.Struct({
  run: Schema.NonNegativeInt,
  status: Model.Status,
  waitingOn: Schema.NullOr(Model.WaitReason),
  cause: Schema.NullOr(Model.EndCause),
  inferred: Schema.Boolean,
  result: Told,
  error: Told,
  nickname: Told,
  model: Told,
  spawnCallId: Told,
  usage: Model.Usage,
  steps: WireCount,
  costUsd: Schema.NullOr(Schema.JsonNumber),
  // An earlier Rollcall sends none of these.
  effort: Text,
  cwd: Text,
  summary: Text,
  phase: Text,
  outputFile: Text,
  contextWindow: nullish(WireCount),
})
export type Relayed = typeof Relayed.Type

export const Chunk = Schema.Struct({ messageId: Text, content: Block })
export type Chunk = typeof Chunk.Type

export const Message = Schema.Struct({
  messageId: Schema.String,
  content: nullish(Schema.Array(Block)),
  senderSessionId: Text,
  recipientSessionId: Text,
})
export type Message = typeof Message.Type

const ToolContent = Schema.Struct({
  type: Schema.String,
  content: Schema.optional(Schema.Unknown),
  terminalId: Anything,
})
export type ToolContent = typeof ToolContent.Type

export const ToolCall = Schema.Struct({
  toolCallId: Schema.String,
  name: Text,
  title: Text,
  status: Text,
  content: nullish(Schema.Array(ToolContent)),
  rawInput: Schema.optional(Schema.Unknown),
  rawOutput: Schema.optional(Schema.Unknown),
  capabilities: Anything,
  _meta: Anything,
})
export type ToolCall = typeof ToolCall.Type

export const ToolChunk = Schema.Struct({ toolCallId: Schema.String, content: ToolContent })
export type ToolChunk = typeof ToolChunk.Type

export const Terminal = Schema.Struct({
  terminalId: Schema.String,
  command: Text,
  output: Anything,
  exitStatus: Anything,
  capabilities: Anything,
})
export type Terminal = typeof Terminal.Type

export const TerminalChunk = Schema.Struct({ terminalId: Schema.String, data: Schema.String })

export const UsageUpdate = Schema.Struct({ used: WireCount, size: Anything, cost: Anything })
export type UsageUpdate = typeof UsageUpdate.Type
