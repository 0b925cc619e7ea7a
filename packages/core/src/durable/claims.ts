// Which roots this host has open: those that an attached connection has shown. A claim loads the root's stored tree,
// since another host may have run it meanwhile, and keeps it from being pruned.

import type { Node, Root, TreeLink } from "../projection/tree.ts"

export class Claims {
  readonly #onClaimed: (thread: Node) => void
  readonly #onClosed: () => void
  readonly #linkOf = new Map<Node, TreeLink>()
  readonly #byLink = new Map<TreeLink, Set<Node>>()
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

  isClaimed(root: Root): boolean {
    return this.#byRoot.has(root)
  }

  /** Whether one of its roots does the work of a child of the app's. */
  runsDelegatedWork(link: TreeLink): boolean {
    for (const { root } of this.#byLink.get(link) ?? []) if (root?.mount !== undefined) return true
    return false
  }

  claim(link: TreeLink, thread: Node): void {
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
    if (this.isClaimed(root)) this.#closed.delete(root.id)
    else this.#close(root)
  }

  leave(link: TreeLink): void {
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
    if (root === undefined || !this.isClaimed(root)) this.#close({ id: rootId })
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
    if (!this.isClaimed(thread.root)) this.#close(thread.root)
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
