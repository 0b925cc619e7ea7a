// Every reason to refuse a spawn. Nothing here changes anything.

import { isOpen, type Rollcall } from "@agent-rollcall/core"
import { SpawnRefused, type SpawnSpec } from "./api.ts"
import { faultInBudget, isAmount } from "./budget.ts"
import { type Entry, findHeldUpBy, type Plan, type TreePlace } from "./entry.ts"
import { ladderOf, requireMeasurable } from "./ladder.ts"
import type { Registry } from "./registry.ts"
import type { Settings } from "./settings.ts"

const quote = (text: string): string => JSON.stringify(text)
const isText = (value: unknown): boolean => typeof value === "string" && value !== ""

const FIELDS: Record<keyof SpawnSpec, true> = {
  parentId: true,
  name: true,
  work: true,
  instructions: true,
  role: true,
  model: true,
  id: true,
  key: true,
  dependsOn: true,
  budget: true,
  reserve: true,
  reportsUsd: true,
  timeoutMs: true,
  onEnd: true,
}

function faultIn(spec: SpawnSpec<unknown>): string | undefined {
  const unknown = Object.keys(spec).filter((field) => !Object.hasOwn(FIELDS, field))
  if (unknown.length > 0) {
    return `spawn has no field ${unknown.map(quote).join(" or ")}. Its fields are ${Object.keys(FIELDS).join(", ")}.`
  }
  const { work, instructions, dependsOn = [], timeoutMs = 0 } = spec
  const wrongText =
    (["parentId", "name"] as const).find((field) => !isText(spec[field])) ??
    (["instructions", "role", "model", "id", "key"] as const).find(
      (field) => spec[field] !== undefined && !isText(spec[field]),
    )
  if (wrongText !== undefined) return `${wrongText} must be text that is not empty.`
  if (work === undefined && instructions === undefined) return "Give work, or instructions for a runner."
  const wrongFunction = (["work", "onEnd"] as const).find(
    (field) => !["function", "undefined"].includes(typeof spec[field]),
  )
  if (wrongFunction !== undefined) return `${wrongFunction} must be a function.`
  if (!Array.isArray(dependsOn) || !dependsOn.every(isText)) return "dependsOn must be a list of ids."
  if (!isAmount(timeoutMs)) return `timeoutMs must be a number of at least 0, not ${timeoutMs}.`
  return faultInBudget(spec.budget, spec.reserve)
}

function requireOpenParent(rollcall: Rollcall, parentId: string, { owner }: TreePlace): void {
  const parent = rollcall.get(parentId)
  // An owner's record may lag behind it, or show the end of a tier that was not its last.
  const hasEnded =
    owner === undefined
      ? parent?.origin === "app" && !isOpen(parent.status)
      : owner.phase === "ended" || owner.cancellation !== undefined || owner.returned?.status === "failed"
  if (hasEnded) {
    const message = `${owner?.label ?? quote(parentId)} has ended or is ending, so nothing can be started under it.`
    throw new SpawnRefused("parent_ended", message)
  }
}

function upstreamOf(registry: Registry, spec: SpawnSpec<unknown>, { owner }: TreePlace): Array<Entry> {
  const upstream = (spec.dependsOn ?? []).map((id) => {
    if (id === spec.id) throw new SpawnRefused("cycle", `${quote(id)} cannot depend on itself.`)
    const entry = registry.get(id)
    if (entry !== undefined) return entry
    throw new SpawnRefused(
      "unknown_dependency",
      `No child that was spawned here has the id ${quote(id)}. Spawn it first.`,
    )
  })
  const circular = findHeldUpBy(owner, upstream)
  if (circular === undefined) return upstream
  throw new SpawnRefused("cycle", `It cannot depend on ${circular.label}, which would not end before it does.`)
}

export function admitSpawn(rollcall: Rollcall, settings: Settings, registry: Registry, spec: SpawnSpec<unknown>): Plan {
  const fault = faultIn(spec)
  if (fault !== undefined) throw new SpawnRefused("invalid", fault)
  const { parentId, id = crypto.randomUUID() } = spec
  if (id === parentId || registry.isTaken(id)) throw new SpawnRefused("invalid", `The id ${quote(id)} is taken.`)
  const ladder = ladderOf(settings, spec)
  const place = registry.placeUnder(parentId)
  requireOpenParent(rollcall, parentId, place)
  const upstream = upstreamOf(registry, spec, place)
  const { maxDepth, maxFanOut } = settings
  if ((place.owner?.depth ?? 0) >= maxDepth) {
    throw new SpawnRefused("too_deep", `Children may nest ${maxDepth} deep, and no deeper. Do this work without one.`)
  }
  if (registry.openCount(parentId) - registry.openUnderKey(parentId, spec.key).length >= maxFanOut) {
    throw new SpawnRefused("too_many", `A parent may have ${maxFanOut} open children. Wait for one, or cancel one.`)
  }
  if (spec.budget?.usd !== undefined || registry.payerAt(place)?.isLimited("usd"))
    requireMeasurable(settings, ladder, rollcall.clock.now())
  return { ...place, id, spec, ladder, upstream }
}
