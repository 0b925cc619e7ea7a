// The fields of a rollout's rows that Rollcall reads.

import { type Fields, fieldsOf, textOf } from "@agent-rollcall/core/adapter"
import { nullish, WireCount } from "@agent-rollcall/core/internal/shapes"
import * as Schema from "effect/Schema"
import { TurnError } from "../wire.ts"

const Text = nullish(Schema.String)

export const TurnEvent = Schema.Struct({
  turn_id: Text,
  root_turn_id: Text,
  last_agent_message: Text,
  error: nullish(TurnError),
})

export const Counts = Schema.Struct({
  input_tokens: WireCount,
  cached_input_tokens: nullish(WireCount),
  output_tokens: WireCount,
})
export type Counts = typeof Counts.Type

export const TokenCount = Schema.Struct({
  info: nullish(Schema.Struct({ total_token_usage: Counts, last_token_usage: nullish(Counts) })),
})

export const UsageRecord = Schema.Struct({ thread_id: Text, thread_token_usage: Counts, usage: nullish(Counts) })

export const ItemCompleted = Schema.Struct({
  thread_id: Text,
  turn_id: Text,
  item: Schema.Struct({ type: Schema.String }),
})

export const textIn = (content: unknown): string =>
  Array.isArray(content) ? content.map((part) => textOf(fieldsOf(part).text) ?? "").join("") : ""

export function timeOf(stamp: unknown): number | undefined {
  const time = typeof stamp === "string" ? Date.parse(stamp) : NaN
  return Number.isNaN(time) ? undefined : time
}

/** Tools take and give JSON as text, but may also answer in prose. */
export function objectIn(text: unknown): Fields {
  try {
    return typeof text === "string" && text.trimStart().startsWith("{") ? fieldsOf(JSON.parse(text)) : {}
  } catch {
    return {}
  }
}
