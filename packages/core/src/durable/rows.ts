// Threads as a store's rows, and back.

import * as Schema from "effect/Schema"
import { recordOf } from "../lifecycle/record.ts"
import { reduce } from "../lifecycle/reduce.ts"
import { defaultLimits } from "../limits.ts"
import { isOpen } from "../model.ts"
import { makeRoot, release } from "../projection/membership.ts"
import { identityOf, isRoot, leaveLink, makeNode, type Node, type Root } from "../projection/nodes.ts"
import { place } from "../projection/publish.ts"
import { SavedThread } from "../projection/saved.ts"
import { scopeFor, type State } from "../projection/state.ts"
import type { ThreadRow, UnnumberedEvent } from "./journal.ts"

const decodeState = Schema.decodeUnknownSync(
  Schema.parseJson(Schema.Struct({ parentId: Schema.NullOr(Schema.String), thread: SavedThread })),
)

export const rowOf = ({ scope, id, shown, isBusy, parentId, thread }: Node, root: Root): ThreadRow => ({
  provider: scope.provider,
  prefix: scope.prefix,
  id,
  rootId: root.id,
  record: shown?.record ?? null,
  isBusy,
  state: JSON.stringify({ parentId, thread }),
})

/** What recovery makes of a busy row whose writer is gone. */
export function recoverRow(row: ThreadRow, at: number): { row: ThreadRow; event: UnnumberedEvent | null } {
  const { parentId, thread: before } = decodeState(row.state)
  const end = { type: "end", cause: "host_restarted", detail: null } as const
  const { thread } = reduce(before, end, { wire: null, at, now: at }, defaultLimits)
  const wasOpen = row.record !== null && isOpen(row.record.status)
  const record = wasOpen ? recordOf(row.record, thread) : row.record
  return {
    row: { ...row, record, isBusy: false, state: JSON.stringify({ parentId, thread }) },
    event: wasOpen && record ? { type: "ended", at, subagent: record, abandoned: thread.work.abandoned } : null,
  }
}

/** The store knows a root by the id that it had first, whatever it is called when it is resumed. */
function moveRoot(state: State, node: Node, from: Root, rootId: string): void {
  from.threads.delete(node)
  if (from.threads.size === 0 && from.children.length === 0) state.tree.roots.delete(from.id)
  makeRoot(state, node, rootId)
}

/**
 * Makes no event, and leaves alone a thread that `isAhead` of the store. A row that another host keeps open is shown
 * as it is stored, and counts as this host's only once a frame names it.
 */
export function loadRow(state: State, row: ThreadRow, isAhead: (node: Node) => boolean): void {
  const scope = scopeFor(state, row.provider, row.prefix)
  const node = scope.nodes.get(row.id) ?? makeNode(scope, row.id)
  if (node.isBusy || isAhead(node)) return
  const { parentId, thread } = decodeState(row.state)
  if (row.record === null) {
    if (node.shown !== null) return
    scope.nodes.set(node.id, node)
    if (node.root === null) makeRoot(state, node, row.rootId)
    else if (node.root.id !== row.rootId) moveRoot(state, node, node.root, row.rootId)
    node.thread = thread
    return
  }
  const parent =
    row.record.parentId === null ? scope.nodes.get(parentId ?? "") : state.tree.children.get(row.record.parentId)
  if (!parent?.root || isRoot(node)) return
  scope.nodes.set(node.id, node)
  release(node)
  node.waitlist?.delete(node)
  leaveLink(node)
  node.parentId = parentId
  node.thread = thread
  const shown = node.shown ?? place(state, node, parent, parent.root, row.record.id)
  shown.published = thread
  shown.record = shown.delivered = recordOf(identityOf(node, shown), thread)
}
