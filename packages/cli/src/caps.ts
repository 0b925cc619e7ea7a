// The caps of a run, on all that its root and subagents spend. The library's guard stops the tree; this tells a person.

import type { Guard, GuardTrip, PriceLookup, Rollcall, RootRecord } from "@agent-rollcall/core"
import { UNNAMED } from "@agent-rollcall/feed/internal/display"
import { usageFailure } from "./failure.ts"
import type { Flags } from "./usage/flags.ts"

function parseTokens(text: string): number {
  if (/^\d+$/.test(text) && Number.isSafeInteger(Number(text))) return Number(text)
  throw usageFailure(`--max-tokens takes a whole number of at least 0, such as 200000, not ${text}.`)
}

function parseUsd(text: string): number {
  if (/^\d*\.?\d+(?:e-?\d+)?$/.test(text) && Number.isFinite(Number(text))) return Number(text)
  throw usageFailure(`--max-usd takes a number of dollars of at least 0, such as 2.50, not ${text}.`)
}

export function guardOf({ maxTokens, maxUsd }: Flags<"maxTokens" | "maxUsd">): Guard | undefined {
  if (maxTokens === undefined && maxUsd === undefined) return undefined
  return {
    tokensPerRoot: maxTokens === undefined ? undefined : parseTokens(maxTokens),
    usdPerRoot: maxUsd === undefined ? undefined : parseUsd(maxUsd),
    action: "stop",
  }
}

const exactUsd = (usd: number): string => `$${usd.toFixed(9).replace(/0{1,7}$/, "")}`

/** More is spent between a trip and the end of its Stop. */
function sentenceOf({ cap, limit, reached }: GuardTrip, { tree }: RootRecord): string {
  const { usage, costUsd, costComplete, estimatedCostUsd, estimateComplete } = tree
  if (cap === "tokensPerRoot") {
    const spent = Math.max(reached, usage.inputTokens + usage.outputTokens + (usage.unsplitTokens ?? 0))
    const least = usage.complete ? "" : "at least "
    return `The run passed --max-tokens ${limit} by ${least}${spent - limit}: it spent ${least}${spent} tokens.`
  }
  const spent = Math.max(reached, costUsd || (estimatedCostUsd ?? 0))
  const isBilled = spent === costUsd
  const least = (isBilled ? costComplete : estimateComplete) ? "" : "at least "
  const sum = `${least}${exactUsd(spent)}${isBilled ? "" : ", by estimate"}`
  return `The run passed --max-usd ${limit} by ${least}${exactUsd(spent - limit)}: it spent ${sum}.`
}

/** A model is mostly named before it has spent anything. */
function tellOfUnpriced(rollcall: Rollcall, prices: PriceLookup, note: (text: string) => void): void {
  const seen = new Set<string>()
  function check(model: string | null): void {
    if (model === null || seen.has(model)) return
    seen.add(model)
    if (model === UNNAMED) note("rollcall: --max-usd cannot count some tokens until the provider names their model.")
    else if (prices(model, { inputTokens: 0, at: rollcall.clock.now() }) === undefined) {
      const effect = "so --max-usd counts its tokens only if the provider bills them"
      note(`rollcall: There is no price for ${model}, ${effect}. Give one with --prices FILE.`)
    }
  }
  rollcall.onRoot(({ model, tree }) => [model, ...tree.unpricedModels].forEach(check))
  rollcall.onChange(({ model }) => check(model))
}

/** Gives a function that says which caps were passed, and by how much, or null if none was. */
export function watchCaps(
  rollcall: Rollcall,
  { guard, prices }: { readonly guard?: Guard | undefined; readonly prices: PriceLookup },
  note: (text: string) => void,
): () => string | null {
  const trips = new Map<GuardTrip["cap"], GuardTrip>()
  if (guard?.usdPerRoot !== undefined) tellOfUnpriced(rollcall, prices, note)
  rollcall.onGuard((trip) => {
    const flag = trip.cap === "tokensPerRoot" ? "--max-tokens" : "--max-usd"
    if (!trips.has(trip.cap)) note(`rollcall: The run has spent more than ${flag} ${trip.limit} allows. Stopping.`)
    trips.set(trip.cap, trip)
  })
  return () => {
    const sentences = [...trips.values()].flatMap((trip) => {
      const root = rollcall.root(trip.rootId)
      return root === undefined ? [] : sentenceOf(trip, root)
    })
    return sentences.length === 0 ? null : sentences.join(" ")
  }
}
