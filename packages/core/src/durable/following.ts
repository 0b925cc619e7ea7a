// The roots of this host in which another host has something open, or has got ahead. What that one writes is taken
// into the tree, and told to subscribers in its place among this host's own events.

import { isOpen, type SubagentEvent } from "../model.ts"
import { setUnsettled } from "../projection/publish.ts"
import type { State } from "../projection/state.ts"
import type { Node, Root } from "../projection/tree.ts"
import type { Change, Uncommitted } from "./drafts.ts"
import type { Followed, News, Position, StoredRow } from "./journal.ts"
import { nodeOf } from "./rows.ts"

export class Following {
  readonly #state: State
  readonly #ledger: Uncommitted
  readonly #positions = new Map<string, Position>()
  readonly #loadedAt = new WeakMap<Root, number>()
  readonly #seenVersions = new WeakMap<Root, number>()
  /** Given up to another host, perhaps after events that it is too late to deliver. */
  readonly #ceded = new Set<Node>()

  constructor(state: State, ledger: Uncommitted) {
    this.#state = state
    this.#ledger = ledger
  }

  all(): ReadonlyArray<Followed> {
    for (const rootId of this.#positions.keys()) if (!this.#state.tree.roots.has(rootId)) this.#unfollow(rootId)
    return Array.from(this.#positions, ([rootId, after]) => ({ rootId, after }))
  }

  /** Subscribers get a loaded tree as a view, so its events up to here are not to be told. */
  loaded(root: Root, { seq, version }: Position): void {
    this.#loadedAt.set(root, seq)
    this.#seenVersions.set(root, version)
  }

  /** How far this host has taken in what others have written to a root. */
  seenVersionOf(root: Root): number | undefined {
    return this.#seenVersions.get(root)
  }

  get isAny(): boolean {
    return this.#positions.size > 0
  }

  has(rootId: string): boolean {
    return this.#positions.has(rootId)
  }

  follow(rootId: string, after: Position): void {
    if (!this.#positions.has(rootId)) this.#positions.set(rootId, after)
    this.#ledger.claims.keep(rootId)
  }

  /** Then it must hear when another host, or its recovery, stores that a child there takes no input any more. */
  sendsTo(rootId: string): boolean {
    const root = this.#state.tree.roots.get(rootId)
    if (root === undefined || !this.#ledger.claims.isClaimed(root)) return false
    return [...root.threads].some(({ home }) => home?.control?.send !== undefined)
  }

  /** Takes another host's row in place of what this one had of the thread. */
  cede(row: StoredRow): void {
    const node = this.#take(row)
    if (node !== undefined) this.#ceded.add(node)
    const loadedAt = (node?.root && this.#loadedAt.get(node.root)) ?? 0
    this.follow(row.rootId, { seq: Math.max(this.#state.seq, loadedAt), version: 0 })
  }

  /** Takes the rows of other hosts into the tree, and gives their events that are yet to be delivered. */
  hear({ position, rows, events, openRootIds, ableRootIds = [] }: News): Array<SubagentEvent> {
    const state = this.#state
    const unheard = events.filter(({ seq, subagent }) => seq > (this.#positions.get(subagent.rootId)?.seq ?? seq))
    for (const row of rows) {
      const root = state.tree.roots.get(row.rootId)
      const known = nodeOf(state, row)
      // A draft is about to be loaded whole.
      if (root === undefined || this.#ledger.drafts.has(root)) continue
      if (known === undefined || !(known.isBusy || this.#ledger.isAhead(known))) this.#take(row)
    }
    const open = new Set([...openRootIds, ...ableRootIds.filter((rootId) => this.sendsTo(rootId))])
    for (const rootId of this.#positions.keys()) {
      const root = state.tree.roots.get(rootId)
      if (root !== undefined && !this.#ledger.drafts.has(root)) this.#seenVersions.set(root, position.version)
      if (open.has(rootId)) this.#positions.set(rootId, position)
      else this.#unfollow(rootId)
    }
    return unheard
  }

  /** Called once `others` are delivered. `waiting` are this host's changes that are not committed. */
  reconcile(others: ReadonlyArray<SubagentEvent>, waiting: ReadonlyArray<Change>): void {
    if (others.length + this.#ceded.size === 0) return
    const { tree, clock, outbox } = this.#state
    const told = new Set(waiting.map(({ node }) => node))
    // Recovery may close a child just as this host finds it at work. Then the log must say that it works on.
    for (const { subagent } of others) {
      const node = tree.children.get(subagent.id)
      const { record, delivered } = node?.shown ?? {}
      if (!node?.isBusy || !record || !delivered || told.has(node) || this.#ledger.drafts.of(node)) continue
      if (!isOpen(record.status) || isOpen(delivered.status)) continue
      told.add(node)
      this.#ledger.note(node, { type: "started", at: clock.now(), subagent: record })
    }
    const delivered = new Set(others.map(({ subagent }) => subagent.id))
    const untold = [...this.#ceded].flatMap((node) =>
      node.shown === null || told.has(node) || delivered.has(node.shown.record.id) ? [] : node.shown,
    )
    this.#ceded.clear()
    for (const shown of untold) shown.delivered = shown.record
    if (untold.length > 0) outbox.restored.send()
  }

  /** Nothing more will be heard of what other hosts keep open, so nothing may wait for it. */
  stop(): void {
    const { tree } = this.#state
    for (const { rootId } of this.all()) {
      for (const node of [...(tree.roots.get(rootId)?.threads ?? []), ...tree.nodesUnder(rootId)]) {
        setUnsettled(this.#state, node, node.isBusy, false)
      }
    }
    this.#positions.clear()
  }

  #unfollow(rootId: string): void {
    this.#positions.delete(rootId)
    this.#ledger.claims.letGo(rootId, this.#state.tree.roots.get(rootId))
  }

  /** Subscribers are told by the row's events, which follow. */
  #take(row: StoredRow): Node | undefined {
    const { tree, outbox } = this.#state
    const delivered = nodeOf(this.#state, row)?.shown?.delivered
    const node = this.#ledger.load(row)
    if (node === undefined) return undefined
    tree.changed()
    outbox.moved.send(node)
    if (node.shown === null) return node
    node.shown.delivered = delivered ?? node.shown.delivered
    outbox.changes.send({ subagent: node.shown.record })
    return node
  }
}
