// The sum of a provider's running totals of dollars. A total may start again from zero, or from any figure that was saved.

import type { BillReading } from "../signal.ts"

export interface Bill {
  readonly latest: Pick<BillReading, "key" | "counter" | "totalUsd">
  /** What the sum has beyond the latest total. Kept apart, so that an unbroken total is given to the last digit. */
  readonly offsetUsd: number
  readonly wire: number | null
}

export interface Billed {
  readonly bill: Bill
  /** The total has grown by more than this reading accounts for, so an earlier one was missed. */
  readonly hasMissed: boolean
}

const ROUNDING_USD = 1e-9

export const sumOf = ({ latest, offsetUsd }: Bill): number => latest.totalUsd + offsetUsd

function isCounted({ latest, wire: latestWire }: Bill, reading: BillReading, wire: number | null): boolean {
  if (reading.key === latest.key) return true
  if (wire === null || latestWire === null) return false
  return (
    wire < latestWire ||
    (wire === latestWire && reading.counter === latest.counter && reading.totalUsd <= latest.totalUsd)
  )
}

/** The least that was spent between two readings, as the totals alone show. */
function growthOf(before: Bill, { counter, totalUsd, addedUsd }: BillReading): number {
  if (counter !== before.latest.counter) return Math.max(0, totalUsd - sumOf(before))
  return totalUsd >= before.latest.totalUsd ? totalUsd - before.latest.totalUsd : (addedUsd ?? totalUsd)
}

/** `knownUsd` is a cost from before there was a bill. It is taken for this counter's. */
export function onBill(known: Bill | undefined, knownUsd: number, reading: BillReading, wire: number | null): Billed {
  const { key, counter, totalUsd, addedUsd } = reading
  if (known !== undefined && isCounted(known, reading, wire)) return { bill: known, hasMissed: false }
  const before = known ?? { latest: { key, counter, totalUsd: knownUsd }, offsetUsd: 0, wire: null }
  const growth = growthOf(before, reading)
  const offsetUsd = sumOf(before) + Math.max(growth, addedUsd ?? 0) - totalUsd
  const isUnbroken = Math.abs(offsetUsd - before.offsetUsd) < ROUNDING_USD
  return {
    bill: { latest: { key, counter, totalUsd }, offsetUsd: isUnbroken ? before.offsetUsd : offsetUsd, wire },
    hasMissed: addedUsd !== undefined && growth > addedUsd + ROUNDING_USD,
  }
}
