// What Rollcall needs of the list that is built into @pydantic/genai-prices. The build runs this module, and bundles the
// value that it exports, so the vendor's own code is not shipped. See scripts/build/price-data.ts.

import { type ModelInfo, type ModelPrice, type Provider, waitForUpdate } from "@pydantic/genai-prices"

export type ListedModel = Pick<ModelInfo, "id" | "match" | "prices">

export interface ListedProvider extends Pick<Provider, "id"> {
  readonly providerMatch: Provider["provider_match"]
  readonly modelMatch: Provider["model_match"]
  readonly fallbacks: ReadonlyArray<string>
  /** Its `ListedModel`s as JSON, since most programs never ask for most providers. */
  readonly models: string
}

const TOKEN_RATE = /^(input|output|output_reasoning|cache_read|cache_write|cache_write_1h)_mtok$/

const tokenRates = (rates: ModelPrice): ModelPrice =>
  Object.fromEntries(Object.entries(rates).filter(([name]) => TOKEN_RATE.test(name)))

const trimmed = ({ id, match, prices }: ModelInfo): ListedModel => ({
  id,
  match,
  prices: Array.isArray(prices)
    ? prices.map((each) => ({ ...each, prices: tokenRates(each.prices) }))
    : tokenRates(prices),
})

// With no update under way, this fetches nothing.
export const PROVIDERS: ReadonlyArray<ListedProvider> = ((await waitForUpdate()) ?? []).map((provider) => ({
  id: provider.id,
  providerMatch: provider.provider_match,
  modelMatch: provider.model_match,
  fallbacks: provider.fallback_model_providers ?? [],
  models: JSON.stringify(provider.models.map(trimmed)),
}))
