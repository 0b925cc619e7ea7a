// Sorts the rows of one load by the drafts that they belong under.

import type { Node } from "../projection/nodes.ts"
import { scopeKey, type State } from "../projection/state.ts"
import type { Draft } from "./drafts.ts"
import type { StoredRow } from "./journal.ts"
import type { Ledger } from "./ledger.ts"
import { type Group, rebase } from "./rebase.ts"
import { namesakeOf } from "./rows.ts"

/** The threads that are not visible, and would be with this row: its own, and those that are registered under it. */
function hiddenAt(state: State, row: StoredRow): Set<Node> {
  const scope = state.scopes.get(scopeKey(row.provider, row.prefix))
  const hidden = new Set(scope?.heldUnder.get(row.id))
  for (const { id } of hidden) for (const held of scope?.heldUnder.get(id) ?? []) hidden.add(held)
  const own = namesakeOf(state, row)
  return own?.root === null ? hidden.add(own) : hidden
}

/** `asked` are the root threads that were loaded. A draft that has since come to want more waits for the next load. */
export function loadDrafts(
  state: State,
  ledger: Ledger,
  asked: ReadonlySet<Node>,
  rows: ReadonlyArray<StoredRow>,
): void {
  const trees = new Map<string, Array<StoredRow>>()
  const homes = new Map<Node, string>()
  for (const row of rows) {
    if (!trees.get(row.rootId)?.push(row)) trees.set(row.rootId, [row])
    const thread = row.record === null ? namesakeOf(state, row) : undefined
    if (thread?.root && homes.get(thread) !== thread.root.id) homes.set(thread, row.rootId)
  }

  const groupOfHome = new Map<string, Group>()
  const groupOfDraft = new Map<Draft | undefined, Group>()
  const groupOfHidden = new Map<Node, Group>()
  for (const draft of ledger.drafts.all()) {
    const wanted = Array.from(draft.wanted, (thread) => ({ thread, home: homes.get(thread) ?? draft.root.id }))
    if (!wanted.every(({ thread }) => asked.has(thread) || homes.has(thread))) continue
    const group: Group = wanted.flatMap(({ home }) => groupOfHome.get(home) ?? [])[0] ?? {
      drafts: [],
      rows: [],
      moves: new Map(),
    }
    group.drafts.push(draft)
    groupOfDraft.set(draft, group)
    for (const { thread, home } of wanted) {
      if (home !== draft.root.id) group.moves.set(thread, home)
      if (groupOfHome.get(home) === group) continue
      groupOfHome.set(home, group)
      for (const row of trees.get(home) ?? []) {
        group.rows.push(row)
        for (const node of hiddenAt(state, row)) groupOfHidden.set(node, group)
      }
    }
  }

  const inputs = ledger.drafts.inputsBy((node) =>
    node.root === null ? groupOfHidden.get(node) : groupOfDraft.get(ledger.drafts.of(node)),
  )
  let hasNews = false
  for (const group of new Set(groupOfDraft.values())) {
    hasNews = rebase(state, ledger, group, inputs.get(group) ?? []) || hasNews
    for (const { wanted, root } of group.drafts) for (const thread of wanted) ledger.claims.loaded(thread, root)
  }
  ledger.drafts.tidy()
  if (hasNews) state.outbox.restored.send()
}
