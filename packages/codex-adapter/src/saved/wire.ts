// The fields of a rollout's rows that Rollcall reads.

import { nullish } from "@agent-rollcall/core/internal/shapes"
import * as Schema from "effect/Schema"
import { Counts, TurnError } from "../wire.ts"

const Text = nullish(Schema.String)

export const TurnEvent = Schema.Struct({
  turn_id: Text,
  root_turn_id: Text,
  model_context_window: nullish(Schema.Number),
  last_agent_message: Text,
  error: nullish(TurnError),
})

export const TokenCount = Schema.Struct({
  info: nullish(
    Schema.Struct({
      total_token_usage: Counts,
      last_token_usage: nullish(Counts),
      model_context_window: nullish(Schema.Number),
    }),
  ),
})

export const UsageRecord = Schema.Struct({
  thread_id: Text,
  model: Text,
  thread_token_usage: Counts,
  usage: nullish(Counts),
})

export const ItemCompleted = Schema.Struct({
  thread_id: Text,
  turn_id: Text,
  started_at_ms: nullish(Schema.Number),
  item: Schema.Struct({ type: Schema.String }),
})
