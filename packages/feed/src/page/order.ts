// The order of the rows: siblings among themselves in the tree, or all children in one ranking.

import type { OutlineEntry } from "./outline.ts"
import { costOf, durationOf, type Standing, statusOf, titleOf, usageOf } from "./standing.ts"

export const COLUMNS = ["name", "status", "time", "tokens", "cost"] as const

export type Column = (typeof COLUMNS)[number]

export interface Sort {
  readonly column: Column
  readonly isDescending: boolean
}

/** What needs a person comes first. */
const URGENCY = {
  failed: 0,
  gone: 1,
  unknown: 2,
  waiting: 3,
  running: 4,
  pending: 5,
  interrupted: 6,
  cancelled: 7,
  completed: 8,
} satisfies Record<Standing, number>

type Value = string | number | null

const nameKeys = new WeakMap<object, string>()

/** It sorts with no regard to case, and "job 9" before "job 10". `Intl.Collator` is too slow for 10,000 at each redraw. */
function nameKeyOf(entry: OutlineEntry): string {
  const record = entry.subagent ?? entry.root
  const key =
    nameKeys.get(record) ??
    titleOf(entry)
      .normalize("NFD")
      .toLowerCase()
      .replace(/\p{M}/gu, "")
      .replace(/\d+/g, (digits) => digits.padStart(12, "0"))
  nameKeys.set(record, key)
  return key
}

const VALUES: Record<Column, (entry: OutlineEntry, now: number | null) => Value> = {
  name: nameKeyOf,
  status: (entry) => URGENCY[statusOf(entry).standing],
  time: durationOf,
  tokens(entry) {
    const { inputTokens, outputTokens, unsplitTokens = 0 } = usageOf(entry)
    return inputTokens + outputTokens + unsplitTokens
  },
  cost: (entry) => costOf(entry)?.usd ?? null,
}

/** Figures begin with the largest. */
export const firstSortBy = (column: Column): Sort => ({
  column,
  isDescending: column !== "name" && column !== "status",
})

/** What a click on a column's heading gives: its first direction, then the other, then the order of their start. */
export function sortAfter(sort: Sort | null, column: Column): Sort | null {
  const first = firstSortBy(column)
  if (sort?.column !== column) return first
  return sort.isDescending === first.isDescending ? { column, isDescending: !sort.isDescending } : null
}

/** Those with no value come last in both directions, and equals keep their order. */
function sorted(entries: ReadonlyArray<OutlineEntry>, sort: Sort | null, now: number | null) {
  if (sort === null || entries.length < 2) return entries
  const sign = sort.isDescending ? -1 : 1
  return entries
    .map((entry) => ({ entry, value: VALUES[sort.column](entry, now) }))
    .sort(({ value: a }, { value: b }) => {
      if (a === null || b === null) return Number(a === null) - Number(b === null)
      return a < b ? -sign : a > b ? sign : 0
    })
    .map(({ entry }) => entry)
}

/** Each entry is still followed by its descendants. */
export function sortedTree(entries: ReadonlyArray<OutlineEntry>, sort: Sort | null, now: number | null) {
  if (sort === null) return entries
  const ordered: Array<OutlineEntry> = []
  const roots = entries.filter(({ parent }) => parent === null)
  const stack = sorted(roots, sort, now).toReversed()
  for (let next = stack.pop(); next; next = stack.pop()) {
    ordered.push(next)
    for (const child of sorted(next.children, sort, now).toReversed()) stack.push(child)
  }
  return ordered
}

/** The children of all roots, with no headings. */
export function ranking(entries: ReadonlyArray<OutlineEntry>, sort: Sort | null, now: number | null) {
  const children = entries.filter(({ subagent }) => subagent !== null)
  return sorted(children, sort, now)
}
