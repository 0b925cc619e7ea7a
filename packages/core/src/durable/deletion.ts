// What a host does when its store deletes a root. A root that is only forgotten comes back with any frame. A deleted one
// must not, since a provider goes on speaking of an idle thread, so it comes back only with new work.

import { applySignals } from "../projection/apply.ts"
import { forget, forgottenKey } from "../projection/membership.ts"
import type { State } from "../projection/state.ts"
import type { Node, Root, Source, TreeLink } from "../projection/tree.ts"
import type { Signal } from "../signal.ts"
import { isTended } from "./rows.ts"

const deleted = new WeakSet<Root>()

/** A connection may still hold such a thread, and touch it as it ends. */
export const isDeleted = ({ root }: Node): boolean => root !== null && deleted.has(root)

const stubKey = (id: string): string => forgottenKey(forgottenKey(id))
const deletedKey = (id: string): string => forgottenKey(stubKey(id))

const mountedIn = ({ tree }: State, root: Root): Array<Root> =>
  root.hasMounts ? [...tree.roots.values()].filter(({ mount }) => mount?.root === root) : []

/** `loads` is how much of the root's `busyCount` is no work. */
export function hasWork(state: State, root: Root, loads: number): boolean {
  const mounted = mountedIn(state, root)
  const nodes = [root, ...mounted].flatMap(({ threads }) => [...threads]).concat(state.tree.nodesUnder(root.id))
  return (
    root.busyCount > loads ||
    mounted.some(({ busyCount }) => busyCount > 0) ||
    nodes.some((node) => isTended(node, node.thread))
  )
}

export function forgetDeleted(state: State, root: Root): void {
  const children = state.tree.nodesUnder(root.id)
  for (const each of [...mountedIn(state, root), root]) {
    deleted.add(each)
    forget(state, each.id)
  }
  // What is remembered of a child lists it again if it gets a follow-up, which takes a connection that knows it.
  for (const { id, scope, home } of children) if (!home?.isAttached) scope.memory.delete(stubKey(id))
  for (const { id, scope, home, thread } of root.threads) {
    scope.memory.delete(forgottenKey(id))
    // A provider names these only as a thread opens, and without the model nothing has a price.
    const kept = [root.id, thread.details.model, thread.facts?.cwd]
    if (home?.isAttached) home.memory.set(deletedKey(id), JSON.stringify(kept))
  }
}

export function reviveDeleted(state: State, link: TreeLink, { type, id }: Signal, source: Source): void {
  const kept = type === "run" || type === "active" ? link.memory.get(deletedKey(id)) : undefined
  if (kept === undefined) return
  const [rootId, model, cwd]: [string, string | null, string | null] = JSON.parse(kept)
  link.memory.delete(deletedKey(id))
  applySignals(
    state,
    link,
    [
      { type: "root", id },
      { type: "describe", id, model, cwd },
    ],
    source,
    rootId,
  )
}
