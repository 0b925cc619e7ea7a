// The fields of `codex app-server` frames that Rollcall reads. Others pass unchecked, and sets of names stay open.

import { nullish, WireCount } from "@agent-rollcall/core/internal/shapes"
import * as Schema from "effect/Schema"

const Id = Schema.NonEmptyString
const Text = nullish(Schema.String)
const Figure = nullish(Schema.Number)

const Typed = Schema.Struct({ type: Schema.String })

export const OfThread = Schema.Struct({ threadId: Id, turnId: Text })

export const ThreadStatus = Schema.Struct({ type: Schema.String, activeFlags: nullish(Schema.Array(Schema.String)) })
export type ThreadStatus = typeof ThreadStatus.Type

export const StatusChanged = Schema.Struct({ threadId: Id, status: ThreadStatus })

export const ThreadSpawn = Schema.Struct({
  parent_thread_id: Text,
  agent_path: Text,
  agent_nickname: Text,
  agent_role: Text,
})

export const Thread = Schema.Struct({
  id: Id,
  parentThreadId: Text,
  source: Schema.optional(Schema.Unknown),
  status: nullish(ThreadStatus),
  agentNickname: Text,
  agentRole: Text,
  model: Text,
  reasoningEffort: Text,
  cwd: Text,
  name: Text,
  preview: Text,
  path: Text,
  canAcceptDirectInput: nullish(Schema.Boolean),
  cliVersion: Text,
  forkedFromId: Text,
  historyMode: Text,
  turns: Schema.optional(Schema.Unknown),
})
export type Thread = typeof Thread.Type

export const WithThread = Schema.Struct({ thread: Thread })

export const TurnError = Schema.Struct({ message: Schema.String, additionalDetails: Text })
export type TurnError = typeof TurnError.Type

export const Turn = Schema.Struct({
  id: Id,
  status: Text,
  rootTurnId: Text,
  error: nullish(TurnError),
  items: nullish(Schema.Array(Schema.Unknown)),
  itemsView: Text,
  /** In seconds. */
  startedAt: Figure,
  completedAt: Figure,
})
export type Turn = typeof Turn.Type

export const TurnChanged = Schema.Struct({ threadId: Id, turn: Turn })

export const ErrorNotice = Schema.Struct({ ...OfThread.fields, willRetry: Schema.Boolean, error: TurnError })

export const TokenCounts = Schema.Struct({
  inputTokens: WireCount,
  cachedInputTokens: nullish(WireCount),
  cacheWriteInputTokens: nullish(WireCount),
  outputTokens: WireCount,
  reasoningOutputTokens: nullish(WireCount),
})
export type TokenCounts = typeof TokenCounts.Type

export const UsageUpdated = Schema.Struct({
  ...OfThread.fields,
  tokenUsage: Schema.Struct({ total: TokenCounts, last: nullish(TokenCounts), modelContextWindow: Figure }),
})
export type UsageUpdated = typeof UsageUpdated.Type

export const RequestResolved = Schema.Struct({ threadId: Id, requestId: Schema.Union(Schema.String, Schema.Number) })

export const ItemChanged = Schema.Struct({ ...OfThread.fields, item: Typed })

export const AgentMessage = Schema.Struct({ id: Id, text: Schema.String })

export const UserMessage = Schema.Struct({ id: Id, content: Schema.Array(Schema.Struct({ text: Text })) })

/** Multi-agent version 2. */
export const SubAgentActivity = Schema.Struct({
  id: Id,
  kind: Schema.String,
  agentThreadId: Id,
  agentPath: Text,
  model: Text,
  reasoningEffort: Text,
})

/** Multi-agent version 1. */
export const CollabToolCall = Schema.Struct({
  id: Id,
  tool: Schema.String,
  status: Text,
  receiverThreadIds: nullish(Schema.Array(Id)),
  prompt: Text,
  model: Text,
  reasoningEffort: Text,
  agentsStates: Schema.optional(Schema.Unknown),
})
export type CollabToolCall = typeof CollabToolCall.Type

export const AgentState = Schema.Struct({ status: Schema.String, message: Text })

export const ToolItem = Schema.Struct({
  id: Id,
  status: Text,
  command: Text,
  cwd: Text,
  aggregatedOutput: Text,
  exitCode: Figure,
  changes: nullish(Schema.Array(Schema.Struct({ path: Schema.String }))),
  server: Text,
  tool: Text,
  query: Text,
  path: Text,
  durationMs: Figure,
  revisedPrompt: Text,
  savedPath: Text,
  failure: Schema.optional(Schema.Unknown),
  success: nullish(Schema.Boolean),
  arguments: Schema.optional(Schema.Unknown),
  result: Schema.optional(Schema.Unknown),
  contentItems: Schema.optional(Schema.Unknown),
  error: Schema.optional(Schema.Unknown),
})
export type ToolItem = typeof ToolItem.Type

/** Tokens, as `codex exec` and a rollout spell them. */
export const Counts = Schema.Struct({
  input_tokens: WireCount,
  cached_input_tokens: nullish(WireCount),
  cache_write_input_tokens: nullish(WireCount),
  output_tokens: WireCount,
  reasoning_output_tokens: nullish(WireCount),
})
export type Counts = typeof Counts.Type
