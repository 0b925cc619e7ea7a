import type { ProviderName } from "./providers/index.ts"
import { scheduleOf } from "./schedule.ts"
import { simulate } from "./simulate.ts"
import { storeScheduleOf } from "./store/schedule.ts"
import type { Counts } from "./tally.ts"

export interface Batch {
  readonly seed: number
  readonly count: number
  readonly provider?: ProviderName | undefined
  /** Whether its schedules are those of the store. */
  readonly store: boolean
  /** It ends at the first schedule that breaks this promise. */
  readonly until?: string
}

export interface Failure {
  readonly seed: number
  readonly provider: ProviderName
  readonly promise: string
}

export interface Outcome {
  /** By provider. */
  readonly counts: Record<string, Counts>
  readonly failures: Array<Failure>
}

/** Plays the schedules of `count` seeds, from `seed` up. */
export async function runBatch({ seed: first, count, provider: only, store, until }: Batch): Promise<Outcome> {
  const outcome: Outcome = { counts: {}, failures: [] }
  for (let seed = first; seed < first + count; seed++) {
    const schedule = (store ? storeScheduleOf : scheduleOf)(seed, only)
    const { provider } = schedule
    const promise = await simulate(schedule, (outcome.counts[provider] ??= {}))
    if (promise !== null) outcome.failures.push({ seed, provider, promise })
    if (promise === until) break
  }
  return outcome
}
