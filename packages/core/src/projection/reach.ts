// Whom a Stop reaches. A child of the app's is left alone unless it is named or asked for, and it sees to its own subtree.

import { isAppOwned, type Node } from "./nodes.ts"
import type { Tree } from "./tree.ts"

export interface Reach {
  readonly targets: ReadonlyArray<Node>
  /** Parents first. The Stop adds those that `admits`. */
  readonly members: Set<Node>
  readonly admits: (node: Node) => boolean
}

export function reachOf(tree: Tree, id: string, includeAppOwned: boolean): Reach {
  const child = tree.children.get(id)
  const threads = [...(tree.roots.get(id)?.threads ?? [])]
  const targets = child === undefined ? threads.filter((thread) => !isAppOwned(thread)) : [child]
  const members = new Set(targets)

  function admits(node: Node): boolean {
    const parent = node.shown?.parent
    if (parent === undefined) return false
    if (isAppOwned(node) && !includeAppOwned) return false
    if (!isAppOwned(parent)) return members.has(parent)
    return parent.shown === null
      ? child === undefined && threads.includes(parent)
      : members.has(parent) && !parent.isBusy
  }

  for (const node of tree.nodesUnder(id)) if (admits(node)) members.add(node)
  return { targets, members, admits }
}
