// Each root has an axis of its own, from which long idle stretches are cut, so that no bar shrinks to nothing.

import { formatDuration } from "../display.ts"
import type { Moment, Run } from "../runs.ts"

/** Every place is a fraction of the axis. */
export interface Scale {
  /** False if the axis shows only the order of events. */
  readonly isTimed: boolean
  /** Null is the present. */
  readonly place: (moment: Moment | null) => number
  /** How long something lasted, in milliseconds. Null with no times. */
  readonly duration: (span: Pick<Run, "from" | "to">) => number | null
  readonly cuts: ReadonlyArray<{ readonly from: number; readonly to: number }>
  /** At most this many, evenly enough for their labels not to meet. The label of one at 1 stands before it. */
  readonly ticks: (count: number) => ReadonlyArray<{ readonly place: number; readonly label: string }>
}

interface Stretch {
  readonly from: number
  to: number
}

const SECOND = 1000
const MINUTE = 60 * SECOND
const HOUR = 60 * MINUTE
const SHORTEST_CUT = 10 * SECOND
const STEPS = [
  ...[1, 10, 100].flatMap((unit) => [1, 2, 5].map((count) => count * unit)),
  ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 6, 12].map((count) => count * HOUR),
]

const stepAbove = (least: number) => STEPS.find((step) => step >= least) ?? Math.ceil(least / (24 * HOUR)) * 24 * HOUR

const lengthOf = (stretches: ReadonlyArray<Stretch>) => stretches.reduce((sum, { from, to }) => sum + to - from, 0)

function joined(sorted: ReadonlyArray<Stretch>, gap: number): Array<Stretch> {
  const stretches: Array<Stretch> = []
  for (const { from, to } of sorted) {
    const last = stretches.at(-1)
    if (last && from - last.to <= gap) last.to = Math.max(last.to, to)
    else stretches.push({ from, to })
  }
  return stretches
}

/** The axis for the runs of one root. Open runs reach to `now`, or with none to the root's latest moment. */
export function scaleOf(runs: ReadonlyArray<Run>, now: number | null): Scale {
  const isTimed = runs.every(({ from }) => from.at > 0)
  const valueOf = ({ at, seq }: Moment) => (isTimed ? at : seq)
  let latest = 0
  for (const { from, to, waits } of runs) {
    const wait = waits.at(-1)
    latest = Math.max(latest, valueOf(to ?? wait?.to ?? wait?.from ?? from), valueOf(from))
  }
  const present = isTimed ? Math.max(latest, now ?? 0) : latest + 1
  const valueOrNow = (moment: Moment | null) => (moment ? valueOf(moment) : present)

  const spans = runs.map(({ from, to }) => ({ from: valueOf(from), to: Math.max(valueOf(from), valueOrNow(to)) }))
  const busy = joined(
    spans.sort((a, b) => a.from - b.from),
    0,
  )
  const stretches = joined(busy, isTimed ? Math.max(SHORTEST_CUT, lengthOf(busy) / 4) : Infinity)
  const shown = Math.max(1, lengthOf(stretches))
  const cutWidth = shown * Math.min(0.04, 0.3 / stretches.length)
  const width = shown + cutWidth * Math.max(0, stretches.length - 1)
  let offset = 0
  const parts = stretches.map(({ from, to }) => {
    const start = offset
    offset += to - from + cutWidth
    return { from, to, start }
  })

  const placeOf = (value: number) => {
    const part = parts.findLast(({ from }) => from <= value)
    return part ? (part.start + Math.min(value, part.to) - part.from) / width : 0
  }

  const ticks: Scale["ticks"] = (count) => {
    if (!isTimed || parts.length === 0) return []
    const step = stepAbove(width / count)
    const origin = parts[0]?.from ?? 0
    const found: Array<{ place: number; label: string }> = []
    for (const { from, to, start } of parts) {
      for (let after = 0; after <= to - from; after += step) {
        const place = (start + after) / width
        // The start of a stretch tells when it was, so it wins over the tick before it.
        if (found.length > 0 && place - (found.at(-1)?.place ?? 0) < 0.99 / count) {
          if (after > 0 || !found.at(-1)?.label.startsWith("+")) continue
          found.pop()
        }
        const label = after > 0 ? `+${formatDuration(after)}` : from === origin ? "0" : formatDuration(from - origin)
        if (place <= 1 - 0.8 / count) found.push({ place, label })
      }
    }
    if (found.length > 1) return found
    // A lone "0" gives no scale, so the end says how long the axis is.
    const length = (parts.at(-1)?.to ?? 0) - origin
    return length < 1 ? [{ place: 0, label: "under 1ms" }] : [...found, { place: 1, label: formatDuration(length) }]
  }

  return {
    isTimed,
    place: (moment) => placeOf(valueOrNow(moment)),
    duration: ({ from, to }) => (isTimed ? Math.max(0, valueOrNow(to) - from.at) : null),
    cuts: parts.slice(1).map(({ start }) => ({ from: (start - cutWidth) / width, to: start / width })),
    ticks,
  }
}
