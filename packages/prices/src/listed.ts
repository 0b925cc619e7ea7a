// A listed model's price for a request.

import type { Price, PricedRequest } from "@agent-rollcall/core"
import type { ModelPrice } from "@pydantic/genai-prices"
import { isNameOf, type Spelling, spellingsOf } from "./names.ts"
import { findModel, ratesAt } from "./search.ts"

/** One model's price for any request. */
export type Tariff = (request: PricedRequest) => Price | undefined

const MINUTE = 60_000
const BEDROCK = /^(?:[a-z-]+\.)?anthropic\./

/** A request past a tier's start pays that tier's rate for all its tokens. */
function rateOf(listed: ModelPrice[string], inputTokens: number): number | undefined {
  if (typeof listed !== "object") return listed
  const passed = listed.tiers.filter(({ start }) => inputTokens > start)
  return passed.toSorted((a, b) => b.start - a.start)[0]?.price ?? listed.base
}

function priceOf(rates: ModelPrice, inputTokens: number): Price | undefined {
  const input = rateOf(rates.input_mtok, inputTokens)
  const output = rateOf(rates.output_mtok, inputTokens)
  // A Price cannot tell reasoning from other output.
  if (input === undefined || output === undefined || rates.output_reasoning_mtok !== undefined) return undefined
  return {
    input,
    cachedInput: rateOf(rates.cache_read_mtok, inputTokens),
    cacheWrite: rateOf(rates.cache_write_mtok, inputTokens),
    hourCacheWrite: rateOf(rates.cache_write_1h_mtok, inputTokens),
    output,
  }
}

function tariffAt({ host, name: given }: Spelling): Tariff | undefined {
  const name = given.toLowerCase().replace(/@(?=\d{8}$)/, "-")
  const providerId = host ?? (BEDROCK.test(name) ? "aws" : undefined)
  const model = findModel(name, providerId)
  if (model === undefined || !isNameOf(model, name)) return undefined
  const { prices } = model
  if (!Array.isArray(prices)) return ({ inputTokens }) => priceOf(prices, inputTokens)

  // A recording with no times gets the newest price, so that it comes to the same on any day.
  const newest = prices.findLast(({ constraint }) => constraint?.type !== "time_of_date")?.prices ?? {}
  let known: { minute: number; rates: ModelPrice } | undefined
  return ({ inputTokens, at }) => {
    if (at === null) return priceOf(newest, inputTokens)
    const minute = Math.floor(at / MINUTE)
    if (known?.minute !== minute) {
      known = { minute, rates: Number.isNaN(new Date(at).getTime()) ? newest : ratesAt(prices, at) }
    }
    return priceOf(known.rates, inputTokens)
  }
}

/** The host's own price if the list has it, and else that of the model's maker. */
export function tariffOf(model: string): Tariff | undefined {
  for (const spelling of spellingsOf(model)) {
    const tariff = tariffAt(spelling)
    if (tariff !== undefined) return tariff
  }
  return undefined
}
