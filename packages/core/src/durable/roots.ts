import { applySignals } from "../projection/apply.ts"
import { findNode, findOrAddNode, makeRoot } from "../projection/membership.ts"
import { isRoot, type Link } from "../projection/nodes.ts"
import type { Source, State } from "../projection/state.ts"
import type { Signal } from "../signal.ts"
import type { Ledger } from "./ledger.ts"

/** A root is taken at once, so that its frames are tagged as its own even while they wait for its stored tree. */
export function wantRoots(
  state: State,
  ledger: Ledger,
  link: Link,
  signals: ReadonlyArray<Signal>,
  source: Source,
  rootId: string | undefined,
): void {
  for (const signal of signals) {
    if (signal.type === "root") applySignals(state, link, [signal], source, rootId)
    const node = findNode(state, link.scope, signal.type === "register" ? signal.parentId : signal.id)
    if (!node?.root || !isRoot(node)) continue
    ledger.want(link, node)
    if (signal.type === "root" && typeof signal.alias === "string" && !link.scope.nodes.has(signal.alias)) {
      const alias = findOrAddNode(state, link, signal.alias)
      makeRoot(state, alias, node.root.id)
      ledger.backlog.inTurn(link, () => ledger.note(alias))
    }
  }
}
