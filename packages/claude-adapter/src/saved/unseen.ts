// The signs in a child's file that it spent more than its rows show.

import { type Fields, textOf } from "@agent-rollcall/core/adapter"
import { missingOwnCounts } from "../counts.ts"
import { blocksOf } from "../messages.ts"
import { hasSideStep, MODEL_TOOLS } from "../unseen-spend.ts"
import type { Message } from "../wire.ts"
import { beginsUnprompted } from "./housekeeping.ts"

export class Unseen {
  /** A model call failed or was cut short. */
  hasLostCall = false
  /** What the first usage that lacks a count lacks. */
  missingCounts: string | undefined
  #hasHiddenCall = false
  #hasMessage = false
  /** Each attempt at a request has a row, in the versions that save them. A retry leaves no other trace. */
  readonly #attempts = new Set<string>()
  /** By call: its tool. */
  readonly #tools = new Map<string, string>()
  #toolCallsHeard = 0

  get attempts(): number {
    return this.#attempts.size
  }

  /** A model call was made that no row shows, or rows are missing. */
  get hasHiddenCall(): boolean {
    return this.#hasHiddenCall || this.#toolCallsHeard > this.#tools.size
  }

  hearToolCalls(count: number): void {
    this.#toolCallsHeard = Math.max(this.#toolCallsHeard, count)
  }

  /** A microcompaction only clears old tool results, and asks no model. */
  noteRow({ type, subtype, id }: Fields): void {
    if (type === "api-request" && typeof id === "string") this.#attempts.add(id)
    if (type !== "system") return
    this.hasLostCall ||= subtype === "api_error"
    this.#hasHiddenCall ||= subtype === "compact_boundary"
  }

  noteMessage(line: Message, row: Fields): void {
    const isHeadless = row.type === "assistant" ? !beginsUnprompted(row) : row.origin !== undefined
    this.#hasHiddenCall ||= !this.#hasMessage && isHeadless && textOf(row.parentUuid) !== undefined
    this.#hasMessage = true
    this.missingCounts ??= missingOwnCounts(row)
    this.#hasHiddenCall ||= row.isCompactSummary === true || hasSideStep(line.message.usage)
    for (const { type, id, name, tool_use_id: callId, is_error: isError } of blocksOf(line)) {
      if (type === "tool_use" && id) this.#tools.set(id, name ?? "")
      if (type !== "tool_result" || !callId) continue
      const tool = this.#tools.get(callId)
      this.#hasHiddenCall ||= tool === undefined || (MODEL_TOOLS.has(tool) && !isError)
    }
  }
}
