// The schedules of two hosts that share a store.

import type { ProviderName } from "../providers/index.ts"
import { Random } from "../random.ts"
import { type Schedule, type Step, WORK, type WorkKind } from "../schedule.ts"

/** Those whose live client can be given a simulated transport. */
export const LIVE_PROVIDERS: ReadonlyArray<ProviderName> = ["codex-v1", "codex-v2"]

/** The weights of the steps that any schedule may have, beside the providers' work. */
const USUAL = {
  flush: 8,
  converse: 5,
  takeUp: 25,
  restart: 14,
  windDown: 3,
  job: 2,
  endJob: 3,
  hire: 1,
  flood: 1,
  stop: 2,
  forget: 1,
  prune: 1,
  trouble: 14,
  crash: 1,
  pause: 1,
  close: 1,
  leave: 1,
  exit: 1,
  drop: 1,
}

export type StoreKind = WorkKind | keyof typeof USUAL

/** Each schedule dwells on one or two of these, since a rare step seldom meets another by chance. */
const THEMES: ReadonlyArray<Partial<Record<StoreKind, number>>> = [
  { stop: 25, job: 40, complete: 6, trouble: 3, sleep: 10 },
  { stop: 30, flood: 10, trouble: 35, leave: 8, takeUp: 50, complete: 6 },
  { hire: 25, trouble: 25, spawn: 30, useTool: 30 },
  { windDown: 25, forget: 30, prune: 22, leave: 8, resume: 30 },
  { crash: 12, pause: 8, close: 4, job: 14, converse: 10, takeUp: 45 },
  { drop: 8, exit: 8, leave: 10, pause: 6, trouble: 25, takeUp: 45 },
]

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
  const themes = [random.pick(THEMES), random.chance(0.5) ? random.pick(THEMES) : undefined]
  const weights: Record<StoreKind, number> = Object.assign(
    { ...WORK, endBackgroundWork: 0, sleep: 3, ...USUAL },
    ...themes,
  )
  const steps = Array.from({ length: random.between(10, 44) }, (_, index): Step<StoreKind> => {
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
