// Follows a thread's model calls in its file, to notice spend that no figure shows.

import { type Fields, fieldsOf, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { namesRecent } from "../context.ts"
import { abandoned, type CallPhase, dropsCall, isReview, unreported } from "../unseen.ts"
import type { Counts } from "../wire.ts"

const OF_A_REVIEW = new Set<unknown>(["entered_review_mode", "exited_review_mode", "guardian_assessment"])

export class SavedCalls {
  readonly #id: string
  #phase: CallPhase = "ended"
  #since: number | undefined
  #isRecent = false
  #hasRecords = false
  /** A usage record has come that no `token_count` has repeated yet. */
  #isRecordAhead = false
  #total: string | undefined
  #countedAt: number | undefined
  /** How the latest counts went. A compaction that Codex does itself gives the same total, and then a new one. */
  #latest: "same" | "same_then_new" | "new" = "new"
  /** This turn's counts that brought no new figure. */
  #emptyCounts = 0

  constructor(id: string) {
    this.#id = id
  }

  /** Records hold more than counts do, and never start again, so from the first one on they alone give the total. */
  get hasRecords(): boolean {
    return this.#hasRecords
  }

  /** After `thread/revert`, a thread goes on in a new file, whose total leaves out the turns that were taken back. */
  opened({ cli_version: version, history_base: base }: Fields): Array<Signal> {
    this.#isRecent = namesRecent(textOf(version)) ?? false
    return fieldsOf(base).thread_id === this.#id ? [unreported(this.#id)] : []
  }

  /** A recent version saves a count once a call's tools have returned. */
  hasCountedSince(time: number | null | undefined): boolean {
    return this.#isRecent && (this.#countedAt ?? 0) > (time ?? Infinity)
  }

  turnStarted(): void {
    this.#phase = "opening"
  }

  /** A recent version saves a count for each call that got an answer, and no error for one that it tries again. */
  turnEnded(): Array<Signal> {
    const hasLostCall = this.#emptyCounts > 0 && this.#isRecent && this.#hasRecords
    this.#phase = "ended"
    this.#emptyCounts = 0
    return hasLostCall ? this.failed() : []
  }

  failed(): Array<Signal> {
    return [abandoned(this.#id)]
  }

  recorded(): void {
    this.#hasRecords = this.#isRecordAhead = true
  }

  /** A `token_count`. Its total is not needed once there are records. */
  counted(at: number | undefined, counts?: Counts): Array<Signal> {
    const total = counts && `${counts.input_tokens}/${counts.output_tokens}`
    const isNew = this.#hasRecords ? this.#isRecordAhead : total !== undefined && total !== this.#total
    const isRepeatedRow = at === this.#countedAt
    this.#total = total ?? this.#total
    this.#isRecordAhead = false
    this.#countedAt = at
    if (isNew) {
      this.#latest = this.#latest === "same" ? "same_then_new" : "new"
      if (this.#phase !== "opening") this.#between(at)
    } else {
      this.#latest = "same"
      if (this.#phase !== "ended" && !isRepeatedRow) this.#emptyCounts++
    }
    return []
  }

  /** One that OpenAI's server does has no summary, and only a record shows what it spent. */
  compacted(hasSummary: boolean): Array<Signal> {
    const isLocal = hasSummary && this.#latest === "same_then_new"
    const isCounted = isLocal || this.#isRecordAhead
    if (isLocal) this.#emptyCounts = Math.max(0, this.#emptyCounts - 1)
    this.#latest = "new"
    // The count that follows only tells the new size of the context.
    this.#isRecordAhead = true
    return isCounted ? [] : [unreported(this.#id)]
  }

  /** What the model said or called, or a tool's output. */
  response(type: string, at: number | undefined): void {
    if (type.endsWith("_output")) this.#between(at)
    else if ((type === "reasoning" || type === "message") && this.#phase !== "ended") this.#phase = "answering"
  }

  /** A message of version 2 is taken up only between calls, or in place of the rest of one. */
  mail(): Array<Signal> {
    return this.#phase === "answering" ? this.failed() : []
  }

  item(type: string, at: number | undefined): Array<Signal> {
    if (isReview(type)) return [unreported(this.#id)]
    if (type !== "userMessage") return []
    const isDropped = at !== this.#since && dropsCall(this.#phase, this.#since, at)
    if (this.#phase === "opening") this.#phase = "prompted"
    this.#since = at
    return isDropped ? this.failed() : []
  }

  /** Any event that no other reader knows. */
  event({ type, guardian }: Fields): Array<Signal> {
    if (type === "stream_error") return this.failed()
    return guardian || OF_A_REVIEW.has(type) ? [unreported(this.#id)] : []
  }

  #between(at: number | undefined): void {
    if (this.#phase !== "ended") this.#phase = "between"
    this.#since = at
  }
}
