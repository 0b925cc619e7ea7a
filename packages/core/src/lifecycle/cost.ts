// The dollars that a provider reports for a thread, and the one step that keeps them and the estimate up to date.

import { type PriceLookup, sumUsd } from "../prices.ts"
import type { CallSignal } from "../signal.ts"
import { withEstimate } from "./estimate.ts"
import type { Input } from "./reduce.ts"
import { countedAs, replacingCall, ROUNDING_USD, tokensOf } from "./spend.ts"
import { type CountedCall, type Reported, spendWith, type Thread, threadWith, withExtras } from "./thread.ts"
import { countOf } from "./tokens.ts"

const withReported = (thread: Thread, changes: Reported): Thread =>
  withExtras(thread, { reported: { ...thread.extras?.reported, ...changes } })

function withCall(thread: Thread, call: CountedCall, changed: CountedCall): Thread {
  const calls = replacingCall(thread.spend.calls, call, changed)
  return threadWith(thread, { spend: spendWith(thread.spend, { calls }) })
}

/** Any update of a call may be the one that names its model. */
function withModelOfCall(thread: Thread, signal: CallSignal): Thread {
  const { model } = signal
  const call = model && model !== thread.details.model ? countedAs(thread.spend, signal) : undefined
  return !model || call === undefined || call.model !== undefined ? thread : withCall(thread, call, { ...call, model })
}

/** A call's cost, like its tokens, is the highest that any update has given. */
function withCostOfCall(thread: Thread, signal: CallSignal): Thread {
  const { costUsd, tokens } = signal
  // A call that has only begun has cost nothing yet, which is no figure.
  if (typeof costUsd !== "number" || costUsd + countOf(tokens) === 0) return thread
  const call = countedAs(thread.spend, signal)
  if (call === undefined) return thread
  const usd = Math.max(call.usd ?? 0, costUsd)
  const paidTokens = Math.max(call.paidTokens ?? 0, countOf(tokens))
  if (usd === call.usd && paidTokens === call.paidTokens) return thread
  const known = thread.extras?.reported?.calls
  const calls = {
    usd: sumUsd(known?.usd ?? 0, usd, -(call.usd ?? 0)),
    tokens: (known?.tokens ?? 0) + paidTokens - (call.paidTokens ?? 0),
  }
  // The usual shape is written out, as in `withParts`.
  const paid = { id: call.id, tokens: call.tokens, wire: call.wire, usd, paidTokens }
  return withReported(withCall(thread, call, call.model === undefined ? paid : { ...call, ...paid }), { calls })
}

function withReport(before: Thread, after: Thread, input: Input): Thread {
  if (input.type === "call") return withCostOfCall(after, input)
  if (input.type === "cost") {
    const kind = input.isBill ? "bill" : "total"
    const isNews = input.totalUsd > (after.extras?.reported?.[kind]?.usd ?? -1)
    return isNews ? withReported(after, { [kind]: { usd: input.totalUsd, run: after.life.run } }) : after
  }
  const tree = input.type === "tally" && after !== before ? input.treeCost : undefined
  return tree === undefined ? after : withReported(after, { tree: { usd: tree.usd, complete: tree.complete } })
}

/** `after` is what the reducer made of `before` and the input. */
export function withDollars(
  before: Thread,
  after: Thread,
  input: Input,
  at: number | null,
  prices: PriceLookup | null,
): Thread {
  // With no prices, a call's model is noted only so that a later host does not take it for the thread's.
  const needsModel = input.type === "call" && (prices !== null || after.details.model !== null)
  const thread = withReport(before, needsModel ? withModelOfCall(after, input) : after, input)
  const mayCost = thread.spend !== before.spend || thread.details !== before.details
  return prices !== null && mayCost ? withEstimate(before, thread, input, at, prices) : thread
}

/** Without a tally's figure, which for a root is that of its whole tree. Calls and a total are two views of it. */
export function reportedUsdOf({ extras }: Thread): number | null {
  const reported = extras?.reported
  if (reported?.calls === undefined) return reported?.total?.usd ?? null
  return Math.max(reported.calls.usd, reported.total?.usd ?? 0)
}

/** What the provider has billed for a root, with whatever it counts of its children. */
export const billedUsdOf = ({ spend, extras }: Thread): number | null =>
  spend.tally?.costUsd ?? extras?.reported?.bill?.usd ?? null

/** Whether `reportedUsdOf` leaves out none of the tokens that were counted. */
export function isAllReported({ extras, spend, life }: Thread): boolean {
  const { calls, total, bill } = extras?.reported ?? {}
  if ((calls?.tokens ?? 0) >= countOf(tokensOf(spend))) return true
  // A total that only sums the calls lacks what they lack, and one that a bill has passed is out of date.
  return total?.run === life.run && total.usd > (calls?.usd ?? -1) + ROUNDING_USD && total.usd >= (bill?.usd ?? 0)
}
