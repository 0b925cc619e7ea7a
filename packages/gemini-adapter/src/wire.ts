// The fields of Gemini CLI's saved rows that Rollcall reads.

import { nullish, Timestamp, WireCount } from "@agent-rollcall/core/internal/shapes"
import * as Schema from "effect/Schema"

const Anything = Schema.optional(Schema.Unknown)

const ToolCall = Schema.Struct({
  id: Schema.String,
  name: Schema.String,
  status: Schema.String,
  timestamp: nullish(Schema.String),
  agentId: nullish(Schema.String),
  args: Anything,
  result: Anything,
  resultDisplay: Anything,
})
export type ToolCall = typeof ToolCall.Type

const Count = nullish(WireCount)

export const Message = Schema.Struct({
  id: Schema.String,
  type: Schema.String,
  timestamp: Timestamp,
  content: Anything,
  model: nullish(Schema.String),
  thoughts: nullish(Schema.Array(Schema.Unknown)),
  tokens: nullish(
    Schema.Struct({ input: WireCount, output: WireCount, cached: Count, thoughts: Count, tool: Count, total: Count }),
  ),
  toolCalls: nullish(Schema.Array(ToolCall)),
})
export type Message = typeof Message.Type
