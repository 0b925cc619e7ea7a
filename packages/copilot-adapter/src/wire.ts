// The parts of Copilot's frames that Rollcall reads. Unknown fields pass.

import { nullish, WireCount } from "@agent-rollcall/core/internal/shapes"
import * as Schema from "effect/Schema"

const Id = Schema.NonEmptyString
const Text = nullish(Schema.String)
const Count = nullish(WireCount)
const Flag = nullish(Schema.Boolean)
const Anything = Schema.optional(Schema.Unknown)

export const Opened = Schema.Struct({
  sessionId: Text,
  selectedModel: Text,
  reasoningEffort: Text,
  context: nullish(Schema.Struct({ cwd: Text })),
  alreadyInUse: Flag,
  sessionWasActive: Flag,
})
export type Opened = typeof Opened.Type

export const Changed = Schema.Struct({ title: Text, cwd: Text, reasoningEffort: Text, intent: Text })
export const Window = Schema.Struct({ tokenLimit: Count, currentTokens: Count })
export const Idle = Schema.Struct({ aborted: Flag })
export const Fault = Schema.Struct({ message: Text, error: Text })

export const Started = Schema.Struct({
  toolCallId: Text,
  parentId: Text,
  agentDisplayName: Text,
  agentName: Text,
  agentType: Text,
  model: Text,
  executionMode: Text,
})
export type Started = typeof Started.Type

export const Configured = Schema.Struct({ model: Text, reasoningEffort: Text, multiTurn: Flag })
export const Completed = Schema.Struct({ cancelled: Flag })

export const Prompt = Schema.Struct({ content: Schema.String, messageId: Text, interactionId: Text, delivery: Text })
export type Prompt = typeof Prompt.Type

export const Step = Schema.Struct({ turnId: Text, interactionId: Text })
export type Step = typeof Step.Type

export const Message = Schema.Struct({
  messageId: Id,
  content: Text,
  reasoningText: Text,
  toolRequests: nullish(Schema.Array(Schema.Unknown)),
  turnId: Text,
  interactionId: Text,
  apiCallId: Text,
  model: Text,
  outputTokens: Count,
  chunkIndex: Count,
  chunkCount: Count,
})
export type Message = typeof Message.Type

export const Delta = Schema.Struct({ messageId: Text, deltaContent: Schema.String })
export const ShellOutput = Schema.Struct({ toolCallId: Id, text: Schema.String })

export const ToolStart = Schema.Struct({ toolCallId: Id, toolName: Id, arguments: Anything, turnId: Text })
export type ToolStart = typeof ToolStart.Type

export const ToolEnd = Schema.Struct({
  toolCallId: Id,
  success: Schema.Boolean,
  result: nullish(Schema.Struct({ content: Text })),
  error: nullish(Schema.Struct({ message: Text })),
})
export type ToolEnd = typeof ToolEnd.Type

export const Request = Schema.Struct({ requestId: Id })

export const Notice = Schema.Struct({
  kind: Schema.Struct({ type: Schema.String, shellId: Text, exitCode: nullish(Schema.Number) }),
})

const tokens = {
  inputTokens: Count,
  outputTokens: Count,
  cacheReadTokens: Count,
  cacheWriteTokens: Count,
  reasoningTokens: Count,
}
const Tokens = Schema.Struct(tokens)
export type Tokens = typeof Tokens.Type

export const Usage = Schema.Struct({ ...tokens, apiCallId: Text, model: Text })
export type Usage = typeof Usage.Type
export const UsageRecord = Schema.Struct({ usage: Usage })

const ModelMetrics = Schema.Struct({ requests: Schema.Struct({ count: WireCount }), usage: Tokens })
const AgentMetrics = Schema.Struct({ modelMetrics: Schema.Record({ key: Schema.String, value: ModelMetrics }) })
export const Shutdown = Schema.Struct({
  agentMetrics: nullish(Schema.Record({ key: Schema.String, value: AgentMetrics })),
})
export type Shutdown = typeof Shutdown.Type
