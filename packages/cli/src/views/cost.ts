// How the command speaks of figures that are not exact.

import { type Cost, noPriceFor } from "@agent-rollcall/feed/internal/display"
import type { ColouredText } from "../terminal/style.ts"

export interface Doubts {
  readonly hasLowerBound: boolean
  readonly costs: ReadonlyArray<Cost | undefined>
  readonly unpricedModels: Iterable<string>
  /** Says why some subagents may be missing. */
  readonly lack: string | undefined
}

/** Explains the marks on the figures above it. */
export function legendOf({ hasLowerBound, costs, unpricedModels, lack }: Doubts): Array<ColouredText> {
  const legend: Array<ColouredText> = []
  const unpriced = noPriceFor(unpricedModels)
  if (hasLowerBound || costs.some((cost) => cost?.isComplete === false))
    legend.push(["≥ more may have been spent", "dim"])
  if (costs.some((cost) => cost?.isEstimate)) legend.push(["~ estimated from prices", "dim"])
  if (unpriced !== "") legend.push([unpriced, "dim"])
  if (lack !== undefined) legend.push([`subagents may be missing: ${lack}`, "yellow"])
  return legend
}
