// A schedule is plain data. Each step throws its own dice and picks among those who can take it, so a schedule with
// steps left out is still a schedule, which is what shrinking needs.

import { PROVIDER_NAMES, type ProviderName } from "./providers/index.ts"
import { Random } from "./random.ts"

export const WORK = {
  spawn: 20,
  resume: 14,
  useTool: 12,
  retry: 2,
  ask: 5,
  answer: 10,
  complete: 20,
  fail: 5,
  interrupt: 2,
  endTurn: 2,
  endBackgroundWork: 6,
  gossip: 4,
  stranger: 2,
  sleep: 7,
}
const UPSETS = { stop: 6, exit: 3, drop: 4, reconnect: 12, restart: 4 }

export type WorkKind = keyof typeof WORK
export type StepKind = WorkKind | keyof typeof UPSETS

/** What may befall a frame. `lag` holds up a thread's frames in their order, so that other threads overtake it. */
const FAULTS = ["lag", "late", "twice", "again", "lost"] as const
export type Fault = (typeof FAULTS)[number]

export interface Step<Kind = StepKind> {
  readonly kind: Kind
  readonly dice: number
  /** Those that may befall the frames of this step. */
  readonly faults: ReadonlyArray<Fault>
}

export interface Schedule<Kind = StepKind> {
  readonly seed: number
  readonly provider: ProviderName
  readonly connections: number
  readonly roots: number
  readonly steps: ReadonlyArray<Step<Kind>>
}

/** Each schedule leaves some kinds of trouble out, so that the rest is not always drowned in them. */
export function scheduleOf(seed: number, only?: ProviderName): Schedule {
  const random = new Random(seed)
  const provider = only ?? PROVIDER_NAMES[seed % PROVIDER_NAMES.length] ?? "codex-v1"
  const faults = FAULTS.filter((fault) => random.chance(fault === "lost" ? 0.3 : 0.55))
  const weights = { ...WORK, ...UPSETS }
  if (random.chance(0.45)) weights.stop = 0
  for (const upset of ["exit", "drop", "restart"] as const) if (random.chance(0.7)) weights[upset] = 0
  const steps = Array.from({ length: random.between(6, 36) }, (_, index): Step => {
    const kind = index === 0 ? "spawn" : random.weighted(weights)
    return { kind, dice: random.between(0, 2 ** 30), faults: random.chance(0.6) ? faults : [] }
  })
  return { seed, provider, connections: random.chance(0.2) ? 2 : 1, roots: random.between(1, 2), steps }
}
