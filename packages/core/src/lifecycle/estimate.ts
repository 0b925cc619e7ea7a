// What a thread's tokens come to at the app's prices. `spend.ts` has decided which tokens count, and each is priced as
// part of the request that brought it. Where that request is not known, it gets the lowest rate that it could have had.

import type { Tokens } from "../model.ts"
import { isWithin, type Price, type PriceLookup, sumUsd, usdRangeAt } from "../prices.ts"
import type { ModelRequest } from "../signal.ts"
import type { Input } from "./reduce.ts"
import { countedAs, tokensOf } from "./spend.ts"
import { type Estimate, noTokens, type Thread, type TokenBatch, withExtras } from "./thread.ts"
import { addTokens, countOf, exceeds, sameTokens, subtractTokens } from "./tokens.ts"

const UNNAMED = "unknown"
/** Of batches that wait for a price, and of a thread's models. */
const KEPT = 32
const LONGEST_NAME = 256

const none: ReadonlyArray<never> = Object.freeze([])
const BLANK: Estimate = { usd: 0, covered: noTokens, isRough: false, models: none, waiting: none, unpriced: none }

const modelOf = ({ tier, details }: Thread): string | null => (tier === undefined ? details.model : tier.model)

const isSame = (a: Tokens, b: Tokens): boolean => a === b || (sameTokens(a, b) && isWithin(a, b) && isWithin(b, a))

const isOfSameModels = ({ models: a }: TokenBatch, { models: b }: TokenBatch): boolean =>
  a.length === b.length && a.every((model, index) => model === b[index])

const including = (names: ReadonlyArray<string>, name: string): ReadonlyArray<string> =>
  names.includes(name) || names.length >= KEPT ? names : [...names, name]

interface Request {
  readonly model?: ModelRequest["model"] | undefined
  readonly tokens: Tokens
}

/** One change to an estimate. */
class Reckoning {
  readonly #prices: PriceLookup
  readonly #model: string | null
  readonly #at: number | null
  readonly estimate: { -readonly [Field in keyof Estimate]: Estimate[Field] }

  /** What has waited is tried again: the model may have been named since, or this host may have its price. */
  constructor(thread: Thread, at: number | null, prices: PriceLookup) {
    const known = thread.extras?.estimate ?? BLANK
    this.#prices = prices
    this.#model = modelOf(thread)
    this.#at = at
    // Written out, since a spread is slow, and this runs for every request.
    const { usd, covered, isRough, models, waiting } = known
    const hasNothingNew = waiting.length === 0 || (this.#model === null && known.unpriced.length === 0)
    this.estimate = { usd, covered, isRough, models, waiting: hasNothingNew ? waiting : none, unpriced: none }
    if (hasNothingNew) return
    for (const batch of waiting) this.#add(batch.models.length > 0 ? batch : { ...batch, models: this.#named() })
  }

  /** `inputTokens` is the size of the request that these tokens are part of. */
  addRequest(request: Request, inputTokens = request.tokens.inputTokens, at = this.#at): void {
    this.#add(this.#batchOf(request, inputTokens, at))
  }

  /** Takes back a call that has changed, so that it is priced anew as a whole. */
  withdraw(request: Request): void {
    const { estimate } = this
    const batch = this.#batchOf(request, request.tokens.inputTokens)
    if (countOf(batch.tokens) === 0) return
    const range = this.#rangeOf(batch)
    if (range !== undefined) return void (estimate.usd = Math.max(0, sumUsd(estimate.usd, -range.least)))
    const alike = estimate.waiting.filter((other) => isOfSameModels(other, batch))
    const holder = alike.findLast(({ tokens }) => sameTokens(tokens, batch.tokens)) ?? alike.at(-1)
    estimate.waiting = estimate.waiting.flatMap((other) => {
      const tokens = other === holder ? subtractTokens(other.tokens, batch.tokens) : other.tokens
      return countOf(tokens) === 0 ? [] : { ...other, tokens }
    })
    estimate.unpriced = estimate.unpriced.filter((name) => estimate.waiting.some(({ models }) => models.includes(name)))
  }

  /** Tokens from requests of unknown size, and with no `model`, to any of the thread's. `spent` includes them. */
  addUnsized(tokens: Tokens, spent: Tokens, model?: string | null): void {
    if (countOf(tokens) === 0 && !model) return
    const models = model ? this.#named(model) : this.#named().reduce(including, this.estimate.models)
    this.#add({ models, tokens, leastInput: 0, mostInput: tokens.inputTokens || spent.inputTokens, at: this.#at })
  }

  /** Prices what a host without prices has counted, or starts again if the figures were replaced by lower ones. */
  catchUp({ spend }: Thread): void {
    const spent = tokensOf(spend)
    const { covered } = this.estimate
    if (isSame(covered, spent)) return
    if (countOf(covered) > 0 && isWithin(covered, spent)) this.addUnsized(subtractTokens(spent, covered), spent)
    else this.startAgain(spent, spend.calls)
  }

  startAgain(spent: Tokens, requests: ReadonlyArray<Request & { readonly wire?: number | null }>): void {
    Object.assign(this.estimate, BLANK, { models: this.estimate.models })
    const listed = requests.reduce((sum, { tokens }) => addTokens(sum, tokens), noTokens)
    if (!isWithin(listed, spent)) return this.addUnsized(spent, spent)
    for (const request of requests) this.addRequest(request, undefined, request.wire ?? undefined)
    this.addUnsized(subtractTokens(spent, listed), spent)
  }

  #named(given?: string | null): ReadonlyArray<string> {
    const model = (given || this.#model)?.slice(0, LONGEST_NAME)
    if (model === undefined) return none
    if (model !== this.#model) this.estimate.models = including(this.estimate.models, model)
    return [model]
  }

  #batchOf({ model, tokens }: Request, inputTokens: number, at = this.#at): TokenBatch {
    return { models: this.#named(model), tokens, leastInput: inputTokens, mostInput: inputTokens, at }
  }

  /** Undefined unless every model has a price. It notes those that have none. */
  #rangeOf({ models, tokens, leastInput, mostInput, at }: TokenBatch) {
    const prices: Array<Price> = []
    let isPriced = models.length > 0
    for (const model of models) {
      for (const inputTokens of leastInput === mostInput ? [leastInput] : [leastInput, mostInput]) {
        const price = this.#prices(model, { inputTokens, at })
        if (price !== undefined) prices.push(price)
        else this.estimate.unpriced = including(this.estimate.unpriced, model)
        isPriced &&= price !== undefined
      }
    }
    return isPriced ? usdRangeAt(prices, tokens) : undefined
  }

  #add(batch: TokenBatch): void {
    if (countOf(batch.tokens) === 0) return
    const range = this.#rangeOf(batch)
    if (range === undefined) return this.#keep(batch)
    this.estimate.usd = sumUsd(this.estimate.usd, range.least)
    this.estimate.isRough ||= range.most > range.least
  }

  /** A name is likely to come, so those that lack one stay apart while there is room. */
  #keep(batch: TokenBatch): void {
    const { estimate } = this
    const hasRoom = estimate.waiting.length < KEPT
    const staysApart = batch.models.length === 0 && hasRoom
    const pool = staysApart ? undefined : estimate.waiting.findLast((other) => isOfSameModels(other, batch))
    if (pool === undefined) {
      if (hasRoom) estimate.waiting = [...estimate.waiting, batch]
      else estimate.isRough = true
      return
    }
    const both = {
      models: pool.models,
      at: pool.at,
      tokens: addTokens(pool.tokens, batch.tokens),
      leastInput: Math.min(pool.leastInput, batch.leastInput),
      mostInput: Math.max(pool.mostInput, batch.mostInput),
    }
    estimate.waiting = estimate.waiting.map((other) => (other === pool ? both : other))
  }
}

/** What a total, a tally, or a call beside one of those has added. */
function addGrowth(reckoning: Reckoning, added: Tokens, spent: Tokens, input: Input): void {
  if (input.type === "tally" && input.latest !== undefined) {
    const { model, inputTokens } = input.latest
    if (inputTokens === 0) reckoning.addUnsized(added, spent, model)
    else reckoning.addRequest({ model, tokens: added }, inputTokens)
    return
  }
  if (input.type !== "total" && input.type !== "call") return reckoning.addUnsized(added, spent)
  const latest = (input.type === "call" ? input.tokens : input.last?.tokens) ?? noTokens
  const tokens = !exceeds(added, latest) ? added : isWithin(latest, added) ? latest : noTokens
  reckoning.addRequest({ model: input.model, tokens }, latest.inputTokens)
  reckoning.addUnsized(subtractTokens(added, tokens), spent)
}

const hasNewCall = ({ spend: before }: Thread, { spend: after }: Thread): boolean =>
  after.calls.at(-2) === before.calls.at(-1) && after.calls.length > 1

export function withEstimate(
  before: Thread,
  thread: Thread,
  input: Input,
  at: number | null,
  prices: PriceLookup,
): Thread {
  const { spend } = thread
  const { covered, waiting } = thread.extras?.estimate ?? BLANK
  const spent = tokensOf(spend)
  const requests = input.type === "tally" ? input.requests : undefined
  const isByCall = input.type === "call" && spend.total === null && spend.tally === undefined
  const [was, call] = isByCall
    ? [hasNewCall(before, thread) ? undefined : countedAs(before.spend, input), countedAs(spend, input)]
    : []
  const isNamedNow = was?.model !== call?.model || (waiting.length > 0 && modelOf(thread) !== modelOf(before))
  if (isSame(covered, spent) && !isNamedNow && (requests === undefined || countOf(spent) === 0)) return thread

  const reckoning = new Reckoning(thread, at, prices)
  const earlier = tokensOf(before.spend)
  if (requests !== undefined) reckoning.startAgain(spent, requests)
  else if (call === undefined && !isWithin(earlier, spent)) reckoning.startAgain(spent, spend.calls)
  else {
    reckoning.catchUp(before)
    if (was !== undefined) reckoning.withdraw(was)
    if (call !== undefined) reckoning.addRequest(call)
    else addGrowth(reckoning, subtractTokens(spent, earlier), spent, input)
  }
  reckoning.estimate.covered = spent
  return withExtras(thread, { estimate: reckoning.estimate })
}

/** For a thread that another host has counted, with other prices or none. What that one has priced stays. */
export function withMissingPrices(thread: Thread, prices: PriceLookup): Thread {
  const { covered, waiting } = thread.extras?.estimate ?? BLANK
  const spent = tokensOf(thread.spend)
  if (waiting.length === 0 && isSame(covered, spent)) return thread
  const reckoning = new Reckoning(thread, thread.spend.workedAt ?? thread.life.startedAt, prices)
  reckoning.catchUp(thread)
  return withExtras(thread, { estimate: { ...reckoning.estimate, covered: spent } })
}

export function unpricedModelsOf({ extras }: Thread): ReadonlyArray<string> {
  const { unpriced, waiting } = extras?.estimate ?? BLANK
  if (waiting.length === 0) return none
  const hasUnnamed = waiting.some(({ models }) => models.length === 0)
  if (!hasUnnamed && unpriced.length === 1) return Object.freeze(unpriced)
  return Object.freeze([...new Set(hasUnnamed ? [...unpriced, UNNAMED] : unpriced)].sort())
}

/** Null unless every token that was counted has been priced. A host with no prices may have counted some. */
export function estimatedUsdOf({ extras, spend }: Thread): number | null {
  const estimate = extras?.estimate
  if (estimate === undefined || estimate.waiting.length > 0) return null
  return isSame(estimate.covered, tokensOf(spend)) ? estimate.usd : null
}
