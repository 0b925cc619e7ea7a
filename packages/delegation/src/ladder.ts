// Who does a child's work: one rung for each run that it may have.

import { SpawnRefused, type SpawnSpec, type Tier, type Work } from "./api.ts"
import type { Settings } from "./settings.ts"

export interface Rung {
  readonly tier: Tier | null
  readonly model: string | undefined
  readonly work: Work<unknown>
  readonly reportsUsd: boolean
}

const listOf = (names: Iterable<string>): string => [...names].join(", ") || "none"

function tiersOf({ roles, default: usual }: Settings, { role, model }: SpawnSpec<unknown>): ReadonlyArray<Tier | null> {
  if (role === undefined) return [usual === undefined ? null : model === undefined ? usual : { ...usual, model }]
  const tiers = roles.get(role)
  if (tiers !== undefined) return tiers
  throw new SpawnRefused(
    "unknown_role",
    `There is no role ${JSON.stringify(role)}. Known roles: ${listOf(roles.keys())}.`,
  )
}

export function ladderOf(settings: Settings, spec: SpawnSpec<unknown>): ReadonlyArray<Rung> {
  const { work, instructions = "" } = spec
  return tiersOf(settings, spec).map((tier) => {
    const model = tier === null ? spec.model : tier.model
    if (work !== undefined) return { tier, model, work, reportsUsd: spec.reportsUsd ?? false }
    if (tier === null) {
      const message = `No default provider is set, so give a role. Known roles: ${listOf(settings.roles.keys())}.`
      throw new SpawnRefused("no_runner", message)
    }
    const runner = settings.runners.get(tier.provider)
    if (runner === undefined) {
      const message = `There is no runner for ${JSON.stringify(tier.provider)}. Known runners: ${listOf(settings.runners.keys())}.`
      throw new SpawnRefused("no_runner", message)
    }
    return { tier, model, work: (context) => runner.run(instructions, context), reportsUsd: runner.reportsUsd }
  })
}

export function requireMeasurable({ prices }: Settings, ladder: ReadonlyArray<Rung>, at: number): void {
  const hasPrice = (model?: string) => model !== undefined && prices(model, { inputTokens: 0, at }) !== undefined
  const blind = ladder.find(({ reportsUsd, model }) => !reportsUsd && !hasPrice(model))
  if (blind === undefined) return
  const model =
    blind.model === undefined ? "no model is named" : `the model ${JSON.stringify(blind.model)} has no price`
  throw new SpawnRefused(
    "unmeasurable",
    `A dollar limit applies, but cannot be measured: ${blind.tier?.provider ?? "the work"} reports no dollars, and ${model}. Drop the limit, or use a model with a price.`,
  )
}
