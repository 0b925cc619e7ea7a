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

/**
 * Gives undefined for a model that has no price. It must answer at once, and may be asked about a request more than
 * once. If it throws, or gives something that is no price, the model has none.
 */
export type PriceLookup = (model: string, request: PricedRequest) => Price | undefined

/**
 * A price for each exact model name, or a function that finds one. What has been priced keeps its price over a restart.
 * Tokens that had none are priced when their snapshot is restored, or in a store when their thread next spends.
 */
export type Prices = Readonly<Record<string, Price>> | PriceLookup

const RATES = ["input", "cachedInput", "cacheWrite", "hourCacheWrite", "output"] as const

function shown(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value)
  if (typeof value === "function") return "a function"
  if (typeof value !== "object" || value === null) return String(value)
  return Array.isArray(value) ? "an array" : "an object"
}

const isRate = (rate: unknown): boolean => typeof rate === "number" && rate >= 0 && rate <= Number.MAX_SAFE_INTEGER

/** What is wrong with a price, as the rest of a sentence about it. */
function faultOf(price: Price): string | undefined {
  if (typeof price !== "object" || price === null) return `must be { input, output }, not ${shown(price)}`
  for (const name of RATES) {
    const rate = price[name]
    if (rate === undefined ? name === "input" || name === "output" : !isRate(rate)) {
      return `needs a number of at least 0 as its ${name}, not ${shown(rate)}`
    }
  }
  return undefined
}

/** Throws unless each price of a table is one. The table is copied, so it stays as it was checked. */
export function checkedPrices(prices: Prices): ReadonlyMap<string, Price> | PriceLookup {
  if (typeof prices === "function") return prices
  if (Object.prototype.toString.call(prices) !== "[object Object]") {
    throw new TypeError("Prices are a plain object with a price for each model, or a function that finds one.")
  }
  const table = new Map<string, Price>()
  for (const [model, price] of Object.entries(prices)) {
    // A misspelled rate would fall back to `input` unnoticed.
    const stray = Object.keys(price ?? {}).find((name) => !RATES.some((rate) => rate === name))
    const fault = faultOf(price) ?? (stray && `has no rate named ${stray}. Its rates are ${RATES.join(", ")}`)
    if (fault) throw new RangeError(`The price of ${JSON.stringify(model)} ${fault}.`)
    table.set(model, { ...price })
  }
  return table
}

/** The lookup never throws: a model has no price if the app's function fails, or gives something that is none. */
export function lookupOf(prices: Prices): PriceLookup {
  const checked = checkedPrices(prices)
  if (typeof checked !== "function") return (model) => checked.get(model)
  return (model, request) => {
    try {
      const price = checked(model, request)
      if (price instanceof Promise) price.catch(() => {})
      return price === undefined || faultOf(price) !== undefined ? undefined : price
    } catch {
      return undefined
    }
  }
}

/** The tokens that each rate applies to, in the order of `RATES`. A part is never taken for more than its whole. */
function partsOf(tokens: Tokens): Array<number> {
  const { inputTokens, cachedInputTokens, outputTokens, cacheWriteTokens = 0, hourCacheWriteTokens = 0 } = tokens
  const cached = Math.min(cachedInputTokens, inputTokens)
  const written = Math.min(cacheWriteTokens, inputTokens - cached)
  const forAnHour = Math.min(hourCacheWriteTokens, written)
  return [inputTokens - cached - written, cached, written - forAnHour, forAnHour, outputTokens]
}

function ratesOf(price: Price): Array<number> {
  const { input, output, cachedInput = input, cacheWrite = input, hourCacheWrite = cacheWrite } = price
  return [input, cachedInput, cacheWrite, hourCacheWrite, output]
}

/** Whether `whole` has at least as many tokens at every rate. */
export function isWithin(part: Tokens, whole: Tokens): boolean {
  const [counts, most] = [partsOf(part), partsOf(whole)]
  for (let n = 0; n < counts.length; n++) if ((counts[n] ?? 0) > (most[n] ?? 0)) return false
  return true
}

/** The least and the most that these tokens cost, if each had any one of these prices. */
export function usdRangeAt(prices: ReadonlyArray<Price>, tokens: Tokens): { least: number; most: number } {
  const rates = prices.map(ratesOf)
  const parts = partsOf(tokens)
  let least = 0
  let most = 0
  for (let n = 0; n < parts.length; n++) {
    let lowest = Infinity
    let highest = -Infinity
    for (const each of rates) {
      lowest = Math.min(lowest, each[n] ?? 0)
      highest = Math.max(highest, each[n] ?? 0)
    }
    least += (parts[n] ?? 0) * lowest
    most += (parts[n] ?? 0) * highest
  }
  return { least: least / 1e6, most: most / 1e6 }
}

export const usdAt = (price: Price, tokens: Tokens): number => usdRangeAt([price], tokens).least

const PICO = 1e12

/** Adds whole trillionths of a dollar, so that the order of frames does not show in the last digit. */
export const sumUsd = (...amounts: ReadonlyArray<number>): number =>
  amounts.reduce((sum, usd) => sum + Math.round(usd * PICO), 0) / PICO
