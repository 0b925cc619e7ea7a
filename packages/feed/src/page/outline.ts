// The tree as a flat list. Nothing here recurses, so depth costs nothing.

import type { Status, Subagent } from "@agent-rollcall/core"
import { inTreeOrder } from "../display.ts"

export interface OutlineRoot {
  readonly id: string
  readonly provider: string
  readonly subagents: ReadonlyArray<Subagent>
}

/** A root's heading, or a child. */
export interface OutlineEntry {
  /** The same from one state to the next. */
  readonly key: string
  readonly root: OutlineRoot
  readonly subagent: Subagent | null
  readonly parent: OutlineEntry | null
  /** 1 for a root. */
  readonly level: number
}

/** An entry that is shown. */
export interface OutlineRow {
  readonly entry: OutlineEntry
  /** False for one that is shown only because a descendant matches. */
  readonly isMatch: boolean
  /** Null with nothing under it. */
  readonly isExpanded: boolean | null
  /** Its place among the siblings that are shown, from 1. */
  readonly position: number
  readonly siblings: { readonly count: number }
}

export interface OutlineFilter {
  readonly text: string
  /** Empty for all. */
  readonly statuses: ReadonlySet<Status>
}

/** Each root and each child, followed by its descendants. */
export function outlineOf(all: ReadonlyArray<Subagent>): ReadonlyArray<OutlineEntry> {
  const entries: Array<OutlineEntry> = []
  for (const placed of inTreeOrder(all)) {
    const subagents = placed.map(({ subagent }) => subagent)
    const { rootId = "", provider = "" } = subagents[0] ?? {}
    const root = { id: rootId, provider, subagents }
    const heading: OutlineEntry = { key: `root ${provider} ${rootId}`, root, subagent: null, parent: null, level: 1 }
    const path = [heading]
    entries.push(heading)
    for (const { subagent, depth } of placed) {
      const entry = { key: `child ${subagent.id}`, root, subagent, parent: path[depth] ?? heading, level: depth + 2 }
      path[depth + 1] = entry
      entries.push(entry)
    }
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

const SEARCHED = ["name", "nickname", "id", "rootId", "role", "model", "prompt", "activity", "result", "error"] as const

/** Null if the filter lets everything through. */
function matcherOf({ text, statuses }: OutlineFilter): ((subagent: Subagent) => boolean) | null {
  const words = text.match(/\S+/g) ?? []
  if (words.length === 0 && statuses.size === 0) return null
  const patterns = words.map((word) => new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i"))
  return (subagent) =>
    (statuses.size === 0 || statuses.has(subagent.status)) &&
    patterns.every((pattern) => SEARCHED.some((field) => pattern.test(subagent[field] ?? "")))
}

/** The entries that match, and their ancestors, less those under a collapsed one. */
export function rowsOf(entries: ReadonlyArray<OutlineEntry>, filter: OutlineFilter, collapsed: ReadonlySet<string>) {
  const matches = matcherOf(filter)
  const kept: Array<Pick<OutlineRow, "entry" | "isMatch">> = []
  let matchCount = 0
  // Backwards, an entry with anything kept under it is the parent of the one kept last.
  for (const entry of entries.toReversed()) {
    const isMatch = entry.subagent !== null && (matches?.(entry.subagent) ?? true)
    if (isMatch) matchCount++
    if (isMatch || kept.at(-1)?.entry.parent === entry) kept.push({ entry, isMatch })
  }
  kept.reverse()

  const rows: Array<OutlineRow> = []
  const siblingsAt: Array<{ count: number }> = []
  let hiddenBelow = Infinity
  for (const [index, { entry, isMatch }] of kept.entries()) {
    if (entry.level > hiddenBelow) continue
    const isExpanded = kept[index + 1]?.entry.parent === entry ? !collapsed.has(entry.key) : null
    hiddenBelow = isExpanded === false ? entry.level : Infinity
    const siblings = (siblingsAt[entry.level] ??= { count: 0 })
    if (isExpanded) siblingsAt[entry.level + 1] = { count: 0 }
    rows.push({ entry, isMatch, isExpanded, position: ++siblings.count, siblings })
  }
  return { rows, matchCount: matches ? matchCount : null }
}

export function totalsOf(subagents: ReadonlyArray<Subagent>) {
  const statuses = new Map<Status, number>()
  const totals = { count: subagents.length, statuses, inputTokens: 0, outputTokens: 0, complete: true }
  for (const { status, usage } of subagents) {
    statuses.set(status, (statuses.get(status) ?? 0) + 1)
    totals.inputTokens += usage.inputTokens
    totals.outputTokens += usage.outputTokens
    totals.complete &&= usage.complete
  }
  return totals
}

export type Totals = ReturnType<typeof totalsOf>
