import type { PriceLookup, Prices } from "@agent-rollcall/core"
import { checkedPrices } from "@agent-rollcall/core/internal/prices"
import { type Tariff, tariffOf } from "./listed.ts"
import { aliasesOf } from "./names.ts"

/** A provider chooses the names, so neither their number nor their length may cost much. */
const MODELS_KEPT = 1000
const LONGEST_NAME = 256

const unpriced: Tariff = () => undefined

/**
 * The list prices of the well-known models, for `createRollcall({ prices })`. It works offline. A model that it does not
 * know has no price, however like a known one its name is.
 *
 * `overrides` come first. A name in a table of them also covers that model with a `provider/` before it, or a date or
 * `[1m]` after it.
 */
export function priceList(overrides: Prices = {}): PriceLookup {
  const own = checkedPrices(overrides)
  const tariffs = new Map<string, Tariff>()

  function find(model: string): Tariff {
    if (typeof own === "function") return tariffOf(model) ?? unpriced
    const price = aliasesOf(model)
      .map((alias) => own.get(alias))
      .find((each) => each !== undefined)
    return price === undefined ? (tariffOf(model) ?? unpriced) : () => price
  }

  function cached(model: string): Tariff {
    if (model.length > LONGEST_NAME) return unpriced
    let tariff = tariffs.get(model)
    if (tariff === undefined) {
      if (tariffs.size >= MODELS_KEPT) tariffs.clear()
      tariffs.set(model, (tariff = find(model)))
    }
    return tariff
  }

  return (model, request) => (typeof own === "function" ? own(model, request) : undefined) ?? cached(model)(request)
}
