// A child's spend. A request is saved once for each block of its answer, and counts once.

import type { Tokens } from "@agent-rollcall/core/adapter"

const NONE: Tokens = { inputTokens: 0, cachedInputTokens: 0, outputTokens: 0 }

export class Requests {
  total = NONE
  latest = NONE
  readonly #byId = new Map<string, Tokens>()
  /** Older versions save a request before its output has been counted. */
  readonly #unfinished = new Set<string>()

  get count(): number {
    return this.#byId.size
  }

  get areFinal(): boolean {
    return this.#unfinished.size === 0
  }

  has(id: string): boolean {
    return this.#byId.has(id)
  }

  add(id: string, tokens: Tokens, isFinal: boolean): void {
    const known = this.#byId.get(id)
    if (isFinal) this.#unfinished.delete(id)
    else if (known === undefined) this.#unfinished.add(id)
    if (known !== undefined && tokens.outputTokens <= known.outputTokens) return
    this.latest = tokens
    this.#count(id, tokens)
  }

  /** A caller is told the final figure of a run's last request, which is known by its input. */
  amend(tokens: Tokens): void {
    const id = [...this.#unfinished].findLast((each) => this.#byId.get(each)?.inputTokens === tokens.inputTokens)
    if (id !== undefined && tokens.outputTokens > (this.#byId.get(id)?.outputTokens ?? 0)) this.#count(id, tokens)
  }

  #count(id: string, tokens: Tokens): void {
    const before = this.#byId.get(id) ?? NONE
    this.#byId.set(id, tokens)
    this.total = {
      inputTokens: this.total.inputTokens + tokens.inputTokens - before.inputTokens,
      cachedInputTokens: this.total.cachedInputTokens + tokens.cachedInputTokens - before.cachedInputTokens,
      outputTokens: this.total.outputTokens + tokens.outputTokens - before.outputTokens,
    }
  }
}
