import type { Subagent } from "@agent-rollcall/core"

export interface Placed {
  readonly subagent: Subagent
  /** 0 directly under a root. */
  readonly depth: number
  readonly isLast: boolean
  readonly hasChildren: boolean
}

function append(groups: Map<string, Array<Subagent>>, key: string, subagent: Subagent): void {
  const group = groups.get(key)
  if (group) group.push(subagent)
  else groups.set(key, [subagent])
}

/** One list a root, in which each subagent is followed by its descendants. One whose parent is absent is at the top. */
export function inTreeOrder(subagents: ReadonlyArray<Subagent>): Array<Array<Placed>> {
  const seen = new Set<string>()
  const underRoot = new Map<string, Array<Subagent>>()
  const underParent = new Map<string, Array<Subagent>>()
  for (const subagent of subagents) {
    const { id, parentId, provider, rootId } = subagent
    if (parentId !== null && seen.has(parentId)) append(underParent, parentId, subagent)
    else append(underRoot, `${provider} ${rootId}`, subagent)
    seen.add(id)
  }

  return Array.from(underRoot.values(), (top) => {
    const placed: Array<Placed> = []
    const stack: Array<Placed> = []
    const stackUp = (siblings: ReadonlyArray<Subagent>, depth: number) => {
      for (const [index, subagent] of siblings.toReversed().entries()) {
        stack.push({ subagent, depth, isLast: index === 0, hasChildren: underParent.has(subagent.id) })
      }
    }
    stackUp(top, 0)
    for (let next = stack.pop(); next; next = stack.pop()) {
      placed.push(next)
      stackUp(underParent.get(next.subagent.id) ?? [], next.depth + 1)
    }
    return placed
  })
}
