import type { FeedLimits } from "./api.ts"

const KiB = 1024
const MiB = 1024 * KiB
/** Also the longest delay of a timer. */
const LARGEST = 2 ** 31 - 1

export const defaultFeedLimits: FeedLimits = {
  bufferedBytes: 8 * MiB,
  resumableEvents: 10_000,
  messageBytes: 16 * KiB,
  openRequests: 16,
  heartbeatMs: 15_000,
  pruneCheckMs: 10_000,
  itemBytes: 16 * KiB,
  childItemBytes: 512 * KiB,
  totalItemBytes: 32 * MiB,
}

export function resolveFeedLimits(given: Partial<FeedLimits> = {}): FeedLimits {
  const entries = Object.entries(given).filter(([, value]) => value !== undefined)
  for (const [name, value] of entries) {
    if (!Object.hasOwn(defaultFeedLimits, name)) {
      throw new RangeError(`A feed has no limit "${name}". It has: ${Object.keys(defaultFeedLimits).join(", ")}.`)
    }
    if (!Number.isInteger(value) || value < 1 || value > LARGEST) {
      throw new RangeError(`The limit "${name}" must be a whole number from 1 to ${LARGEST}, not ${value}.`)
    }
  }
  return { ...defaultFeedLimits, ...Object.fromEntries(entries) }
}
