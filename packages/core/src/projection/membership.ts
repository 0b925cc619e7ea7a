// Rules 1 and 2: which threads are roots, which are visible children, which still wait, and which were forgotten.

import { UnknownId } from "../errors.ts"
import { reduce } from "../lifecycle/reduce.ts"
import { withGap } from "../lifecycle/spend.ts"
import type { Reason } from "../lifecycle/status.ts"
import {
  initialLife,
  initialSpend,
  initialThread,
  type Life,
  lifeWith,
  spendWith,
  type Thread,
  type ThreadSpend,
  threadWith,
  withExtras,
} from "../lifecycle/thread.ts"
import type { RegisterSignal, RootSignal, Signal } from "../signal.ts"
import { announce, countBusy } from "./publish.ts"
import { diagnose, releaseIfUnused, type State, trace } from "./state.ts"
import {
  isAppOwned,
  isRoot,
  leaveLink,
  makeNode,
  type Node,
  publicIdOf,
  type Root,
  type Scope,
  type Source,
  topOf,
  type TreeLink,
  type Waitlist,
} from "./tree.ts"

const quote = (id: string): string => JSON.stringify(id)

// No adapter's key starts with NUL.
export const forgottenKey = (id: string): string => `\0${id}`

const SPENT_BEFORE = threadWith(initialThread, { spend: withGap(initialSpend, "partly_reported") })

/** A forgotten root comes back with its next frame, since its provider will not announce it again. */
export function findNode(state: State, scope: Scope, id: string): Node | undefined {
  const known = scope.nodes.get(id)
  if (known !== undefined) return known
  const rootId = scope.memory.get(forgottenKey(id))
  if (rootId === undefined) return undefined
  scope.memory.delete(forgottenKey(id))
  const node = makeNode(scope, id, SPENT_BEFORE)
  scope.nodes.set(id, node)
  makeRoot(state, node, rootId).isPartial = true
  return node
}

export function findOrAddNode(state: State, link: TreeLink, id: string): Node {
  const known = findNode(state, link.scope, id)
  if (known !== undefined) return known
  const node = makeNode(link.scope, id)
  link.scope.nodes.set(id, node)
  link.waitlist.add(node)
  return node
}

export function makeRoot(state: State, node: Node, rootId: string): Root {
  const root = state.tree.rootNamed(rootId)
  node.waitlist?.delete(node)
  node.root = root
  node.earlyItems = null
  root.threads.add(node)
  countBusy(state, node)
  return root
}

export function holdForParent(node: Node, parentId: string): void {
  release(node)
  node.parentId = parentId
  const siblings = node.scope.heldUnder.get(parentId) ?? new Set()
  node.scope.heldUnder.set(parentId, siblings.add(node))
}

export function release(node: Node): void {
  if (node.parentId === null) return
  const siblings = node.scope.heldUnder.get(node.parentId)
  siblings?.delete(node)
  if (siblings?.size === 0) node.scope.heldUnder.delete(node.parentId)
}

/** `byApp`: the app's word also overrules a registration whose parent never showed. */
export function declareRoot(
  state: State,
  node: Node,
  rootId: string | undefined,
  byApp: boolean,
  source: Source,
): void {
  if (node.root !== null) {
    if (!byApp || (isRoot(node) && (rootId ?? node.root.id) === node.root.id)) return
    const message = `Thread ${quote(node.id)} is declared as a root, but is already listed under ${quote(node.root.id)}. That is ignored.`
    return diagnose(state, node.scope, "invalid_parent", message, source.line)
  }
  if (node.parentId !== null && !byApp) return
  release(node)
  node.parentId = null
  const id = rootId ?? freeIdFor(state, node, source, (wanted) => isSomeThreadsOwn(state, wanted))
  makeRoot(state, node, id)
  if (node.home !== null) state.keeper.claim(node.home, node)
  revealUnder(state, node, source)
}

/** A root id that the app chose may be shared. One that another provider's thread happens to have may not. */
function isSomeThreadsOwn({ tree }: State, id: string): boolean {
  return tree.children.has(id) || [...(tree.roots.get(id)?.threads ?? [])].some((node) => publicIdOf(node) === id)
}

export function register(state: State, node: Node, parentId: string, source: Source): void {
  if (parentId === node.id || isRoot(node)) {
    const problem = parentId === node.id ? "its own child" : `a child of ${quote(parentId)}, but it is a root`
    const message = `Thread ${quote(node.id)} is named as ${problem}. That is ignored.`
    return diagnose(state, node.scope, "invalid_parent", message, source.line)
  }
  // The app may start a child under any subagent, which it names by its public id.
  const parent =
    findNode(state, node.scope, parentId) ?? (isAppOwned(node) ? state.tree.children.get(parentId) : undefined)
  if (node.shown !== null) return trace(state, node, "register", "described", source.line)
  if (parent === undefined || parent.root === null) {
    if (node.parentId === null) holdForParent(node, parentId)
    return trace(state, node, "register", "held_for_parent", source.line)
  }
  release(node)
  node.parentId = parentId
  reveal(state, node, parent, parent.root, source, "registered")
  revealUnder(state, node, source)
}

function reveal(state: State, node: Node, parent: Node, root: Root, source: Source, reason: Reason): void {
  node.waitlist?.delete(node)
  const isTaken = (wanted: string): boolean => state.tree.has(wanted)
  const short = node.scope.hasLongIds ? node.id.replace(`${root.id}:`, "") : undefined
  const id =
    short && !isTaken(short) ? short : freeIdFor(state, node, source, isTaken, state.keeper.qualifierOf(node, root))
  announce(state, node, parent, root, id, source.at)
  trace(state, node, "register", reason, source.line)
}

export function revealUnder(state: State, top: Node, source: Source): void {
  const parents = [top]
  for (const parent of parents) {
    const held = parent.scope.heldUnder.get(parent.id)
    if (held === undefined || parent.root === null) continue
    parent.scope.heldUnder.delete(parent.id)
    for (const node of held) {
      reveal(state, node, parent, parent.root, source, "parent_visible")
      parents.push(node)
    }
  }
}

/** A fresh root id, for a thread whose children are to be listed under a subagent. */
export function rootUnder(state: State, subagentId: string): string {
  const mount = state.tree.children.get(subagentId)
  if (mount === undefined) throw new UnknownId(subagentId)
  let id = `${subagentId}/${mount.thread.life.run}`
  while (state.tree.has(id)) id += "+"
  state.tree.rootNamed(id).mount = mount
  if (mount.root !== null) mount.root.hasMounts = true
  return id
}

function freeIdFor(
  state: State,
  { scope, id }: Node,
  source: Source,
  isTaken: (id: string) => boolean,
  qualifier = scope.provider,
): string {
  const wanted = scope.prefix + id
  let free = wanted
  while (isTaken(free)) free = `${qualifier}:${free}`
  if (free !== wanted) {
    const message = `The id ${quote(wanted)} is taken, so this thread is listed as ${quote(free)}. Give the connection a prefix.`
    diagnose(state, scope, "id_collision", message, source.line)
  }
  return free
}

function remove(node: Node): void {
  release(node)
  node.waitlist?.delete(node)
  leaveLink(node)
  if (node.scope.nodes.get(node.id) === node) node.scope.nodes.delete(node.id)
}

export function trimWaitlist(state: State, waitlist: Waitlist, line: number | null): void {
  const limit = state.limits.pendingThreads
  while (waitlist.nodes.size > limit) {
    const node = waitlist.oldest()
    if (node === undefined) return
    remove(node)
    const message = `More than ${limit} threads wait for their registration. The oldest, ${quote(node.id)}, is dropped.`
    diagnose(state, node.scope, "pending_dropped", message, line)
  }
}

/** Another connection may yet register what this one could not. */
export function leaveWaitlist(state: State, { scope, waitlist }: TreeLink): void {
  const registered = [...waitlist.nodes].filter(({ parentId }) => parentId !== null)
  const [first] = registered
  if (first !== undefined) {
    const message =
      `${registered.length} registered thread(s) stayed hidden, because no parent of theirs was shown as a root or a child: ` +
      `for one, ${quote(first.id)} under ${quote(first.parentId ?? "")}.`
    diagnose(state, scope, "never_visible", message, null)
  }
  for (const node of waitlist.nodes) scope.leftovers.add(node)
  trimWaitlist(state, scope.leftovers, null)
}

// ---- Freeing a settled tree, and bringing back the part of it that works again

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
  inherited: ThreadSpend["inherited"] | null,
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

function stubOf({ scope }: TreeLink, id: string): Stub | undefined {
  const text = scope.memory.get(stubKey(id))
  return text === undefined ? undefined : JSON.parse(text)
}

/** What it spent is gone, so its usage is a lower bound from now on. */
function threadFrom(stub: Stub, known: Thread): Thread {
  const [, name, phase, run, key, earlierKeys, end, startedAt, endedAt, noticedAt, inherited] = stub
  return threadWith(withExtras(known, { isUnheard: true }), {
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
    state.overview.forget(node)
    state.transcripts?.forget(node)
    for (const link of node.scope.links) link.able?.delete(node)
    if (node.shown !== null) state.tree.children.delete(node.shown.record.id)
  }
  for (const node of root.threads) {
    remove(node)
    state.overview.forget(node)
    node.scope.hasForgottenRoot = true
    if (root.mount !== undefined) continue
    node.scope.memory.set(forgottenKey(node.id), rootId)
    if (node.home?.isAttached) node.home.memory.set(forgottenKey(node.id), "")
  }
  for (const { scope } of root.threads) releaseIfUnused(state, scope)
  for (const [id, node] of state.tree.renamed) if (node.root === root) state.tree.renamed.delete(id)
  state.keeper.forget(root)
  state.tree.roots.delete(rootId)
  state.tree.changed()
  if (root.mount === undefined) state.outbox.forgotten.send(rootId)
  state.overview.publish()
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
  link: TreeLink,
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
  state.keeper.claim(link, topOf(anchor))
  return [...line].toReversed().map(([id, stub]) => {
    const child = findOrAddNode(state, link, id)
    link.scope.memory.delete(stubKey(id))
    child.thread = threadFrom(stub, child.thread)
    return { child, registration: { type: "register", id, parentId: stub[0] } }
  })
}
