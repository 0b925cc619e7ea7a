// The tree as a flat list. Nothing here recurses, so depth costs nothing.

import { type GuardTrip, isOpen, type RootRecord, type Status, type Subagent, type Task } from "@agent-rollcall/core"
import type { PanelState } from "../client/api.ts"
import { endOfWork, inTreeOrder } from "../display.ts"

export interface OutlineRoot {
  readonly id: string
  readonly provider: string
  /** It may be empty. */
  readonly subagents: ReadonlyArray<Subagent>
  /** Null if the server does not tell of this root. */
  readonly record: RootRecord | null
  /** When its host was last seen, if that is gone. */
  readonly goneAt: number | null
  readonly startedAt: number | null
  /** The latest time that its tree tells of. */
  readonly latestAt: number | null
  readonly hasOpenChild: boolean
  readonly tasks: ReadonlyArray<Task>
  readonly trips: ReadonlyArray<GuardTrip>
}

/** A root's heading, or a child. */
export interface OutlineEntry {
  /** The same from one state to the next. */
  readonly key: string
  readonly root: OutlineRoot
  readonly subagent: Subagent | null
  readonly parent: OutlineEntry | null
  /** In the order of their start. */
  readonly children: ReadonlyArray<OutlineEntry>
  /** 1 for a root. */
  readonly level: number
}

type Listing = Pick<PanelState, "subagents" | "roots" | "tasks" | "trips" | "hostless">

export const keyOf = (kind: "root" | "child", id: string) => `${kind} ${id}`

function byRoot<A>(things: ReadonlyArray<A> | null, rootIdOf: (thing: A) => string): Map<string, Array<A>> {
  const groups = new Map<string, Array<A>>()
  for (const thing of things ?? []) {
    if (groups.get(rootIdOf(thing))?.push(thing) === undefined) groups.set(rootIdOf(thing), [thing])
  }
  return groups
}

function timesOf(record: RootRecord | null, subagents: ReadonlyArray<Subagent>) {
  let first = record?.startedAt || Infinity
  let latest = record?.lastActivityAt ?? 0
  for (const subagent of subagents) {
    const { startedAt, runStartedAt, lastActivityAt } = subagent
    first = Math.min(first, startedAt || Infinity)
    latest = Math.max(latest, runStartedAt ?? startedAt ?? 0, lastActivityAt ?? 0, endOfWork(subagent) ?? 0)
  }
  return { startedAt: first === Infinity ? null : first, latestAt: latest || null }
}

/** Each root and each child, followed by its descendants. Roots are in the order of their start. */
export function outlineOf(listing: Listing): ReadonlyArray<OutlineEntry> {
  // The children that an app starts under a root may be of several providers, and each provider's are one list.
  const trees = byRoot(inTreeOrder(listing.subagents), (placed) => placed[0]?.subagent.rootId ?? "")
  const records = new Map(listing.roots?.map((record) => [record.id, record]))
  const gone = new Map(listing.hostless.map(({ rootId, lastSeenAt }) => [rootId, lastSeenAt]))
  const tasks = byRoot(listing.tasks, ({ rootId }) => rootId)
  const trips = byRoot(listing.trips, ({ rootId }) => rootId)

  const roots = Array.from(new Set([...trees.keys(), ...records.keys()]), (id) => {
    const placed = trees.get(id)?.reduce((all, more) => all.concat(more)) ?? []
    const subagents = placed.map(({ subagent }) => subagent)
    const record = records.get(id) ?? null
    const root: OutlineRoot = {
      id,
      provider: record?.provider ?? subagents[0]?.provider ?? "",
      subagents,
      record,
      goneAt: gone.get(id) ?? null,
      ...timesOf(record, subagents),
      hasOpenChild: subagents.some(({ status }) => isOpen(status)),
      tasks: tasks.get(id) ?? [],
      trips: trips.get(id) ?? [],
    }
    return { root, placed }
  })
  roots.sort((a, b) => (a.root.startedAt ?? Number.MAX_VALUE) - (b.root.startedAt ?? Number.MAX_VALUE))

  const entries: Array<OutlineEntry> = []
  for (const { root, placed } of roots) {
    const path: Array<OutlineEntry & { readonly children: Array<OutlineEntry> }> = []
    const add = (key: string, subagent: Subagent | null, level: number) => {
      const parent = path[level - 1] ?? null
      const entry = (path[level] = { key, root, subagent, parent, children: [], level })
      parent?.children.push(entry)
      entries.push(entry)
    }
    add(keyOf("root", root.id), null, 1)
    for (const { subagent, depth } of placed) add(keyOf("child", subagent.id), subagent, depth + 2)
  }
  return entries
}

/** The children at and under an entry. */
export function subtreeOf(entries: ReadonlyArray<OutlineEntry>, top: OutlineEntry): ReadonlyArray<Subagent> {
  const start = entries.indexOf(top)
  let end = start + 1
  while ((entries[end]?.level ?? 0) > top.level) end++
  return entries.slice(start, end).flatMap(({ subagent }) => subagent ?? [])
}

export function totalsOf(subagents: ReadonlyArray<Subagent>) {
  const statuses = new Map<Status, number>()
  const totals = {
    count: subagents.length,
    statuses,
    inputTokens: 0,
    outputTokens: 0,
    unsplitTokens: 0,
    complete: true,
  }
  for (const { status, usage } of subagents) {
    statuses.set(status, (statuses.get(status) ?? 0) + 1)
    totals.inputTokens += usage.inputTokens
    totals.outputTokens += usage.outputTokens
    totals.unsplitTokens += usage.unsplitTokens ?? 0
    totals.complete &&= usage.complete
  }
  return totals
}

export type Totals = ReturnType<typeof totalsOf>
