// Freeing a settled tree, and bringing back the part of it that works again.

import { initialLife, type Life, lifeWith } from "../lifecycle/life.ts"
import { reduce } from "../lifecycle/reduce.ts"
import { initialSpend, type Spend, spendWith } from "../lifecycle/spend.ts"
import { type Thread, threadWith } from "../lifecycle/thread.ts"
import type { RegisterSignal, RootSignal, Signal } from "../signal.ts"
import { findNode, findOrAddNode, forgottenKey, remove } from "./membership.ts"
import { isAppOwned, type Link, type Node, topOf } from "./nodes.ts"
import { releaseIfUnused, type Source, type State } from "./state.ts"

const KEPT_RUN_KEYS = 4
const LONGEST_KEPT_NAME = 200

/** Enough of a child to tell new work from a repeat, and to list it again. Snapshots hold these, so only add to it. */
type Stub = readonly [
  parentId: string,
  name: string | null,
  phase: Life["phase"],
  run: Life["run"],
  key: Life["key"],
  earlierKeys: Life["earlierKeys"],
  end: Life["end"],
  startedAt: Life["startedAt"],
  endedAt: Life["endedAt"],
  noticedAt: Life["noticedAt"],
  inherited: Spend["inherited"] | null,
]

const stubKey = (id: string): string => forgottenKey(forgottenKey(id))

export const isOfForgotten = (key: string): boolean => key.startsWith(forgottenKey(""))

/** The app starts its own children anew, and has closed the threads that worked under them. */
function leaveStub(node: Node): void {
  const { parentId, shown, thread } = node
  if (parentId === null || shown === null || isAppOwned(node) || shown.parent.root?.mount !== undefined) return
  const { phase, run, key, earlierKeys, end, startedAt, endedAt, noticedAt } = thread.life
  const name = (shown.record.name?.length ?? 0) > LONGEST_KEPT_NAME ? null : shown.record.name
  const keys = earlierKeys.slice(-KEPT_RUN_KEYS)
  const inherited = thread.spend.inherited.inputTokens > 0 ? thread.spend.inherited : null
  const stub: Stub = [parentId, name, phase, run, key, keys, end, startedAt, endedAt, noticedAt, inherited]
  node.scope.memory.set(stubKey(node.id), JSON.stringify(stub))
}

function stubOf({ scope }: Link, id: string): Stub | undefined {
  const text = scope.memory.get(stubKey(id))
  return text === undefined ? undefined : JSON.parse(text)
}

/** What it spent is gone, so its usage is a lower bound from now on. */
function threadFrom(stub: Stub, known: Thread): Thread {
  const [, name, phase, run, key, earlierKeys, end, startedAt, endedAt, noticedAt, inherited] = stub
  return threadWith(known, {
    life: lifeWith(initialLife, { phase, run, key, earlierKeys, end, startedAt, endedAt, noticedAt }),
    spend: spendWith(initialSpend, { gap: "partly_reported", ...(inherited && { total: inherited, inherited }) }),
    details: { ...known.details, name: known.details.name ?? name },
  })
}

export function forget(state: State, rootId: string): boolean {
  const root = state.tree.roots.get(rootId)
  if (root === undefined || root.busyCount > 0) return false
  // The children of a mounted root belong to the tree that they are listed in.
  for (const node of root.mount === undefined ? state.tree.nodesUnder(rootId) : []) {
    leaveStub(node)
    remove(node)
    if (node.shown !== null) state.tree.children.delete(node.shown.record.id)
  }
  for (const node of root.threads) {
    remove(node)
    node.scope.hasForgottenRoot = true
    if (root.mount !== undefined) continue
    node.scope.memory.set(forgottenKey(node.id), rootId)
    if (node.home?.isAttached) node.home.memory.set(forgottenKey(node.id), "")
  }
  for (const { scope } of root.threads) releaseIfUnused(state, scope)
  for (const [id, node] of state.tree.renamed) if (node.root === root) state.tree.renamed.delete(id)
  state.ledger?.claims.forget(root)
  state.tree.roots.delete(rootId)
  state.tree.changed()
  if (root.mount === undefined) state.outbox.forgotten.send(rootId)
  state.outbox.flush()
  return true
}

type Returning = ReadonlyArray<{ readonly child: Node; readonly registration: RegisterSignal }>

export const NOBODY: Returning = []

/**
 * A provider does not announce a child twice. So if this signal is new work of a forgotten one, it and its ancestors
 * get back what was kept of them. Gives their registrations, parents first, to apply after the signal.
 */
export function recall(
  state: State,
  link: Link,
  node: Node,
  signal: Exclude<Signal, RootSignal>,
  source: Source,
): Returning {
  const isBlank = node.root === null || (node.root.isPartial && node.thread.life.phase === "pending")
  const own = isBlank ? stubOf(link, node.id) : undefined
  if (own === undefined) return NOBODY
  const ended = threadFrom(own, node.thread)
  const { life } = reduce(ended, signal, source, state.limits).thread
  if (life.end !== null && life.run === ended.life.run) return NOBODY

  const line = new Map([[node.id, own]])
  let [parentId] = own
  while (!link.scope.nodes.get(parentId)?.root && link.memory.get(forgottenKey(parentId)) === undefined) {
    const stub = line.has(parentId) ? undefined : stubOf(link, parentId)
    if (stub === undefined) return NOBODY
    line.set(parentId, stub)
    ;[parentId] = stub
  }
  const anchor = findNode(state, link.scope, parentId)
  // On a connection that never showed its root, the id may well be another thread's.
  if (!anchor?.root || (topOf(anchor).home ?? link) !== link) return NOBODY
  state.ledger?.claims.claim(link, topOf(anchor))
  return [...line].toReversed().map(([id, stub]) => {
    const child = findOrAddNode(state, link, id)
    link.scope.memory.delete(stubKey(id))
    child.thread = threadFrom(stub, child.thread)
    return { child, registration: { type: "register", id, parentId: stub[0] } }
  })
}
