// When, and with which model, each child of one session spent. A record has only its sum, so the reading is watched.

import { createRollcall, type PriceLookup, type Rollcall, type Subagent } from "@agent-rollcall/core"
import { needsEstimate, workOf } from "@agent-rollcall/feed/internal/display"
import type { SessionFilter } from "@agent-rollcall/node"
import { tokensIn } from "../order.ts"
import { localTime } from "../views/root.ts"

export const COUNTS = ["inputTokens", "cachedInputTokens", "outputTokens", "unsplitTokens"] as const
export type Counts = Record<(typeof COUNTS)[number], number>

/** A part of a child's spend, or of its time. */
export interface Share extends Readonly<Counts> {
  /** A local date. */
  readonly day: string | null
  readonly model: string | null
  readonly usd: number | null
  readonly timeMs: number
}

/** A child as it stood after its last request of one day to one model. */
interface Reading {
  readonly at: number
  readonly model: string | null
  readonly usage: Subagent["usage"]
  costUsd: number | null
  estimatedCostUsd: number | null
}

type Sum = Counts & Pick<Share, "usd">

const countsBy = (read: (count: keyof Counts) => number): Counts => ({
  inputTokens: read("inputTokens"),
  cachedInputTokens: read("cachedInputTokens"),
  outputTokens: read("outputTokens"),
  unsplitTokens: read("unsplitTokens"),
})

export const noCounts = (): Counts => countsBy(() => 0)

const dayOf = (at: number): string | null => localTime(at).split(" ")[0] || null

/** A sum never exceeds a later one, which may have corrected it. Dollars that came late are spread over the tokens. */
function sumBefore(later: Sum, { usage }: Reading, usd: number | null): Sum {
  const counts = countsBy((count) => Math.min(usage[count] ?? 0, later[count]))
  if (later.usd === null) return { ...counts, usd }
  return { ...counts, usd: Math.min(later.usd, usd ?? (later.usd * tokensIn(counts)) / (tokensIn(later) || 1)) }
}

/** A Rollcall for one session, which can then divide each child's spend. */
export class SpendWatch {
  readonly rollcall: Rollcall
  readonly #since: number
  readonly #until: number
  /** Stands in for a time that the files do not give. */
  readonly #writtenAt: number
  readonly #readings = new Map<string, Array<Reading>>()
  /** A record names only a child's first model, but each request is priced at its own just before it is counted. */
  #priced: { readonly model: string; readonly at: number | null } | undefined

  constructor(prices: PriceLookup, { since = -Infinity, until = Infinity }: SessionFilter, writtenAt: number) {
    this.#since = since
    this.#until = until
    this.#writtenAt = writtenAt
    this.rollcall = createRollcall({
      prices: (model, request) => {
        this.#priced = { model, at: request.at }
        return prices(model, request)
      },
    })
    this.rollcall.subscribe(({ subagent, at }) => this.#note(subagent, at))
  }

  /** Those in the period. With no period, they add up to the child's record. */
  sharesOf(child: Subagent): Array<Share> {
    const readings = this.#readings.get(child.id) ?? []
    const shares = [...this.#spendOf(child, readings), ...this.#timeOf(child, readings)]
    if (shares.length > 0) return shares
    const at = child.startedAt ?? child.endedAt ?? this.#writtenAt
    // Even with no figure it is counted, and makes the total a lower bound.
    return this.#isInPeriod(at) ? [{ ...noCounts(), day: dayOf(at), model: child.model, usd: null, timeMs: 0 }] : []
  }

  #isInPeriod(at: number): boolean {
    return at >= this.#since && at < this.#until
  }

  #note({ id, model: firstModel, usage, costUsd, estimatedCostUsd, startedAt }: Subagent, time: number): void {
    const readings = this.#readings.get(id) ?? []
    const isKnown = this.#readings.has(id)
    this.#readings.set(id, readings)
    const last = readings.at(-1)
    if (tokensIn(usage) === (last === undefined ? 0 : tokensIn(last.usage))) {
      if (last !== undefined) Object.assign(last, { costUsd, estimatedCostUsd })
      if (last !== undefined || !costUsd) return
    }
    const at = time || (startedAt ?? this.#writtenAt)
    const model = isKnown && this.#priced?.at === time ? this.#priced.model : firstModel
    const goesOn =
      last?.model === model && dayOf(last.at) === dayOf(at) && this.#isInPeriod(last.at) === this.#isInPeriod(at)
    readings.splice(goesOn ? -1 : readings.length, 1, { at, model, usage, costUsd, estimatedCostUsd })
  }

  *#spendOf(child: Subagent, readings: ReadonlyArray<Reading>): Generator<Share> {
    const dollars = needsEstimate(child) ? "estimatedCostUsd" : "costUsd"
    let after: Sum = { ...countsBy((count) => child.usage[count] ?? 0), usd: child[dollars] }
    for (const [index, { at, model }] of [...readings.entries()].toReversed()) {
      const earlier = readings[index - 1]
      const before = earlier ? sumBefore(after, earlier, earlier[dollars]) : { ...noCounts(), usd: 0 }
      const counts = countsBy((count) => after[count] - before[count])
      const usd = after.usd === null ? null : after.usd - (before.usd ?? 0)
      if (this.#isInPeriod(at)) yield { ...counts, day: dayOf(at), model: model ?? child.model, usd, timeMs: 0 }
      after = before
    }
  }

  /** A run's time in the period goes to the day on which that began, and to the model that was asked next. */
  *#timeOf(child: Subagent, readings: ReadonlyArray<Reading>): Generator<Share> {
    for (const { from, ms } of workOf(child)) {
      const [start, end] = [Math.max(from, this.#since), Math.min(from + ms, this.#until)]
      if (end <= start) continue
      const model = (readings.find(({ at }) => at >= start) ?? readings.at(-1))?.model ?? child.model
      yield { ...noCounts(), day: dayOf(start), model, usd: null, timeMs: end - start }
    }
  }
}
