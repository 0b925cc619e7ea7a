// A forked thread's file begins with a copy of the history that it was forked from. Its own history begins at
// the ordinal that it names, or else at the first turn that is no older than the thread.

import { type Fields, fieldsOf, type Signal, textOf, type Tokens, type TotalSignal } from "@agent-rollcall/core/adapter"
import { noTokens, sameTokens, subtractTokens } from "@agent-rollcall/core/internal"
import { predates } from "../context.ts"
import { tokensOfCounts } from "../usage.ts"
import type { Counts } from "../wire.ts"
import { timeOf } from "./rows.ts"

/** Copies are all written, and stamped, as the file is made. */
const COPYING_MS = 1000

export class Fork {
  readonly #id: string
  #firstOwnOrdinal: number | undefined
  #madeAt: number | undefined
  #mayBeForked = false
  #namesOrigin = false
  #hasOriginsMeta = false
  #hasOlderTurns = false
  #isCopying = false
  #copiedInput: unknown
  #inherited: Tokens | undefined

  constructor(id: string) {
    this.#id = id
  }

  get isCopying(): boolean {
    return this.#isCopying
  }

  /** `codex migrate-rollouts` drops the origin's `session_meta`, and counts all of a child's rows as inherited. */
  isMigrated(ordinal: unknown): boolean {
    return !this.#hasOriginsMeta && typeof ordinal === "number" && ordinal < (this.#firstOwnOrdinal ?? 0)
  }

  noteMeta(payload: Fields, at: number | undefined): void {
    const { subagent_history_start_ordinal: ordinal } = payload
    if (typeof ordinal === "number") this.#firstOwnOrdinal ??= ordinal
    this.#madeAt ??= at
    this.#hasOriginsMeta ||= payload.id !== this.#id
    this.#namesOrigin ||= Boolean(payload.forked_from_id)
    if (this.#mayBeForked) return
    this.#mayBeForked = this.#hasOriginsMeta || this.#namesOrigin || typeof ordinal === "number"
    this.#isCopying = this.#mayBeForked
  }

  /** Given each row in turn. */
  isCopy(row: Fields, payload: Fields): boolean {
    this.#isCopying &&= !this.#isOwn(row, payload)
    if (this.#isCopying && payload.type === "token_count") {
      this.#copiedInput = fieldsOf(fieldsOf(payload.info).total_token_usage).input_tokens ?? this.#copiedInput
    }
    return this.#isCopying
  }

  #isOwn({ ordinal, timestamp }: Fields, payload: Fields): boolean {
    const hasOrdinals = this.#firstOwnOrdinal !== undefined && typeof ordinal === "number"
    if (hasOrdinals && !this.isMigrated(ordinal)) return ordinal >= (this.#firstOwnOrdinal ?? 0)
    // Migration gives copied items this thread's id.
    if (!hasOrdinals && payload.thread_id === this.#id) return true
    const turnId = textOf(payload.turn_id)
    const isOlder = predates(turnId, this.#id)
    if (isOlder) this.#hasOlderTurns = true
    if (isOlder !== undefined) return !isOlder
    if (hasOrdinals && this.#hasOlderTurns) return false
    if (hasOrdinals && !this.#namesOrigin && turnId !== undefined) return true
    return (timeOf(timestamp) ?? 0) > (this.#madeAt ?? Infinity) + COPYING_MS
  }

  /** A fork's total may begin with its origin's: that is its first total, less its first call. */
  spend(
    counts: Counts,
    lastCounts: Counts | null | undefined,
    runKey: string | null,
    { model, contextWindow }: Pick<TotalSignal, "model" | "contextWindow">,
  ): Array<Signal> {
    const total = tokensOfCounts(counts)
    const call = lastCounts ? tokensOfCounts(lastCounts) : undefined
    const isForked = this.#namesOrigin || this.#hasOriginsMeta || this.#hasOlderTurns
    if (isForked && this.#inherited === undefined) {
      const isRepeat = total.inputTokens === this.#copiedInput
      this.#inherited = isRepeat ? total : subtractTokens(total, call ?? total)
      if (isRepeat) return []
    } else if (this.#inherited && call && sameTokens(total, call) && !sameTokens(total, this.#inherited)) {
      // The counter has started again, without the inheritance.
      this.#inherited = noTokens
    }
    const tokens = this.#inherited ? subtractTokens(total, this.#inherited) : total
    const contextTokens = (call && call.inputTokens + call.outputTokens) || undefined
    return [
      {
        type: "total",
        id: this.#id,
        tokens,
        last: call && { tokens: call, runKey },
        contextTokens,
        contextWindow,
        model,
      },
    ]
  }
}
