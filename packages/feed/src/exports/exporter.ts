// What the exports share: one value for each child, folded from views and events, and freed with its root.

import type { Subagent, SubagentEvent, View } from "@agent-rollcall/core"

/**
 * Use it as `rollcall.subscribe(exporter.onEvent, exporter)`, or give `onEvent` the events of a store's log. For one
 * root, subscribe with `{ ...exporter, rootId }`. No exporter passes on `appData`, a folder or a transcript.
 */
export interface Exporter {
  /** Takes the next event. One that it has already taken, or that a view covered, changes nothing. */
  readonly onEvent: (event: SubagentEvent) => void
  /**
   * Takes the present state, when it joins a stream that has begun. Without it, parents may be unknown and earlier
   * spend is counted again.
   */
  readonly onView: (view: View) => void
  /** Frees all that it keeps of a root. A subscription calls it. With a store's log, call it yourself. */
  readonly onForgotten: (rootId: string) => void
  /** Ends what it has left open, and frees everything. It takes no more events. */
  readonly close: () => void
}

/** An event, or a record of a view, which has no type and no time. */
export type ChildChange = Omit<SubagentEvent, "type"> & { readonly type?: SubagentEvent["type"] }

export interface Fold<Child> {
  readonly step: (change: ChildChange, before: Child | undefined, parent: Child | undefined) => Child
  /** Children are released before their parents. */
  readonly release: (child: Child) => void
}

/** As `!isOpen(status)`, without loading the core. */
export const hasEnded = ({ cause }: Subagent): boolean => cause !== null

export const isSame = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b)

export function exporterOf<Child>({ step, release }: Fold<Child>): Exporter {
  type Children = Map<string, { readonly seq: number; readonly child: Child }>
  const roots = new Map<string, Children>()
  let isClosed = false

  function take(change: ChildChange): void {
    if (isClosed) return
    const { id, parentId, rootId } = change.subagent
    const children: Children = roots.get(rootId) ?? new Map()
    roots.set(rootId, children)
    const known = children.get(id)
    if (known !== undefined && change.seq <= known.seq) return
    const parent = parentId === null ? undefined : children.get(parentId)
    children.set(id, { seq: change.seq, child: step(change, known?.child, parent?.child) })
  }

  function onForgotten(rootId: string): void {
    const children = [...(roots.get(rootId)?.values() ?? [])]
    roots.delete(rootId)
    for (const { child } of children.reverse()) release(child)
  }

  return {
    onEvent: take,
    onView({ seq, subagents }) {
      for (const subagent of subagents) take({ seq, at: 0, subagent })
    },
    onForgotten,
    close() {
      isClosed = true
      for (const rootId of roots.keys()) onForgotten(rootId)
    },
  }
}
