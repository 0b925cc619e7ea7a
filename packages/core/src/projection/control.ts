// When the core calls on an adapter's control half, other than in a Stop.

import { isRoot, type Link, type Node, refOf } from "./nodes.ts"
import { reportFailure, type State } from "./state.ts"
import { isStoppingTree, stop } from "./stop.ts"

export function describeNewChildren(state: State, link: Link): void {
  link.onRevealed = async (node) => {
    try {
      await link.control?.describe?.(refOf(node))
    } catch (error) {
      reportFailure(state, link, `read the details of ${JSON.stringify(node.id)}`, error)
    }
  }
}

export function stopChildrenOfFailedTurns(state: State, link: Link): void {
  const handled = new WeakMap<Node, string>()
  link.onRootMoved = (node) => {
    const { end, key: turnId } = node.thread.life
    if (!link.isAttached || node.root === null || !isRoot(node) || turnId === null) return
    if (end?.cause !== "reported" || end.status === "completed" || handled.get(node) === turnId) return
    handled.set(node, turnId)
    if (isStoppingTree(state, node.root.id)) return
    stop(state, node.root.id, { turnId }).catch((error) => reportFailure(state, link, "stop a turn's children", error))
  }
}

/** Every root is tried. The first failure is thrown after that. */
export async function catchUp(state: State, link: Link, only?: ReadonlyArray<string>): Promise<void> {
  const readBack = link.control?.catchUp
  if (readBack === undefined) return
  const roots = [...state.tree.roots.values()].flatMap(({ id, threads }) =>
    [...threads].flatMap((root) => {
      if (only?.includes(root.id) === false) return []
      // A root whose own connection has ended is taken over; one that another connection runs is not.
      if (root.scope !== link.scope || (root.home !== link && root.home?.isAttached)) return []
      const family = new Set([root])
      for (const node of state.tree.nodesUnder(id)) if (node.shown && family.has(node.shown.parent)) family.add(node)
      const [, ...known] = [...family].map(refOf)
      const isInDoubt = root.thread.life.phase === "inferred" || known.some(({ mayBeOpen }) => mayBeOpen)
      return root.home === link || isInDoubt ? [{ root: refOf(root), known }] : []
    }),
  )
  const results = await Promise.allSettled(roots.map(async ({ root, known }) => readBack(root, known)))
  for (const result of results) if (result.status === "rejected") throw result.reason
}
