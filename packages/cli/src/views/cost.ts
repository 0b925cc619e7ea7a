// Dollars for a terminal. What a provider has reported comes before an estimate, and neither is ever rounded up.

import type { Spending, Subagent } from "@agent-rollcall/core"

/** What a record calls a model that its provider has not named. */
export const UNNAMED = "unknown"

export interface Cost {
  readonly usd: number
  readonly isEstimate: boolean
  readonly isComplete: boolean
}

export function costOfChild({ costUsd, estimatedCostUsd, usage }: Subagent): Cost | undefined {
  const usd = costUsd ?? estimatedCostUsd
  return usd === null ? undefined : { usd, isEstimate: costUsd === null, isComplete: usage.complete }
}

/** A bill may lag behind the tokens, and then the estimate says more. */
export function costOfTree({ costUsd, costComplete, estimatedCostUsd, estimateComplete }: Spending): Cost | undefined {
  if (costUsd !== null && (costComplete || costUsd >= (estimatedCostUsd ?? 0))) {
    return { usd: costUsd, isEstimate: false, isComplete: costComplete }
  }
  return estimatedCostUsd === null
    ? undefined
    : { usd: estimatedCostUsd, isEstimate: true, isComplete: estimateComplete }
}

export function costOfAll(subagents: ReadonlyArray<Subagent>, lacksSome: boolean): Cost | undefined {
  const costs = subagents.flatMap((subagent) => costOfChild(subagent) ?? [])
  if (costs.length === 0) return undefined
  return {
    usd: costs.reduce((sum, { usd }) => sum + usd, 0),
    isEstimate: costs.some(({ isEstimate }) => isEstimate),
    isComplete: !lacksSome && costs.length === subagents.length && costs.every(({ isComplete }) => isComplete),
  }
}

/** Such as `$1.25` or `≥~$0.0042`. Empty for none. */
export function formatCost(cost: Cost | undefined): string {
  if (cost === undefined) return ""
  const { usd, isEstimate, isComplete } = cost
  const places = usd >= 1 || usd === 0 ? 2 : usd >= 0.0001 ? 4 : 7
  // Whole billionths first, or 0.29 would be floored to 0.2899.
  const floored = Math.floor(Math.round(usd * 1e9) / 10 ** (9 - places)) / 10 ** places
  return `${isComplete ? "" : "≥"}${isEstimate ? "~" : ""}$${floored.toFixed(places)}`
}
