import type { Price, PriceLookup, Prices } from "@agent-rollcall/core"
import { lookupOf } from "@agent-rollcall/core/internal"
import type { DelegationOptions, Runner, Tier } from "./api.ts"
import { isAmount, isCount } from "./budget.ts"

/** The options, checked. Maps, because a model chooses the keys that are looked up. */
export interface Settings {
  readonly runners: ReadonlyMap<string, Runner>
  readonly roles: ReadonlyMap<string, ReadonlyArray<Tier>>
  readonly prices: PriceLookup
  readonly default: Tier | undefined
  readonly concurrency: number
  readonly maxDepth: number
  readonly maxFanOut: number
  readonly cancelDeadlineMs: number
  readonly notifyParent: DelegationOptions["notifyParent"]
}

function checkTier(name: string, tier: Tier, runners: Settings["runners"]): void {
  if (typeof tier?.provider !== "string" || !["string", "undefined"].includes(typeof tier.model)) {
    throw new TypeError(`${name} must be a tier, such as { provider: "codex", model: "…" }.`)
  }
  // With no runners at all, tiers are for the app's own work, which reads `context.tier`.
  if (runners.size === 0 || runners.has(tier.provider)) return
  const known = [...runners.keys()].join(", ")
  throw new RangeError(`${name}: there is no runner for ${JSON.stringify(tier.provider)}. Known runners: ${known}.`)
}

/** Unlike a Rollcall's, this table may have other fields, and a rate of null. */
function ratesIn(model: string, price: Price): Price {
  const { input, output, cachedInput, cacheWrite, hourCacheWrite } = price ?? {}
  if (![input, output, cachedInput ?? 0, cacheWrite ?? 0, hourCacheWrite ?? 0].every(isAmount)) {
    throw new RangeError(`prices.${model} must give input and output as numbers of at least 0, and any other rate too.`)
  }
  return {
    input,
    output,
    cachedInput: cachedInput ?? undefined,
    cacheWrite: cacheWrite ?? undefined,
    hourCacheWrite: hourCacheWrite ?? undefined,
  }
}

function lookupFrom(prices: Prices): PriceLookup {
  if (typeof prices === "function") return lookupOf(prices)
  const table = new Map(Object.entries(prices).map(([model, price]) => [model, ratesIn(model, price)]))
  return (model) => table.get(model)
}

export function settingsFrom(options: DelegationOptions): Settings {
  const { concurrency = 8, maxDepth = 4, maxFanOut = 64, cancelDeadlineMs = 5000 } = options
  const runners = new Map(Object.entries(options.runners ?? {}))
  const limits = { concurrency, maxDepth, maxFanOut, cancelDeadlineMs }
  for (const [name, value] of Object.entries(limits)) {
    const least = name === "cancelDeadlineMs" ? 0 : 1
    if (!isCount(value) || value < least) {
      throw new RangeError(`${name} must be a whole number of at least ${least}, not ${value}.`)
    }
  }
  const roles = new Map(Object.entries(options.roles ?? {}))
  for (const [role, tiers] of roles) {
    if (!Array.isArray(tiers) || tiers.length === 0) throw new TypeError(`roles.${role} must list at least one tier.`)
    for (const [index, tier] of tiers.entries()) checkTier(`roles.${role}[${index}]`, tier, runners)
  }
  if (options.default !== undefined) checkTier("default", options.default, runners)
  const prices = lookupFrom(options.prices ?? {})
  return { ...limits, roles, prices, runners, default: options.default, notifyParent: options.notifyParent }
}
