// What the reader has chosen, as the fragment of the page's URL. A browser sends no fragment to a server, keeps one on a
// file too, and leaves the token in the query alone.

import { STATUSES } from "../display.ts"
import type { Filter } from "./filter.ts"
import { COLUMNS, firstSortBy, type Sort } from "./order.ts"
import { keyOf } from "./outline.ts"
import type { Standing } from "./standing.ts"

export interface View {
  readonly selectedKey: string | null
  readonly filter: Filter
  /** Null for the order of their start. */
  readonly sort: Sort | null
  readonly isRanking: boolean
}

export const SEARCH_LENGTH = 200

export const STANDINGS = [...Object.keys(STATUSES), "gone"] as ReadonlyArray<Standing>

const KINDS = ["child", "root"] as const

/** What it does not know is left out. */
export function viewOf(fragment: string): View {
  const params = new URLSearchParams(fragment.replace(/^#/, ""))
  const kind = KINDS.find((each) => params.has(each))
  const statuses = params.getAll("status")
  const column = COLUMNS.find((each) => each === params.get("sort"))
  const order = params.get("order")
  const isOrdered = order === "asc" || order === "desc"
  return {
    selectedKey: kind ? keyOf(kind, params.get(kind) ?? "") : null,
    filter: {
      text: params.get("search")?.slice(0, SEARCH_LENGTH) ?? "",
      statuses: new Set(STANDINGS.filter((each) => statuses.includes(each))),
    },
    sort: column ? (isOrdered ? { column, isDescending: order === "desc" } : firstSortBy(column)) : null,
    isRanking: params.get("view") === "ranking",
  }
}

/** Empty for the view that a page begins with. */
export function fragmentOf({ selectedKey, filter, sort, isRanking }: View): string {
  const params = new URLSearchParams()
  if (isRanking) params.set("view", "ranking")
  if (sort) params.set("sort", sort.column)
  if (sort) params.set("order", sort.isDescending ? "desc" : "asc")
  if (filter.text !== "") params.set("search", filter.text)
  for (const status of filter.statuses) params.append("status", status)
  const kind = KINDS.find((each) => selectedKey?.startsWith(keyOf(each, "")))
  if (kind && selectedKey) params.set(kind, selectedKey.slice(keyOf(kind, "").length))
  return params.toString()
}
