// What is done when the store already holds something else: a newer thread, another status, or the same id.

import { usageOf } from "../lifecycle/spend.ts"
import { compareLives } from "../lifecycle/status.ts"
import type { Thread } from "../lifecycle/thread.ts"
import { isOpen, type Status, type Subagent } from "../model.ts"
import type { UnnumberedEvent } from "../projection/keeper.ts"
import { diagnose, type State } from "../projection/state.ts"
import type { Node } from "../projection/tree.ts"
import type { Change, Drafts } from "./drafts.ts"

function tokensOf({ spend, life }: Thread): number {
  const { inputTokens, outputTokens } = usageOf(spend, life)
  return inputTokens + outputTokens
}

/**
 * Two hosts have each moved a thread on, unaware of the other, as in a deploy that overlaps. The store keeps the
 * account of the one that knows more.
 */
export const isBehind = (own: Thread, stored: Thread): boolean =>
  (compareLives(own.life, stored.life) || tokensOf(own) - tokensOf(stored)) < 0

const NOTHING_ABANDONED = Object.freeze({ toolCalls: [], requests: [] })

/**
 * Another host may have ended or reopened a child since this one last heard of it. Gives the event the type that keeps
 * `started` and `ended` alternating after a record of the status `before`.
 */
export function inTurn(event: UnnumberedEvent, before: Status | null | undefined): UnnumberedEvent {
  if (!before) return event
  const { at, subagent } = event
  const type = isOpen(before) === isOpen(subagent.status) ? "updated" : isOpen(before) ? "ended" : "started"
  if (type === event.type) return event
  return type === "ended" ? { type, at, subagent, abandoned: NOTHING_ABANDONED } : { type, at, subagent }
}

/**
 * An id names one child in a whole store. The child that was stored first keeps it, and a later one gets another.
 * Only for a child of which nothing has been committed. `unstored` has every change that still waits.
 */
export function rename(state: State, drafts: Drafts, node: Node, unstored: ReadonlyArray<Array<Change>>): void {
  const { tree } = state
  if (node.shown === null) return
  const { id: formerId, rootId } = node.shown.record
  let id = `${rootId}:${formerId}`
  while (tree.has(id)) id += "+"
  const renamed = (record: Subagent): Subagent =>
    Object.freeze(record.id === formerId ? { ...record, id } : { ...record, parentId: id })

  const family = new Set([node, ...node.shown.children])
  for (const changes of unstored) {
    for (const [index, { node: changed, event, thread }] of changes.entries()) {
      if (family.has(changed))
        changes[index] = { node: changed, thread, event: { ...event, subagent: renamed(event.subagent) } }
    }
  }
  for (const member of family) {
    const base = drafts.baseOf(member)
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
