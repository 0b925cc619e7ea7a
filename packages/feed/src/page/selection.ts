// What a saved page holds of a tree: nothing that only the app should see, and nothing of what a filter leaves out.

import type { RootRecord, Spending, Subagent, Task } from "@agent-rollcall/core"
import { addTokens, noTokens } from "@agent-rollcall/core/internal"
import type { RecordedChild, RecordedOverview } from "../protocol.ts"

export interface PageData extends Omit<RecordedOverview, "notes" | "isFiltered"> {
  readonly children: ReadonlyArray<RecordedChild>
}

interface Selection {
  readonly include?: ((subagent: Subagent) => boolean) | undefined
  readonly includeTask?: ((task: Task) => boolean) | undefined
  readonly filteredBy?: string | undefined
}

const UNABLE = { stop: false, send: false }

function sumOf(amounts: ReadonlyArray<number | null>): number | null {
  const known = amounts.filter((amount) => amount !== null)
  return known.length === 0 ? null : known.reduce((sum, amount) => sum + amount)
}

/** Of a root and some of its children, so a lower bound. */
function spendingOf(root: RootRecord, shown: ReadonlyArray<Subagent>): Spending {
  const all = [root, ...shown]
  const tokens = all.reduce((sum, { usage }) => addTokens(sum, usage), noTokens)
  const unsplitTokens = sumOf(all.map(({ usage }) => usage.unsplitTokens ?? null)) ?? undefined
  return {
    usage: { ...tokens, unsplitTokens, complete: false, incompleteReason: "partly_reported" },
    costUsd: sumOf(all.map(({ costUsd }) => costUsd)),
    costComplete: false,
    estimatedCostUsd: sumOf(all.map(({ estimatedCostUsd }) => estimatedCostUsd)),
    estimateComplete: false,
    unpricedModels: [...new Set(all.flatMap(({ unpricedModels }) => unpricedModels))],
  }
}

/** A root's totals count all its children, and its answer retells theirs. */
function narrowed(root: RootRecord, shown: ReadonlyArray<Subagent>): RootRecord {
  if (shown.length >= root.subagentCount) return root
  return {
    ...root,
    turn: root.turn && { ...root.turn, result: null, error: null, treeCostUsd: null },
    subagentCount: shown.length,
    openCount: shown.filter(({ cause }) => cause === null).length,
    waitingCount: shown.filter(({ waitingOn }) => waitingOn === "approval" || waitingOn === "input").length,
    tree: spendingOf(root, shown),
  }
}

/** In a filtered file, a root stands only with a child. */
export function selected(all: PageData, { include, includeTask, filteredBy }: Selection) {
  const kept = all.children.filter(({ subagent }) => include?.(subagent) ?? true)
  const ids = new Set(kept.map(({ subagent }) => subagent.id))
  const leftOut = all.children.flatMap(({ subagent }) => (ids.has(subagent.id) ? [] : subagent))
  const spawns = new Set(leftOut.map(({ parentId, spawnCallId }) => JSON.stringify([parentId, spawnCallId])))
  const children = kept.map((child): RecordedChild => {
    const items = child.items.filter(({ item }) => !spawns.has(JSON.stringify([child.subagent.id, item.id])))
    const subagent = { ...child.subagent, can: UNABLE, outputFile: null, appData: null }
    return { ...child, subagent, items, gap: items.length < child.items.length ? "partly_kept" : child.gap }
  })

  const shownUnder = new Map<string, Array<Subagent>>()
  for (const { subagent } of children)
    if (!shownUnder.get(subagent.rootId)?.push(subagent)) shownUnder.set(subagent.rootId, [subagent])
  const hasRoot = (id: string) => shownUnder.has(id) || (leftOut.length === 0 && filteredBy === undefined)
  const tasks = all.tasks
    .filter((task) => (task.ownerId === task.rootId ? hasRoot(task.rootId) : ids.has(task.ownerId)))
    .filter((task) => includeTask?.(task) ?? true)
    .map((task) => ({ ...task, can: UNABLE, outputFile: null }))
  const openTasks = tasks.filter(({ cause }) => cause === null)
  const roots = all.roots
    .filter(({ id }) => hasRoot(id))
    .map((root) => ({
      ...narrowed(root, shownUnder.get(root.id) ?? []),
      taskCount: openTasks.filter(({ rootId }) => rootId === root.id).length,
      appData: null,
    }))
  const trips = all.trips.filter(({ rootId, subagentId }) =>
    subagentId === null ? hasRoot(rootId) : ids.has(subagentId),
  )
  const data: PageData = { children, roots, tasks, trips }
  return { data, lacksSome: leftOut.length > 0 || tasks.length < all.tasks.length }
}
