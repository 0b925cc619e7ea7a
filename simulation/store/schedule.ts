// The schedules of two hosts that share a store.

import type { ProviderName } from "../providers/index.ts"
import { Random } from "../random.ts"
import { type Schedule, type Step, WORK, type WorkKind } from "../schedule.ts"

/** Those whose live client can be given a simulated transport. */
export const LIVE_PROVIDERS: ReadonlyArray<ProviderName> = ["codex-v1", "codex-v2"]

const USE = { flush: 10, converse: 7, takeUp: 25, restart: 14, windDown: 6, endJob: 4 }
const UPSETS = {
  trouble: 18,
  flood: 4,
  stop: 12,
  job: 9,
  hire: 7,
  forget: 10,
  prune: 8,
  crash: 5,
  pause: 4,
  close: 2,
  leave: 5,
  exit: 3,
  drop: 4,
}

export type StoreKind = WorkKind | keyof typeof USE | keyof typeof UPSETS

export interface Settings {
  readonly leaseMs: number
  readonly retryMs: number
  readonly uncommitted: number
}

export interface StoreSchedule extends Schedule<StoreKind> {
  readonly settings: Settings
}

export function storeScheduleOf(seed: number, only?: ProviderName): StoreSchedule {
  const random = new Random(seed)
  const provider = only ?? LIVE_PROVIDERS[seed % LIVE_PROVIDERS.length] ?? "codex-v1"
  // A socket loses nothing, and keeps each thread's frames in their order.
  const faults = (["lag", "twice"] as const).filter(() => random.chance(0.3))
  const weights: Record<StoreKind, number> = { ...WORK, endBackgroundWork: 0, sleep: 5, ...USE, ...UPSETS }
  let upset: keyof typeof UPSETS
  for (upset in UPSETS) if (random.chance(upset === "trouble" ? 0.2 : 0.5)) weights[upset] = 0
  const steps = Array.from({ length: random.between(8, 36) }, (_, index): Step<StoreKind> => {
    const kind = index === 0 ? "spawn" : random.weighted(weights)
    return { kind, dice: random.between(0, 2 ** 30), faults }
  })
  const settings = {
    leaseMs: random.between(450, 900),
    retryMs: random.between(450, 1200),
    uncommitted: random.between(5, 12),
  }
  return { seed, provider, connections: random.between(1, 2), roots: 1, steps, settings }
}
