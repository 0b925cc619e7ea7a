// One child's tally of committed model calls, over all its runs.

import type { IncompleteReason } from "@agent-rollcall/core"
import type { TallySignal } from "@agent-rollcall/core/adapter"
import type { Price, Spend } from "./api.ts"
import { type Account, fromWhole, isAmount, isCount, toWhole } from "./budget.ts"

export function checkSpent(spent: Spend): void {
  const { inputTokens, outputTokens, cachedInputTokens = 0, steps = 1, usd = 0 } = spent
  for (const [name, count] of Object.entries({ inputTokens, outputTokens, cachedInputTokens, steps })) {
    if (!isCount(count)) throw new RangeError(`${name} must be a whole number of at least 0, not ${count}.`)
  }
  if (!isAmount(usd ?? 0)) throw new RangeError(`usd must be a number of at least 0, not ${usd}.`)
  if (cachedInputTokens > inputTokens) throw new RangeError("inputTokens must include cachedInputTokens.")
}

/** Null if it cannot be known. */
export function usdOf(spent: Spend, price: Price | undefined): number | null {
  const { inputTokens, outputTokens, cachedInputTokens: cached = 0, usd } = spent
  if (usd !== undefined) return usd
  if (price === undefined) return inputTokens + outputTokens === 0 && spent.steps === 0 ? 0 : null
  const input = (inputTokens - cached) * price.input + cached * (price.cachedInput ?? price.input)
  return (input + outputTokens * price.output) / 1e6
}

export class Meter {
  readonly #account: Account
  readonly #tokens = { inputTokens: 0, cachedInputTokens: 0, outputTokens: 0 }
  #steps = 0
  #wholeUsd: number | null = 0
  #openCalls = 0
  #runs = 0
  readonly #runsHeard = new Set<number>()
  #gap: IncompleteReason | null = null

  constructor(account: Account) {
    this.#account = account
  }

  beginRun(): void {
    this.#runs++
  }

  /** An open call holds its step, so that calls in parallel cannot share the last one. */
  openCall(run: number): void {
    this.#runsHeard.add(run)
    this.#openCalls++
    this.#account.spend("steps", 1)
  }

  closeCall(): void {
    this.#openCalls--
    this.#account.spend("steps", -1)
  }

  charge(spent: Spend, usd: number | null): void {
    this.#account.spend("tokens", spent.inputTokens + spent.outputTokens)
    this.#account.spend("steps", spent.steps ?? 1)
    this.#account.spend("usd", toWhole("usd", usd ?? 0))
  }

  commit(run: number, spent: Spend, usd: number | null): void {
    this.charge(spent, usd)
    this.#runsHeard.add(run)
    this.#tokens.inputTokens += spent.inputTokens
    this.#tokens.cachedInputTokens += spent.cachedInputTokens ?? 0
    this.#tokens.outputTokens += spent.outputTokens
    this.#steps += spent.steps ?? 1
    this.#wholeUsd = usd === null || this.#wholeUsd === null ? null : this.#wholeUsd + toWhole("usd", usd)
  }

  markIncomplete(reason: IncompleteReason): void {
    this.#gap ??= reason
  }

  abandonCalls(): void {
    if (this.#openCalls > 0) this.#gap = "call_abandoned"
    while (this.#openCalls > 0) this.closeCall()
  }

  #whyIncomplete(): IncompleteReason | null {
    if (this.#openCalls > 0) return "call_abandoned"
    if (this.#gap !== null || this.#runsHeard.size === this.#runs) return this.#gap
    return this.#runsHeard.size === 0 ? "not_reported" : "partly_reported"
  }

  tally(): Omit<TallySignal, "type" | "id"> {
    const incompleteReason = this.#whyIncomplete()
    const whole = this.#wholeUsd
    const costUsd = whole === null || (whole === 0 && incompleteReason !== null) ? null : fromWhole("usd", whole)
    return { tokens: { ...this.#tokens }, steps: this.#steps, costUsd, incompleteReason }
  }
}
