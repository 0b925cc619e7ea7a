// What tokens cost. Each request is priced by itself, since a long one may cost more for every token.

import type { Tokens } from "./model.ts"

/** Dollars for a million tokens. */
export interface Price {
  readonly input: number
  /** The default is `input`. */
  readonly cachedInput?: number | undefined
  /** The default is `input`. */
  readonly cacheWrite?: number | undefined
  /** The default is `cacheWrite`. */
  readonly hourCacheWrite?: number | undefined
  readonly output: number
}

/** What a price may depend on, besides the model. */
export interface PricedRequest {
  /** The whole input of the request. Zero if it is not known. */
  readonly inputTokens: number
  /** Epoch milliseconds. Null in a recording with no times. */
  readonly at: number | null
}

/** Gives undefined for a model that has no price. */
export type PriceLookup = (model: string, request: PricedRequest) => Price | undefined

/** A price for each model, or a function that finds one. */
export type Prices = Readonly<Record<string, Price>> | PriceLookup

export function lookupOf(prices: Prices): PriceLookup {
  return typeof prices === "function" ? prices : (model) => (Object.hasOwn(prices, model) ? prices[model] : undefined)
}

export function usdAt(price: Price, tokens: Tokens): number {
  const { inputTokens, cachedInputTokens, outputTokens, cacheWriteTokens = 0, hourCacheWriteTokens = 0 } = tokens
  const { input, output, cachedInput = input, cacheWrite = input, hourCacheWrite = cacheWrite } = price
  const fresh = Math.max(0, inputTokens - cachedInputTokens - cacheWriteTokens) * input
  const written = (cacheWriteTokens - hourCacheWriteTokens) * cacheWrite + hourCacheWriteTokens * hourCacheWrite
  return (fresh + cachedInputTokens * cachedInput + written + outputTokens * output) / 1e6
}
