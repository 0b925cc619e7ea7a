// What several threads have spent together. A thread's share can be taken out again, so a large tree is never summed anew.
// A provider may bill a thread and all its children as one. That bill and their own dollars are two views of the same
// spend, so dollars are summed for each payer first.

import { billedUsdOf, isAllReported, reportedUsdOf } from "../lifecycle/cost.ts"
import { estimatedUsdOf, unpricedModelsOf } from "../lifecycle/estimate.ts"
import { usageFrom, usageOf, withUnsplit } from "../lifecycle/spend.ts"
import { noTokens, type Thread } from "../lifecycle/thread.ts"
import { addTokens, spentOf, subtractTokens } from "../lifecycle/tokens.ts"
import type { IncompleteReason, Spending } from "../model.ts"
import { isAppOwned, isRoot, type Node } from "./tree.ts"

export interface Spender {
  /** Stands for the thread whose bill, should it get one, covers this one: a root, or a child of the app's. */
  readonly payer: object
  /** `root` and `app` are payers themselves. */
  readonly role: "root" | "app" | "child"
}

/** `known` gives the spender of a thread that has been looked at, which saves the way up. */
export function spenderOf(node: Node, known: (node: Node) => Spender | null | undefined): Spender {
  let payer = node
  while (payer.shown !== null && !isAppOwned(payer)) {
    payer = payer.shown.parent
    const above = known(payer)
    if (above) return { payer: above.payer, role: "child" }
  }
  if (payer === node) return { payer, role: isRoot(node) ? "root" : "app" }
  return { payer: payer.root?.mount ?? payer, role: "child" }
}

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

/** Dollars in billionths, and counts of threads. */
const noDollars = () => ({ reported: 0, least: 0, reporting: 0, lacking: 0 })
type Dollars = ReturnType<typeof noDollars>

function addDollars(sum: Dollars, { reported, least, reporting, lacking }: Dollars, sign: number): void {
  sum.reported += sign * reported
  sum.least += sign * least
  sum.reporting += sign * reporting
  sum.lacking += sign * lacking
}

interface Bill {
  readonly nano: number
  /** Its payer's last end, at which it had everything. Null if it is known to lack something. */
  readonly wholeAt: number | null
  /** The provider has not said whether the children are in it. */
  readonly mayLackChildren: boolean
}

/** One payer and the children that its bill covers. */
interface Account {
  /** The sum of each thread's own dollars. */
  readonly own: Dollars
  bill: Bill | undefined
  children: number
  /** How many of those may still be spending. */
  unended: number
  /** Infinity if one of them ended at an unknown time. */
  lastEnd: number
}

function billOf(thread: Thread, role: "root" | "app", isComplete: boolean): Bill | undefined {
  const { spend, extras, life } = thread
  const { bill, tree } = extras?.reported ?? {}
  const usd = role === "root" ? billedUsdOf(thread) : (tree?.usd ?? null)
  if (usd === null) return undefined
  const mayLackChildren = role === "root" && (spend.tally?.costUsd ?? null) === null
  const isWhole = isComplete && (mayLackChildren ? bill?.run === life.run : tree?.complete !== false)
  return { nano: toNano(usd), wholeAt: isWhole ? (life.endedAt ?? 0) : null, mayLackChildren }
}

/** A bill lacks what a child has spent since its payer's last end. */
function isPaidUp({ wholeAt, mayLackChildren }: Bill, { children, unended, lastEnd }: Account): boolean {
  return wholeAt !== null && (children === 0 || (!mayLackChildren && unended === 0 && lastEnd <= wholeAt))
}

function dollarsOf(account: Account): Dollars {
  const { own, bill } = account
  if (bill === undefined) return own
  const isBillWhole = bill.nano >= own.reported && isPaidUp(bill, account)
  const isOwnWhole = own.reported >= bill.nano && own.lacking === 0
  return {
    reported: Math.max(bill.nano, own.reported),
    least: isBillWhole && bill.nano > 0 ? bill.nano : Math.max(bill.nano, own.least),
    reporting: 1,
    lacking: Number(!isBillWhole && !isOwnWhole),
  }
}

export class SpendSum {
  #tokens = noTokens
  #unsplit = 0
  readonly #reasons = new Map<IncompleteReason, number>()
  readonly #unpriced = new Map<string, number>()
  readonly #accounts = new WeakMap<object, Account>()
  readonly #withBills = noDollars()
  readonly #withoutBills = noDollars()
  readonly #estimate = { nano: 0, having: 0, lacking: 0 }
  #uncounted = 0

  /** With a `sign` of -1, takes out what the same call put in. */
  add(thread: Thread, { payer, role }: Spender, sign: 1 | -1 = 1): void {
    const usage = usageOf(thread.spend, thread.life)
    this.#tokens = (sign > 0 ? addTokens : subtractTokens)(this.#tokens, usage)
    this.#unsplit += sign * (usage.unsplitTokens ?? 0)
    if (usage.incompleteReason !== null) count(this.#reasons, usage.incompleteReason, sign)
    for (const model of unpricedModelsOf(thread)) count(this.#unpriced, model, sign)

    const { usd: estimated = 0, isRough = false } = thread.extras?.estimate ?? {}
    const isEstimated = estimatedUsdOf(thread) !== null
    const lacksEstimate = !isEstimated && spentOf(usage) > 0
    this.#estimate.nano += sign * toNano(estimated)
    if (isEstimated || estimated > 0) this.#estimate.having += sign
    if (lacksEstimate || isRough) this.#estimate.lacking += sign

    const tallied = role === "root" ? null : (thread.spend.tally?.costUsd ?? null)
    const reported = tallied ?? reportedUsdOf(thread)
    const isWhole = tallied !== null || isAllReported(thread)
    if (lacksEstimate && !reported) this.#uncounted += sign
    const own = {
      reported: toNano(reported),
      // A provider that has no price for a model reports 0.
      least: toNano(reported && isWhole ? reported : Math.max(reported ?? 0, estimated)),
      reporting: Number(reported !== null),
      lacking: Number(!usage.complete || !isWhole),
    }
    addDollars(this.#withoutBills, own, sign)

    const account = this.#accounts.get(payer) ?? {
      own: noDollars(),
      bill: undefined,
      children: 0,
      unended: 0,
      lastEnd: 0,
    }
    this.#accounts.set(payer, account)
    addDollars(this.#withBills, dollarsOf(account), -1)
    addDollars(account.own, own, sign)
    if (role === "child") {
      const { phase, endedAt } = thread.life
      account.children += sign
      if (phase === "reported") account.lastEnd = Math.max(account.lastEnd, endedAt ?? Infinity)
      else account.unended += sign
    } else account.bill = sign > 0 ? billOf(thread, role, usage.complete) : undefined
    addDollars(this.#withBills, dollarsOf(account), 1)
  }

  /** The least that was spent, from reported dollars where there are any and else from the estimate. */
  get leastUsd(): number {
    return this.#withBills.least / NANO
  }

  /** Whether some tokens have neither a reported cost nor a price. */
  get hasUnpricedTokens(): boolean {
    return this.#uncounted > 0
  }

  /** `gap` is why a whole thread may be missing. Without `withBills`, a root's bill for its tree is left out. */
  total(gap: IncompleteReason | null, withBills = true): Spending {
    const usage = usageFrom(this.#tokens, REASONS.find((reason) => this.#reasons.has(reason)) ?? gap)
    const { reported, reporting, lacking } = withBills ? this.#withBills : this.#withoutBills
    const hasEstimate = this.#estimate.having > 0
    return {
      usage: Object.freeze(withUnsplit(usage, this.#unsplit)),
      costUsd: reporting > 0 ? reported / NANO : null,
      costComplete: reporting > 0 && lacking === 0 && gap === null,
      estimatedCostUsd: hasEstimate ? this.#estimate.nano / NANO : null,
      estimateComplete: hasEstimate && usage.complete && this.#estimate.lacking === 0,
      unpricedModels: Object.freeze([...this.#unpriced.keys()].sort()),
    }
  }
}
