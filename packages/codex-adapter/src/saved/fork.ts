// A forked thread's file begins with a copy of the history that it was forked from.

import { type Fields, fieldsOf, type Signal, textOf, type Tokens } from "@agent-rollcall/core/adapter"
import { subtractTokens } from "@agent-rollcall/core/internal"
import { keyOf } from "../context.ts"
import { type Counts, timeOf } from "./rows.ts"

/** The part of a UUIDv7 that is its time. */
const TIME_DIGITS = 13

/** Copies are all written, and stamped, as the file is made. */
const COPYING_MS = 1000

export const tokensOf = (counts: Counts): Tokens => ({
  inputTokens: counts.input_tokens,
  cachedInputTokens: counts.cached_input_tokens ?? 0,
  outputTokens: counts.output_tokens,
})

export class Fork {
  readonly #id: string
  #firstOwnOrdinal: number | undefined
  #madeAt: number | undefined
  #isForked = false
  #isCopying = false
  #copiedInput: unknown
  #inherited: Tokens | undefined

  constructor(id: string) {
    this.#id = id
  }

  get isCopying(): boolean {
    return this.#isCopying
  }

  noteMeta(payload: Fields, at: number | undefined): void {
    const { subagent_history_start_ordinal: ordinal } = payload
    if (typeof ordinal === "number") this.#firstOwnOrdinal ??= ordinal
    this.#madeAt ??= at
    if (this.#isForked) return
    this.#isForked = payload.id !== this.#id || typeof ordinal === "number" || Boolean(payload.forked_from_id)
    this.#isCopying = this.#isForked
  }

  /** Given each row in turn. */
  isCopy(row: Fields, payload: Fields): boolean {
    this.#isCopying &&= !this.#isOwn(row, payload)
    if (this.#isCopying && payload.type === "token_count") {
      this.#copiedInput = fieldsOf(fieldsOf(payload.info).total_token_usage).input_tokens ?? this.#copiedInput
    }
    return this.#isCopying
  }

  /** With no ordinals, the thread's own history begins at the first turn that is no older than the thread. */
  #isOwn({ ordinal, timestamp }: Fields, payload: Fields): boolean {
    if (this.#firstOwnOrdinal !== undefined && typeof ordinal === "number") return ordinal >= this.#firstOwnOrdinal
    if (payload.thread_id === this.#id) return true
    const turnId = textOf(payload.turn_id)
    if (keyOf(this.#id).sorts && turnId !== undefined && keyOf(turnId).sorts) {
      return turnId.slice(0, TIME_DIGITS) >= this.#id.slice(0, TIME_DIGITS)
    }
    return (timeOf(timestamp) ?? 0) > (this.#madeAt ?? Infinity) + COPYING_MS
  }

  /** In old versions a fork's total begins with its origin's: that is its first total, less its first call. */
  spend(counts: Counts, lastCounts: Counts | null | undefined): Array<Signal> {
    const total = tokensOf(counts)
    const last = lastCounts ? tokensOf(lastCounts) : undefined
    if (this.#isForked && this.#inherited === undefined) {
      const isRepeat = total.inputTokens === this.#copiedInput
      this.#inherited = isRepeat ? total : subtractTokens(total, last ?? total)
      if (isRepeat) return []
    }
    const tokens = this.#inherited ? subtractTokens(total, this.#inherited) : total
    return [{ type: "total", id: this.#id, tokens, contextTokens: last && last.inputTokens + last.outputTokens }]
  }
}
