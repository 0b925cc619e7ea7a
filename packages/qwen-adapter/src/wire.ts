// The fields of Qwen Code's saved rows that Rollcall reads.

import { nullish, Timestamp, WireCount } from "@agent-rollcall/core/internal/shapes"
import * as Schema from "effect/Schema"

const Part = Schema.Struct({
  text: nullish(Schema.String),
  thought: nullish(Schema.Boolean),
  functionCall: nullish(
    Schema.Struct({ id: nullish(Schema.String), name: Schema.String, args: Schema.optional(Schema.Unknown) }),
  ),
  functionResponse: nullish(
    Schema.Struct({
      id: nullish(Schema.String),
      name: nullish(Schema.String),
      response: Schema.optional(Schema.Unknown),
    }),
  ),
})

export const Usage = Schema.Struct({
  promptTokenCount: nullish(WireCount),
  cachedContentTokenCount: nullish(WireCount),
  candidatesTokenCount: nullish(WireCount),
  thoughtsTokenCount: nullish(WireCount),
  totalTokenCount: nullish(WireCount),
})

export const Shape = Schema.Struct({
  uuid: Schema.String,
  timestamp: Timestamp,
  type: Schema.Literal("user", "assistant", "tool_result", "system"),
  message: nullish(Schema.Struct({ parts: Schema.Array(Part) })),
  usageMetadata: nullish(Usage),
})

export const Summary = Schema.Struct({ inputTokens: WireCount, cachedTokens: WireCount, outputTokens: WireCount })
