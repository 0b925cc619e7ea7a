// A child's spend. A request is saved once for each block of its answer, and counts once.

import { type Fields, type ModelRequest, type TallySignal, textOf, type Tokens } from "@agent-rollcall/core/adapter"
import { addTokens, noTokens, subtractTokens } from "@agent-rollcall/core/internal"
import { blocksOf } from "../messages.ts"
import { hasSideStep, missingOwnCounts, MODEL_TOOLS } from "../spend.ts"
import type { Message } from "../wire.ts"
import { beginsUnprompted } from "./files.ts"

export class Requests {
  total = noTokens
  latest = noTokens
  readonly #byId = new Map<string, ModelRequest>()
  /** Older versions save a request before its output has been counted. */
  readonly #unfinished = new Set<string>()
  #lastCounted: ModelRequest | undefined

  get byId(): ReadonlyMap<string, ModelRequest> {
    return this.#byId
  }

  get count(): number {
    return this.#byId.size
  }

  get areFinal(): boolean {
    return this.#unfinished.size === 0
  }

  /** For a tally after each change, so that what it adds is priced as part of the right request. */
  get figures(): Pick<TallySignal, "tokens" | "steps" | "latest"> {
    const last = this.#lastCounted
    return {
      tokens: this.total,
      steps: this.count,
      latest: last && { model: last.model, inputTokens: last.tokens.inputTokens },
    }
  }

  has(id: string): boolean {
    return this.#byId.has(id)
  }

  /** False if it adds nothing. */
  add(id: string, request: ModelRequest, isFinal: boolean): boolean {
    const known = this.#byId.get(id)
    if (isFinal) this.#unfinished.delete(id)
    else if (known === undefined) this.#unfinished.add(id)
    if (known !== undefined && request.tokens.outputTokens <= known.tokens.outputTokens) return false
    this.latest = request.tokens
    this.#count(id, request)
    return true
  }

  /** A caller is told the final figure of a run's last request, which is known by its input. */
  amend(tokens: Tokens): void {
    const id = [...this.#unfinished].findLast((each) => this.#byId.get(each)?.tokens.inputTokens === tokens.inputTokens)
    const known = id === undefined ? undefined : this.#byId.get(id)
    if (id !== undefined && known !== undefined && tokens.outputTokens > known.tokens.outputTokens) {
      this.#count(id, { model: known.model, tokens })
    }
  }

  #count(id: string, request: ModelRequest): void {
    const before = this.#byId.get(id)?.tokens
    this.#byId.set(id, (this.#lastCounted = request))
    this.total = addTokens(before === undefined ? this.total : subtractTokens(this.total, before), request.tokens)
  }
}

// The signs in a child's file that it spent more than its rows show.

export class Unseen {
  /** A model call failed or was cut short. */
  hasLostCall = false
  /** What the first usage that lacks a count lacks. */
  missingCounts: string | undefined
  #hasHiddenCall = false
  #hasHole = false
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
    return this.#hasHiddenCall || this.lacksRows
  }

  get lacksRows(): boolean {
    return this.#hasHole || this.#toolCallsHeard > this.#tools.size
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
    this.#hasHole ||= !this.#hasMessage && isHeadless && textOf(row.parentUuid) !== undefined
    this.#hasMessage = true
    this.missingCounts ??= missingOwnCounts(row)
    this.#hasHiddenCall ||= row.isCompactSummary === true || hasSideStep(line.message.usage)
    for (const { type, id, name, tool_use_id: callId, is_error: isError } of blocksOf(line)) {
      if (type === "tool_use" && id) this.#tools.set(id, name ?? "")
      if (type !== "tool_result" || !callId) continue
      const tool = this.#tools.get(callId)
      this.#hasHole ||= tool === undefined
      this.#hasHiddenCall ||= MODEL_TOOLS.has(tool) && !isError
    }
  }
}
