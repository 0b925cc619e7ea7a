import type { Line } from "./cast.ts"

/** A script that no provider could follow, or that the chosen one could not. */
export class InvalidScenario extends Error {
  readonly _tag = "InvalidScenario"
  override readonly name = "InvalidScenario"
}

/** `index` 0 is the start of the root's first turn, which no call makes, so it equals the count of calls. */
export const impossible = (index: number, { name, step }: Line, reason: string): InvalidScenario =>
  new InvalidScenario(`Step ${index} (${step.type} "${name}") is impossible: ${reason}.`)
