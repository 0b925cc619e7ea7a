/**
 * - `late`: registrations are moved to any place, also an earlier one.
 * - `repeated`: any frame comes twice at once, and frames with a key come again later.
 * - `interleaved`: threads overtake one another, and each keeps its own order.
 * - `cut`: the connection ends at any frame.
 * - `dropped`: frames are lost, singly or in a stretch.
 * - `shuffled`: any order at all.
 */
export type Delivery = "late" | "repeated" | "interleaved" | "cut" | "dropped" | "shuffled"

/** How many deliveries are tried, and which. */
export interface Seeded {
  /** The default is `ROLLCALL_SEED` in the environment, or else 1. */
  readonly seed?: number | undefined
  /** How many deliveries to try. The default is `ROLLCALL_RUNS` in the environment, or else 25. */
  readonly runs?: number | undefined
}

function wholeNumber(name: string, given: number | string, least: number): number {
  const value = Number(given)
  if (Number.isSafeInteger(value) && value >= least) return value
  throw new TypeError(`${name} must be a whole number of at least ${least}, not ${given}.`)
}

export const resolveSeeded = ({ seed, runs }: Seeded): { readonly seed: number; readonly runs: number } => ({
  seed: wholeNumber("The seed", seed ?? (process.env.ROLLCALL_SEED || 1), 0),
  runs: wholeNumber("The number of runs", runs ?? (process.env.ROLLCALL_RUNS || 25), 1),
})
