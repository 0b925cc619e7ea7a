// `push` is synchronous and a database is not. So while a root's stored tree is loaded, its connection's frames wait.

import type { Link, Node, Root } from "../projection/nodes.ts"
import type { State } from "../projection/state.ts"

interface Queue {
  entries: Array<{ readonly after: Node } | { readonly run: () => void }>
  /** Roots that must not look settled while their frames wait. */
  readonly held: Set<Root>
}

export class Backlog {
  /** Roots whose trees are yet to be loaded. */
  readonly wanted = new Set<Node>()
  size = 0
  readonly #state: State
  readonly #queues = new Map<Link, Queue>()
  readonly #loadedFor = new WeakMap<Node, Link>()

  constructor(state: State) {
    this.#state = state
  }

  /** A root is loaded again for each new connection, since another host may have run it meanwhile. */
  want(link: Link, node: Node): boolean {
    if (this.#loadedFor.get(node)?.isAttached && !this.wanted.has(node)) return false
    const queue = this.#queues.get(link) ?? { entries: [], held: new Set() }
    this.#queues.set(link, queue)
    if (node.root !== null && queue.held.has(node.root) && this.wanted.has(node)) return false
    this.#loadedFor.set(node, link)
    this.wanted.add(node)
    queue.entries.push({ after: node })
    hold(queue, node)
    return true
  }

  isWaiting(link: Link): boolean {
    return this.#queues.has(link)
  }

  /** Runs it now, unless earlier frames of the connection wait. */
  inTurn(link: Link, run: () => void): void {
    const queue = this.#queues.get(link)
    if (queue === undefined) return run()
    queue.entries.push({ run })
    this.size++
  }

  /** Resolves once all that waits now has been applied. Null if nothing waits. */
  applied(): Promise<unknown> | null {
    if (this.#queues.size === 0) return null
    return Promise.all([...this.#queues.keys()].map((link) => new Promise<void>((done) => this.inTurn(link, done))))
  }

  /** Applies each connection's frames, up to the next root that is not loaded. */
  advance(onLoaded: (root: Node) => void): void {
    for (const [link, queue] of this.#queues) {
      let done = 0
      for (const entry of queue.entries) {
        if ("run" in entry) {
          this.size--
          entry.run()
        } else {
          if (this.wanted.has(entry.after)) break
          hold(queue, entry.after)
          onLoaded(entry.after)
        }
        done++
      }
      queue.entries = queue.entries.slice(done)
      if (queue.entries.length > 0) continue
      this.#queues.delete(link)
      for (const root of queue.held) if (--root.busyCount === 0) this.#state.calmed.push(root)
    }
  }
}

function hold({ held }: Queue, { root }: Node): void {
  if (root === null || held.has(root)) return
  held.add(root)
  root.busyCount++
}
