import * as fc from "effect/FastCheck"
import { isLong } from "../../checks/long.ts"

// To hunt for faults: PROPERTY_SEED=7 PROPERTY_SCALE=50 npx vitest run integration/properties integration/conformance
export const seed = Number(process.env.PROPERTY_SEED ?? 1)
export const runsOf = (runs: number): number =>
  Math.ceil(runs * Number(process.env.PROPERTY_SCALE ?? (isLong ? 1 : 0.15)))

export const check = <A>(runs: number, values: fc.Arbitrary<A>, holds: (value: A) => void): void =>
  fc.assert(fc.property(values, holds), { seed, numRuns: runsOf(runs), includeErrorInReport: true })
