// What the spawning tools of most agents have in common.

import { type Fields, fieldsOf, type Signal, textOf } from "@agent-rollcall/core/adapter"
import type { Context } from "../context.ts"
import { figureIn } from "../outcome.ts"

export const detailsIn = (input: Fields) => ({
  name: textOf(input.description),
  role: textOf(input.subagent_type ?? input.agent_type),
  prompt: textOf(input.prompt),
})

/** The spend of one model call, in the form of Anthropic's API. It has no id, and other calls may go untold. */
export function callSpendIn(usage: unknown, { id }: Pick<Context, "id">): Array<Signal> {
  const fields = fieldsOf(usage)
  const [inputTokens, outputTokens] = [fields.input_tokens, fields.output_tokens]
  const [cachedReadTokens, cachedWriteTokens] = [fields.cache_read_input_tokens, fields.cache_creation_input_tokens]
  const parts = [inputTokens, outputTokens, cachedReadTokens, cachedWriteTokens]
  const totalTokens = parts.reduce<number>((sum, part) => sum + (typeof part === "number" ? part : 0), 0)
  return spendIn({ totalTokens, inputTokens, outputTokens, cachedReadTokens, cachedWriteTokens }, id)
}

/** The same in ACP's form. */
export function spendIn(usage: unknown, id: string): Array<Signal> {
  const tokens = figureIn(usage)?.tokens
  return tokens === undefined ? [] : [{ type: "call", id, messageId: null, tokens, exact: false }]
}
