// How a value of the wrong shape is reported, whether a Schema or a generated guard refused it.

import type { Translation } from "./adapter-contract.ts"
import { secretMasker } from "./secrets/mask.ts"

/** What a handler returns for a known frame of the wrong shape. */
export class WrongShape {
  readonly problem: string

  constructor(problem: string) {
    this.problem = problem
  }
}

const kindOf = (value: unknown): string => (value === null ? "null" : Array.isArray(value) ? "array" : typeof value)

/** Names the wrong field, and never prints its value, which may be huge or secret. */
export function wrongField(path: ReadonlyArray<PropertyKey>, value: unknown): WrongShape {
  // The keys of a record come from the input.
  const field = path.length === 0 ? "it" : path.map(String).map(secretMasker([])).join(".")
  return new WrongShape(value === undefined ? `${field} is missing.` : `${field} cannot be this ${kindOf(value)}.`)
}

/** Why a guard refused a value, given what decoding it gave. Decoding is the more lenient: it fills in `undefined`. */
export const refusal = (decoded: unknown): WrongShape =>
  decoded instanceof WrongShape ? decoded : new WrongShape("it has the wrong shape.")

/** The part of a translation that says why a frame of this kind was not read. */
export const skippedFrame = (kind: string, { problem }: WrongShape): Pick<Translation, "signals" | "problem"> => ({
  signals: [],
  problem: `This ${kind} frame is skipped: ${problem}`,
})
