// What live and saved threads share about spend that no figure shows.

import type { Signal } from "@agent-rollcall/core/adapter"

export const abandoned = (id: string): Signal => ({ type: "gap", id, reason: "call_abandoned" })
export const unreported = (id: string): Signal => ({ type: "gap", id, reason: "partly_reported" })

/** A review runs in a thread of its own, whose usage is in nobody's figure. */
export const isReview = (itemType: unknown): boolean =>
  itemType === "enteredReviewMode" || itemType === "exitedReviewMode"

/**
 * Where a turn stands. `opening`: it has no prompt yet. `prompted`: its first call is under way. `answering`: a call has
 * begun to reason or write, and has no figure yet. `between`: the last call is over, and the next may have begun.
 */
export type Phase = "opening" | "prompted" | "answering" | "between" | "ended"

/** A message that waited for a tool is taken up as soon as that returns, before the next call. */
const TAKEN_UP_WITHIN_MS = 250

/** A user message makes Codex drop the call that is under way. `since`: when the last call or tool ended. */
export function dropsCall(phase: Phase, since: number | undefined, at: number | undefined): boolean {
  if (phase !== "between") return phase === "prompted" || phase === "answering"
  return since === undefined || at === undefined || at - since > TAKEN_UP_WITHIN_MS
}
