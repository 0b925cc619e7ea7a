// Rules 1 and 2: which threads are roots, which are visible children, and which still wait.

import { UnknownId } from "../errors.ts"
import type { Reason } from "../lifecycle/rules.ts"
import { initialSpend, withGap } from "../lifecycle/spend.ts"
import { initialThread, threadWith } from "../lifecycle/thread.ts"
import {
  isAppOwned,
  isRoot,
  leaveLink,
  type Link,
  makeNode,
  type Node,
  publicIdOf,
  type Root,
  type Scope,
  type Waitlist,
} from "./nodes.ts"
import { announce, countBusy } from "./publish.ts"
import { diagnose, type Source, type State, trace } from "./state.ts"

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

export function findOrAddNode(state: State, link: Link, id: string): Node {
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

export function hold(node: Node, parentId: string): void {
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
  if (node.home !== null) state.ledger?.claims.claim(node.home, node)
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
    if (node.parentId === null) hold(node, parentId)
    return trace(state, node, "register", "held_for_parent", source.line)
  }
  release(node)
  node.parentId = parentId
  reveal(state, node, parent, parent.root, source, "registered")
  revealUnder(state, node, source)
}

function reveal(state: State, node: Node, parent: Node, root: Root, source: Source, reason: Reason): void {
  node.waitlist?.delete(node)
  // The app's own ids collide only with what a store has brought back.
  const qualifier = isAppOwned(node) && state.ledger !== null ? root.id : undefined
  const id = freeIdFor(state, node, source, (wanted) => state.tree.has(wanted), qualifier)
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

export function remove(node: Node): void {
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
export function leaveWaitlist(state: State, { scope, waitlist }: Link): void {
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
