// All that a command shows of some trees, and which of it the filters let through.

import type { Rollcall, RootRecord, Subagent, Task } from "@agent-rollcall/core"
import { type Filters, matching } from "./filters.ts"

export type Measure = "tokens" | "cost" | "time"

export interface Order {
  readonly by: Measure
  /** One ranking of all the children, in place of the trees. */
  readonly isFlat: boolean
}

export interface Listing {
  /** Parents come before their children, unless the order is flat. */
  readonly subagents: ReadonlyArray<Subagent>
  readonly roots: ReadonlyArray<RootRecord>
  readonly tasks: ReadonlyArray<Task>
  /** What it has been sorted by. */
  readonly order?: Order
  /** The stored roots with open work whose host is gone, and when that was last seen. */
  readonly hostless?: ReadonlyMap<string, number>
}

export const listingOf = (rollcall: Rollcall): Listing => ({
  subagents: rollcall.list(),
  roots: rollcall.roots(),
  tasks: rollcall.tasks(),
})

/** A root stays with any of its subagents and tasks. With none, it has to pass by itself, and it has no status. */
export function selected(all: Listing, filters: Filters, provider?: string): Listing {
  const { root: start = "", status, since = -Infinity, until = Infinity } = filters
  const passes = matching(filters, provider)
  const [subagents, tasks] = [all.subagents.filter(passes), all.tasks.filter(passes)]
  const inUse = new Set([...subagents, ...tasks].map(({ rootId }) => rootId))
  const passesAlone = (root: RootRecord): boolean =>
    status === undefined &&
    root.id.startsWith(start) &&
    (provider ?? root.provider) === root.provider &&
    (root.state !== "idle" || (root.lastActivityAt ?? Infinity) >= since) &&
    (root.startedAt ?? -Infinity) < until
  return { subagents, roots: all.roots.filter((root) => inUse.has(root.id) || passesAlone(root)), tasks }
}
