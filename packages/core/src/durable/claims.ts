// Which roots this host has open: those that an attached connection has shown. A claim loads the root's stored tree,
// since another host may have run it meanwhile, and keeps it from being pruned.

import { reduce } from "../lifecycle/reduce.ts"
import { applySignals } from "../projection/apply.ts"
import { findNode, findOrAddNode, makeRoot } from "../projection/membership.ts"
import { isRoot, type Link, type Node, type Root, topOf } from "../projection/nodes.ts"
import type { Source, State } from "../projection/state.ts"
import type { Signal } from "../signal.ts"

export class Claims {
  readonly #onClaimed: (thread: Node) => void
  readonly #onClosed: () => void
  readonly #linkOf = new Map<Node, Link>()
  readonly #byLink = new Map<Link, Set<Node>>()
  readonly #byRoot = new Map<Root, Set<Node>>()
  readonly #left = new WeakSet<Node>()
  readonly #closed = new Set<string>()
  /** Roots that are followed. A prune would take news that this host has yet to hear. */
  readonly #kept = new Set<string>()

  constructor(onClaimed: (thread: Node) => void, onClosed: () => void) {
    this.#onClaimed = onClaimed
    this.#onClosed = onClosed
  }

  get hasClosed(): boolean {
    return this.#closed.size > 0
  }

  isOpen(root: Root): boolean {
    return this.#byRoot.has(root)
  }

  /** Whether one of its roots does the work of a child of the app's. */
  runsDelegatedWork(link: Link): boolean {
    for (const { root } of this.#byLink.get(link) ?? []) if (root?.mount !== undefined) return true
    return false
  }

  claim(link: Link, thread: Node): void {
    if (this.#linkOf.has(thread) || thread.root === null || !link.isAttached) return
    this.#left.delete(thread)
    this.#linkOf.set(thread, link)
    addTo(this.#byLink, link, thread)
    addTo(this.#byRoot, thread.root, thread)
    this.#closed.delete(thread.root.id)
    this.#onClaimed(thread)
  }

  /** A load has marked the root as open in the store, perhaps under an earlier id, and perhaps after its connection ended. */
  loaded(thread: Node, from: Root): void {
    const { root } = thread
    if (root === null) return
    if (root !== from && deleteFrom(this.#byRoot, from, thread)) addTo(this.#byRoot, root, thread)
    if (this.isOpen(root)) this.#closed.delete(root.id)
    else this.#close(root)
  }

  leave(link: Link): void {
    for (const thread of this.#byLink.get(link) ?? []) this.#release(thread)
  }

  /** The app has closed this one thread of a connection that goes on. */
  leaveThread(thread: Node): void {
    this.#left.add(thread)
    this.#release(thread)
  }

  wasLeft(thread: Node): boolean {
    return this.#left.has(thread)
  }

  forget(root: Root): void {
    for (const thread of this.#byRoot.get(root) ?? []) this.#release(thread)
  }

  keep(rootId: string): void {
    this.#kept.add(rootId)
    this.#closed.delete(rootId)
  }

  /** `root` is undefined if it was forgotten meanwhile. */
  letGo(rootId: string, root: Root | undefined): void {
    this.#kept.delete(rootId)
    if (root === undefined || !this.isOpen(root)) this.#close({ id: rootId })
  }

  takeClosed(): Array<string> {
    const closed = [...this.#closed]
    this.#closed.clear()
    return closed
  }

  /** For a batch that was not stored. */
  putBack(rootIds: ReadonlyArray<string>): void {
    const open = new Set([...this.#byRoot.keys()].map(({ id }) => id))
    for (const id of rootIds) if (!open.has(id)) this.#closed.add(id)
  }

  #release(thread: Node): void {
    const link = this.#linkOf.get(thread)
    if (link === undefined || thread.root === null) return
    this.#linkOf.delete(thread)
    deleteFrom(this.#byLink, link, thread)
    deleteFrom(this.#byRoot, thread.root, thread)
    if (!this.isOpen(thread.root)) this.#close(thread.root)
  }

  #close({ id }: Pick<Root, "id">): void {
    if (this.#kept.has(id)) return
    this.#closed.add(id)
    this.#onClosed()
  }
}

function addTo<Key>(groups: Map<Key, Set<Node>>, key: Key, thread: Node): void {
  groups.set(key, (groups.get(key) ?? new Set<Node>()).add(thread))
}

function deleteFrom<Key>(groups: Map<Key, Set<Node>>, key: Key, thread: Node): boolean {
  const group = groups.get(key)
  const wasThere = group?.delete(thread) ?? false
  if (group?.size === 0) groups.delete(key)
  return wasThere
}

const changesNothing = ({ limits }: State, { thread }: Node, signal: Signal, source: Source): boolean =>
  signal.type === "root" || (signal.type !== "register" && reduce(thread, signal, source, limits).thread === thread)

/** Runs before a frame is applied, so that all of it counts as a draft if its tree is yet to be loaded. */
export function claimRoots(
  state: State,
  claims: Claims,
  link: Link,
  signals: ReadonlyArray<Signal>,
  source: Source,
  rootId: string | undefined,
): void {
  for (const signal of signals) {
    if (signal.type === "root") applySignals(state, link, [signal], source, rootId)
    const node = findNode(state, link.scope, signal.type === "register" ? signal.parentId : signal.id)
    if (!node?.root) continue
    const top = isRoot(node) || !claims.isOpen(node.root) ? topOf(node) : undefined
    // A provider goes on speaking of a closed thread, as when it unloads it.
    if (top !== undefined && !(claims.wasLeft(top) && changesNothing(state, node, signal, source))) {
      claims.claim(link, top)
    }
    if (
      signal.type === "root" &&
      isRoot(node) &&
      typeof signal.alias === "string" &&
      !link.scope.nodes.has(signal.alias)
    ) {
      const alias = findOrAddNode(state, link, signal.alias)
      makeRoot(state, alias, node.root.id)
      state.ledger?.drafts.alias(alias, node)
      state.ledger?.note(alias)
    }
  }
}
