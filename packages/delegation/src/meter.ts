// One child's tally of committed model calls, over all its runs.

import type { IncompleteReason, Price, Tokens } from "@agent-rollcall/core"
import type { TallySignal } from "@agent-rollcall/core/adapter"
import { addTokens, noTokens, usdAt, withParts } from "@agent-rollcall/core/internal"
import type { Spend } from "./api.ts"
import { type Account, fromWhole, isAmount, isCount, toWhole } from "./budget.ts"

export function checkSpent(spent: Spend): void {
  const { inputTokens, outputTokens, cachedInputTokens = 0, steps = 1, usd = 0 } = spent
  const parts = {
    cachedInputTokens,
    cacheWriteTokens: spent.cacheWriteTokens ?? 0,
    hourCacheWriteTokens: spent.hourCacheWriteTokens ?? 0,
    reasoningTokens: spent.reasoningTokens ?? 0,
  }
  for (const [name, count] of Object.entries({ inputTokens, outputTokens, ...parts, steps })) {
    if (!isCount(count)) throw new RangeError(`${name} must be a whole number of at least 0, not ${count}.`)
  }
  if (!isAmount(usd ?? 0)) throw new RangeError(`usd must be a number of at least 0, not ${usd}.`)
  if (cachedInputTokens > inputTokens) throw new RangeError("inputTokens must include cachedInputTokens.")
}

/** A provider may tell of a part later than of its whole, so a part is cut to the room that is left for it. */
function tokensIn(spent: Spend): Tokens {
  const { inputTokens, cachedInputTokens = 0, outputTokens } = spent
  const written = Math.min(spent.cacheWriteTokens ?? 0, inputTokens - cachedInputTokens)
  const forAnHour = Math.min(spent.hourCacheWriteTokens ?? 0, written)
  const reasoning = Math.min(spent.reasoningTokens ?? 0, outputTokens)
  return withParts({ inputTokens, cachedInputTokens, outputTokens }, written, reasoning, forAnHour)
}

/** The size of the request, or 0 if this is not just one. */
export const sizeOf = ({ inputTokens, steps = 1 }: Spend): number => (steps === 1 ? inputTokens : 0)

/** Null if it cannot be known. */
export function usdOf(spent: Spend, priceOf: () => Price | undefined): number | null {
  if (spent.usd !== undefined) return spent.usd
  const price = priceOf()
  if (price !== undefined) return usdAt(price, tokensIn(spent))
  return spent.inputTokens + spent.outputTokens === 0 && spent.steps === 0 ? 0 : null
}

export class Meter {
  readonly #account: Account
  #tokens = noTokens
  #steps = 0
  #wholeUsd: number | null = 0
  /** Its own dollars that are known, and those that it was charged. */
  #wholeTreeUsd = 0
  /** `owed` until a bill comes for what was spent with no dollars of its own. */
  #missingUsd: "none" | "owed" | "lost" = "none"
  #openCalls = 0
  #runs = 0
  readonly #runsHeard = new Set<number>()
  #gap: IncompleteReason | null = null

  constructor(account: Account) {
    this.#account = account
  }

  beginRun(): void {
    this.#runs++
    if (this.#missingUsd === "owed") this.#missingUsd = "lost"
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

  #pay(spent: Spend, usd: number | null): void {
    this.#account.spend("tokens", spent.inputTokens + spent.outputTokens)
    this.#account.spend("steps", spent.steps ?? 1)
    this.#account.spend("usd", toWhole("usd", usd ?? 0))
    this.#wholeTreeUsd += toWhole("usd", usd ?? 0)
    if (usd === null && this.#missingUsd !== "lost") this.#missingUsd = spent.usd === null ? "owed" : "lost"
  }

  charge(spent: Spend, usd: number | null): void {
    this.#pay(spent, usd)
    if (spent.usd && this.#missingUsd === "owed") this.#missingUsd = "none"
  }

  commit(run: number, spent: Spend, usd: number | null): void {
    this.#pay(spent, usd)
    this.#runsHeard.add(run)
    this.#tokens = addTokens(this.#tokens, tokensIn(spent))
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
    const tally = { tokens: this.#tokens, steps: this.#steps, costUsd, incompleteReason }
    if (this.#wholeTreeUsd === (whole ?? 0)) return tally
    return { ...tally, treeCost: { usd: fromWhole("usd", this.#wholeTreeUsd), complete: this.#missingUsd === "none" } }
  }
}
