// The signs of a model call that a thread's figures leave out, or only estimate.

import { type Fields, fieldsOf, type Signal } from "@agent-rollcall/core/adapter"
import { missingOwnCounts } from "./counts.ts"
import type { Context } from "./identities.ts"
import { bookGap } from "./root-spend.ts"

/** These tools ask a model themselves. */
export const MODEL_TOOLS = new Set<unknown>(["WebSearch", "WebFetch"])
const ABANDONING = new Set<unknown>(["api_retry", "model_refusal_fallback"])

const listOf = (value: unknown): ReadonlyArray<unknown> => (Array.isArray(value) ? value : [])

/** A step of the server's own, such as a compaction or an advisor, is not in the sums beside it. */
export const hasSideStep = (usage: unknown): boolean =>
  listOf(fieldsOf(usage).iterations).some((step) => (fieldsOf(step).type ?? "message") !== "message")

function gapIn(frame: Fields): "call_abandoned" | "partly_reported" | undefined {
  const { type, subtype } = frame
  if (type === "system") {
    if (ABANDONING.has(subtype)) return "call_abandoned"
    // A compaction that fails has no boundary.
    const isCompaction = subtype === "compact_boundary" || (subtype === "status" && frame.status === "compacting")
    return isCompaction ? "partly_reported" : undefined
  }
  if (type === "tool_progress") return frame.subagent_retry ? "call_abandoned" : undefined
  if (type === "result") return hasSideStep(frame.usage) ? "partly_reported" : undefined
  if (type !== "assistant") return undefined
  if (frame.aborted === true || listOf(frame.supersedes).length > 0) return "call_abandoned"
  const { content, usage } = fieldsOf(frame.message)
  return hasSideStep(usage) || listOf(content).some((block) => MODEL_TOOLS.has(fieldsOf(block).name))
    ? "partly_reported"
    : undefined
}

/** A child's gap outlasts the figure that its file gives later. */
export function readUnseenSpend(frame: Fields, { ids, threadId: id }: Context): Array<Signal> {
  const reason = gapIn(frame) ?? (missingOwnCounts(frame) === undefined ? undefined : "partly_reported")
  if (reason === undefined) return []
  return id === ids.root ? bookGap(ids, reason) : [{ type: "gap", id, reason }]
}
