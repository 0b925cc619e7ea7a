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
    const before = known ?? NONE
    if (known !== undefined && tokens.outputTokens <= before.outputTokens) return
    this.#byId.set(id, tokens)
    this.latest = tokens
    this.total = {
      inputTokens: this.total.inputTokens + tokens.inputTokens - before.inputTokens,
      cachedInputTokens: this.total.cachedInputTokens + tokens.cachedInputTokens - before.cachedInputTokens,
      outputTokens: this.total.outputTokens + tokens.outputTokens - before.outputTokens,
    }
  }
}
