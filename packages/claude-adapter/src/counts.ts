// A usage that lacks its input or its output is of a format that Rollcall does not know. The rest of its frame is read,
// and what it does have is a lower bound. Cache counts are often left out.

import { type Fields, fieldsOf, isRecord } from "@agent-rollcall/core/adapter"

const REQUIRED = ["input_tokens", "output_tokens"]

/** What to warn of, if this usage lacks a count. */
export function missingCounts(usage: unknown): string | undefined {
  if (!isRecord(usage)) return undefined
  if (typeof usage.input_tokens === "number" && typeof usage.output_tokens === "number") return undefined
  const missing = REQUIRED.filter((name) => usage[name] === undefined || usage[name] === null)
  return missing.length === 0 ? undefined : `A usage has no ${missing.join(" or ")}, so its figure is a lower bound.`
}

/** The same for the thread's own spend in a frame or a row. No model wrote a synthetic message. */
export function missingOwnCounts({ type, message, usage }: Fields): string | undefined {
  if (type === "result") return missingCounts(usage)
  const reply = fieldsOf(message)
  return type === "assistant" && reply.model !== "<synthetic>" ? missingCounts(reply.usage) : undefined
}

/** The same for the result of a call that ran a child. */
export function missingChildCounts(result: unknown): string | undefined {
  const { agentId, usage } = fieldsOf(result)
  return agentId === undefined ? undefined : missingCounts(usage)
}
