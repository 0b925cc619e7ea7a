// Which threads may have children that are not listed. It is part of a thread, so it outlasts a restart.

import { step } from "./apply.ts"
import type { Link, Node } from "./nodes.ts"
import type { State } from "./state.ts"

/** With `callId`, only until a child of that call is listed. */
export function noteLacking(state: State, link: Link, node: Node | undefined, callId = ""): void {
  if (!node?.root) return
  // To change a thread would take it from the host that runs it.
  if (node.isElsewhere) node.root.isPartial = true
  else step(state, link, node, { type: "describe", lacks: callId }, { wire: null, at: null, now: null, line: null })
}

/** Whether the subtree of a root or a child may have more children than are listed. */
export function mayLackChildren({ tree }: State, id: string): boolean {
  const nodes = [...(tree.roots.get(id)?.threads ?? []), ...tree.nodesUnder(id)]
  const lacked = nodes.flatMap(({ thread }) => thread.lacks ?? [])
  if (lacked.length === 0) return false
  const listed = new Set(nodes.flatMap((node) => [node.id, node.thread.details.spawnCallId]))
  return lacked.some((callId) => callId === "" || !listed.has(callId))
}
