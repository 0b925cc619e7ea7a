// An id names one child in a whole store. The child that was stored first keeps it, and a later one gets another.

import type { Subagent } from "../model.ts"
import type { Node } from "../projection/nodes.ts"
import { diagnose, type State } from "../projection/state.ts"
import type { Change } from "./drafts.ts"

/** Only for a child of which nothing has been committed. `unstored` has every change that still waits. */
export function rename(state: State, node: Node, unstored: ReadonlyArray<Array<Change>>): void {
  const { tree } = state
  if (node.shown === null) return
  const { id: formerId, rootId } = node.shown.record
  let id = `${rootId}:${formerId}`
  while (tree.has(id)) id += "+"
  const renamed = (record: Subagent): Subagent =>
    Object.freeze(record.id === formerId ? { ...record, id } : { ...record, parentId: id })

  const family = new Set([node, ...node.shown.children])
  for (const changes of unstored) {
    for (const [index, { node: changed, event }] of changes.entries()) {
      if (family.has(changed))
        changes[index] = { node: changed, event: { ...event, subagent: renamed(event.subagent) } }
    }
  }
  for (const member of family) {
    const base = state.ledger?.drafts.baseOf(member)
    if (base?.record) base.record = renamed(base.record)
  }
  // Its descendants are listed again after it, so that parents still come first.
  for (const each of tree.nodesUnder(formerId)) {
    if (each.shown === null) continue
    tree.children.delete(each.shown.record.id)
    if (family.has(each)) each.shown.record = renamed(each.shown.record)
    tree.children.set(each.shown.record.id, each)
  }
  tree.renamed.set(formerId, node)
  tree.changed()
  state.outbox.changes.send({ subagent: node.shown.record, formerId })
  const message = `The id ${JSON.stringify(formerId)} is stored under another root, so this child is listed as ${JSON.stringify(id)}.`
  diagnose(state, node.scope, "id_collision", message, null)
}
