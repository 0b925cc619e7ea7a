// What several threads have spent together. A thread's share can be taken out again, so a large tree is never summed anew.

import { estimatedUsdOf, reportedUsdOf, unpricedModelsOf } from "../lifecycle/cost.ts"
import { usageFrom, usageOf } from "../lifecycle/spend.ts"
import { noTokens, type Thread } from "../lifecycle/thread.ts"
import { addTokens, countOf, subtractTokens } from "../lifecycle/tokens.ts"
import type { IncompleteReason, Spending } from "../model.ts"

/** `billed` is a child whose dollars are in its root's bill, should the root get one. */
export type Spender = "root" | "billed" | "child"

/** Whole numbers add up and cancel exactly. */
const NANO = 1e9
const toNano = (usd: number | null | undefined): number => Math.round((usd ?? 0) * NANO)

function count<Key>(counts: Map<Key, number>, key: Key, sign: number): void {
  const now = (counts.get(key) ?? 0) + sign
  if (now === 0) counts.delete(key)
  else counts.set(key, now)
}

/** In the order in which a total names them. */
const REASONS: ReadonlyArray<IncompleteReason> = [
  "still_open",
  "end_not_seen",
  "call_abandoned",
  "inherited_estimated",
  "partly_reported",
  "not_reported",
]

export class SpendSum {
  #tokens = noTokens
  readonly #reasons = new Map<IncompleteReason, number>()
  readonly #unpriced = new Map<string, number>()
  readonly #nano = { bills: 0, reported: 0, estimated: 0, bestOfBilled: 0, bestOfOthers: 0 }
  /** How many threads have, or lack, each kind of figure. */
  readonly #having = { bill: 0, reported: 0, estimate: 0 }
  readonly #lacking = { billed: 0, reported: 0, estimate: 0, exactBill: 0, any: 0 }

  /** With a `sign` of -1, takes out what the same call put in. */
  add(thread: Thread, spender: Spender, sign: 1 | -1 = 1): void {
    const usage = usageOf(thread.spend, thread.life)
    const tallied = thread.spend.tally?.costUsd ?? null
    const bill = spender === "root" ? tallied : null
    const reported = (spender === "root" ? null : tallied) ?? reportedUsdOf(thread)
    const estimated = thread.extras?.estimate?.usd
    const hasSpent = countOf(usage) > 0
    const lacksEstimate = hasSpent && estimatedUsdOf(thread) === null
    const note = (isSo: boolean): number => (isSo ? sign : 0)

    this.#tokens = (sign > 0 ? addTokens : subtractTokens)(this.#tokens, usage)
    if (usage.incompleteReason !== null) count(this.#reasons, usage.incompleteReason, sign)
    for (const model of unpricedModelsOf(thread)) count(this.#unpriced, model, sign)
    this.#nano.bills += sign * toNano(bill)
    this.#nano.reported += sign * toNano(reported)
    this.#nano.estimated += sign * toNano(estimated)
    this.#nano[spender === "child" ? "bestOfOthers" : "bestOfBilled"] += sign * toNano(reported || estimated)
    this.#having.bill += note(bill !== null)
    this.#having.reported += note(reported !== null)
    this.#having.estimate += note(Boolean(estimated) || estimatedUsdOf(thread) !== null)
    this.#lacking[spender === "child" ? "reported" : "billed"] += note(
      !usage.complete || (hasSpent && reported === null),
    )
    this.#lacking.estimate += note(lacksEstimate)
    // A bill is as of the root's last turn, and needs no figure of a child that had ended by then.
    const isPastBill = spender === "root" ? !usage.complete || bill === null : thread.life.phase !== "reported"
    this.#lacking.exactBill += note(spender !== "child" && isPastBill)
    this.#lacking.any += note(lacksEstimate && !reported)
  }

  /** The least that was spent, from reported dollars where there are any and else from the estimate. */
  get leastUsd(): number {
    const { bills, bestOfBilled, bestOfOthers } = this.#nano
    return (Math.max(bills, bestOfBilled) + bestOfOthers) / NANO
  }

  /** Whether some tokens have neither a reported cost nor a price. */
  get hasUnpricedTokens(): boolean {
    return this.#lacking.any > 0
  }

  /** `gap` is why a whole thread may be missing. Without `withBills`, a root's bill for its tree is left out. */
  total(gap: IncompleteReason | null, withBills = true): Spending {
    const usage = usageFrom(this.#tokens, REASONS.find((reason) => this.#reasons.has(reason)) ?? gap)
    const isBilled = withBills && this.#having.bill > 0
    const hasCost = isBilled || this.#having.reported > 0
    const lacksCost = this.#lacking.reported + (isBilled ? this.#lacking.exactBill : this.#lacking.billed) > 0
    const hasEstimate = this.#having.estimate > 0
    return {
      usage: Object.freeze(usage),
      costUsd: hasCost ? (this.#nano.reported + (isBilled ? this.#nano.bills : 0)) / NANO : null,
      costComplete: hasCost && !lacksCost && gap === null,
      estimatedCostUsd: hasEstimate ? this.#nano.estimated / NANO : null,
      estimateComplete: hasEstimate && usage.complete && this.#lacking.estimate === 0,
      unpricedModels: Object.freeze([...this.#unpriced.keys()].sort()),
    }
  }
}
