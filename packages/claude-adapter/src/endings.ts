// How a child's run really ended. Claude says "completed" after an API error too, and may give a title or a stub where
// the result belongs. The child's own last messages tell better.

import { fieldsOf, type Outcome, textOf } from "@agent-rollcall/core/adapter"
import type { Identities } from "./identities.ts"
import type { Block, Message } from "./wire.ts"

export const OUT_OF_TOKENS = "The model ran out of output tokens, so its answer is cut off."
/** The whole of an answer that Claude wrote in the model's place. */
export const API_ERROR = /^(?:API Error\b|Prompt is too long\b)/
export const HANDBACK_STUB = /^This agent's report was delivered to you as a message/
export const NO_OUTPUT = /^\((?:Subagent|Agent) completed but returned no output\.?\)/
export const HANDBACK_REFUSED = /"success":\s*false/

function errorIn({ error, message }: Message, text: string): string | undefined {
  if (message.model === "<synthetic>") return error ? text || textOf(error) : undefined
  return message.stop_reason === "max_tokens" ? OUT_OF_TOKENS : undefined
}

/** Claude may recover from an error, so only the last message counts. */
export function noteMessage(id: string, line: Message, text: string, ids: Identities): void {
  const error = errorIn(line, text)
  if (error !== undefined) ids.set("lastError", id, error)
  else if (line.message.model !== "<synthetic>") ids.delete("lastError", id)
}

export function noteCall(id: string, { name, id: callId, input }: Block, ids: Identities): void {
  const report = name === "SubagentHandback" ? textOf(fieldsOf(input).message) : undefined
  if (report === undefined || !callId) return
  ids.set("handback", id, report)
  ids.set("handbackCall", id, callId)
}

/** A report that was refused is none. */
export function noteReceipt(
  id: string,
  { tool_use_id: callId, is_error: isError }: Block,
  text: () => string,
  ids: Identities,
): void {
  if (ids.get("handbackCall", id) === callId && (isError || HANDBACK_REFUSED.test(text()))) ids.delete("handback", id)
}

/** What an earlier run said is not this one's. */
export function noteRun(id: string, key: string, ids: Identities): void {
  const before = ids.get("latestRun", id)
  ids.set("latestRun", id, key)
  if (before === undefined || before === key) return
  for (const fact of ["lastError", "handback", "paused"] as const) ids.delete(fact, id)
}

interface Completion {
  /** What Claude gives as the result. */
  readonly text?: string | null | undefined
  /** No model wrote the last message. */
  readonly isSynthetic?: boolean
}

/** What came of a run that Claude calls completed. */
export function outcomeOfCompleted(id: string, { text, isSynthetic }: Completion, ids: Identities): Outcome {
  const report = ids.get("handback", id)
  if (report !== undefined) return { status: "completed", result: report }
  const error = ids.get("lastError", id) ?? (isSynthetic ? textOf(text) : undefined)
  if (error !== undefined) return { status: "failed", error }
  const isStandIn = [HANDBACK_STUB, NO_OUTPUT].some((phrase) => phrase.test(text ?? ""))
  return { status: "completed", result: isStandIn ? undefined : text }
}
