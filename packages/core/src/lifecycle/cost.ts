// A thread's dollars: those that its provider reports, and those that its tokens come to at the app's prices.
// `spend.ts` has decided which tokens count. Whatever it adds is priced as part of the request that brought it.

import type { Tokens } from "../model.ts"
import { type PriceLookup, usdAt } from "../prices.ts"
import type { ModelRequest } from "../signal.ts"
import type { Input } from "./reduce.ts"
import { tokensOf } from "./spend.ts"
import { type Estimate, noTokens, type SizedRequest, type Thread, withExtras } from "./thread.ts"
import { addTokens, countOf, exceeds, subtractTokens } from "./tokens.ts"

// ---- Reported

export function withReportedCost(before: Thread, after: Thread, input: Input): Thread {
  const isNewCall = input.type === "call" && after.spend.steps > before.spend.steps
  const callUsd = isNewCall ? (input.costUsd ?? undefined) : undefined
  const totalUsd = input.type === "cost" ? input.totalUsd : undefined
  if (callUsd === undefined && totalUsd === undefined) return after
  const known = after.extras?.reported
  const reported = {
    sumOfCalls: (known?.sumOfCalls ?? 0) + (callUsd ?? 0),
    total: Math.max(known?.total ?? 0, totalUsd ?? 0),
  }
  const isSame = known?.sumOfCalls === reported.sumOfCalls && known.total === reported.total
  return isSame ? after : withExtras(after, { reported })
}

/** Without a tally's figure, which for a root is that of its whole tree. */
export const reportedUsdOf = ({ extras }: Thread): number | null =>
  extras?.reported === undefined ? null : Math.max(extras.reported.sumOfCalls, extras.reported.total)

// ---- Estimated

const UNNAMED = "unknown"
const UNNAMED_KEPT = 64
const BLANK: Estimate = { usd: 0, covered: noTokens, unpriced: [], unnamed: [] }

const modelOf = ({ tier, details }: Thread): string | null => (tier === undefined ? details.model : tier.model)

function priced(estimate: Estimate, request: SizedRequest, prices: PriceLookup): Estimate {
  const { model, tokens, inputTokens, at } = request
  if (countOf(tokens) === 0) return estimate
  if (model === null) {
    // The oldest two become one, which is priced as the smaller.
    const [first, second, ...rest] = estimate.unnamed
    if (first === undefined || second === undefined || estimate.unnamed.length < UNNAMED_KEPT) {
      return { ...estimate, unnamed: [...estimate.unnamed, request] }
    }
    const size = Math.min(first.inputTokens, second.inputTokens)
    const both = { ...first, tokens: addTokens(first.tokens, second.tokens), inputTokens: size }
    return { ...estimate, unnamed: [both, ...rest, request] }
  }
  const price = prices(model, { inputTokens, at })
  if (price !== undefined) return { ...estimate, usd: estimate.usd + usdAt(price, tokens) }
  return estimate.unpriced.includes(model) ? estimate : { ...estimate, unpriced: [...estimate.unpriced, model] }
}

type Part = Omit<SizedRequest, "at">

const whole = ({ model, tokens }: ModelRequest): Part => ({ model, tokens, inputTokens: tokens.inputTokens })

/** What is added beyond the latest request came in others of unknown size, and is priced at the lowest rate. */
function partsOf(added: Tokens, input: Input): Array<Part> {
  if (input.type === "tally") {
    return [{ model: input.latest?.model ?? null, tokens: added, inputTokens: input.latest?.inputTokens ?? 0 }]
  }
  const model = input.type === "call" || input.type === "total" ? (input.model ?? null) : null
  const latest = input.type === "call" ? input.tokens : input.type === "total" ? input.last?.tokens : undefined
  const others = subtractTokens(added, latest ?? noTokens)
  return [
    { model, tokens: subtractTokens(added, others), inputTokens: latest?.inputTokens ?? 0 },
    { model, tokens: others, inputTokens: 0 },
  ]
}

export function withEstimate(thread: Thread, input: Input, at: number | null, prices: PriceLookup): Thread {
  const known = thread.extras?.estimate ?? BLANK
  const model = modelOf(thread)
  const spent = tokensOf(thread.spend)
  const requests = input.type === "tally" ? input.requests : undefined
  const isRenamed = model !== null && known.unnamed.length > 0
  if (requests === undefined && !isRenamed && !exceeds(spent, known.covered) && !exceeds(known.covered, spent)) {
    return thread
  }
  // A tally may also be lower than the figures that it replaces.
  const isAfresh = requests !== undefined || exceeds(known.covered, spent)
  const listed = requests ?? []
  const covered = isAfresh ? listed.map(({ tokens }) => tokens).reduce(addTokens, noTokens) : known.covered
  const parts = [...listed.map(whole), ...partsOf(subtractTokens(spent, covered), input)]
  let estimate = isAfresh ? BLANK : isRenamed ? { ...known, unnamed: [] } : known
  for (const request of isRenamed && !isAfresh ? known.unnamed : []) {
    estimate = priced(estimate, { ...request, model }, prices)
  }
  for (const part of parts) estimate = priced(estimate, { ...part, model: part.model ?? model, at }, prices)
  return withExtras(thread, { estimate: { ...estimate, covered: spent } })
}

const noModels: ReadonlyArray<string> = Object.freeze([])

export function unpricedModelsOf({ extras }: Thread): ReadonlyArray<string> {
  const { unpriced = noModels, unnamed } = extras?.estimate ?? {}
  if (unnamed?.length) return [...unpriced, UNNAMED]
  return unpriced.length === 0 ? noModels : unpriced
}

/** Null unless every token that was counted has been priced. A host with no prices may have counted some. */
export function estimatedUsdOf({ extras, spend }: Thread): number | null {
  const estimate = extras?.estimate
  if (estimate === undefined || estimate.unpriced.length + estimate.unnamed.length > 0) return null
  return exceeds(tokensOf(spend), estimate.covered) ? null : estimate.usd
}
