// The entries that are shown, once they are in order: those that match, less those that are folded away.

import type { Match, Matcher } from "./filter.ts"
import type { OutlineEntry } from "./outline.ts"

export interface Row {
  readonly entry: OutlineEntry
  /** Null for one that is shown only because a descendant matches. */
  readonly match: Match | null
  /** Null with nothing under it. */
  readonly isExpanded: boolean | null
  /** Its place among the siblings that are shown, from 1. */
  readonly position: number
  readonly siblings: { readonly count: number }
}

export interface Rows {
  readonly rows: ReadonlyArray<Row>
  /** How many children match. Null with no filter. */
  readonly matchCount: number | null
}

const UNFILTERED: Match = { isInTranscript: false, failure: null }

/** A match's ancestors are kept. */
export function treeRows(
  entries: ReadonlyArray<OutlineEntry>,
  matcher: Matcher | null,
  collapsed: ReadonlySet<string>,
): Rows {
  const kept: Array<Pick<Row, "entry" | "match">> = []
  let matchCount = 0
  // Backwards, an entry with anything kept under it is the parent of the one kept last.
  for (const entry of entries.toReversed()) {
    const match = matcher ? matcher(entry) : UNFILTERED
    if (match && entry.subagent) matchCount++
    if (match || kept.at(-1)?.entry.parent === entry) kept.push({ entry, match })
  }
  kept.reverse()

  const rows: Array<Row> = []
  const siblingsAt: Array<{ count: number }> = []
  let hiddenBelow = Infinity
  for (const [index, { entry, match }] of kept.entries()) {
    if (entry.level > hiddenBelow) continue
    const isExpanded = kept[index + 1]?.entry.parent === entry ? !collapsed.has(entry.key) : null
    hiddenBelow = isExpanded === false ? entry.level : Infinity
    const siblings = (siblingsAt[entry.level] ??= { count: 0 })
    if (isExpanded) siblingsAt[entry.level + 1] = { count: 0 }
    rows.push({ entry, match, isExpanded, position: ++siblings.count, siblings })
  }
  return { rows, matchCount: matcher && matchCount }
}

export function rankedRows(entries: ReadonlyArray<OutlineEntry>, matcher: Matcher | null): Rows {
  const rows: Array<Row> = []
  const siblings = { count: 0 }
  for (const entry of entries) {
    const match = matcher ? matcher(entry) : UNFILTERED
    if (match) rows.push({ entry, match, isExpanded: null, position: ++siblings.count, siblings })
  }
  return { rows, matchCount: matcher && rows.length }
}
