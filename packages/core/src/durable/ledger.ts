// The core's side of a journal: what has changed and is not yet committed.

import type { View } from "../model.ts"
import { revealHeld } from "../projection/membership.ts"
import { asListed, type Link, type Node } from "../projection/nodes.ts"
import { publish } from "../projection/publish.ts"
import { scopeKey, type State } from "../projection/state.ts"
import { Backlog } from "./backlog.ts"
import type { Batch, Journal, ThreadRow, UnnumberedEvent, WantedRoot } from "./journal.ts"
import { loadRow, rowOf } from "./rows.ts"

interface Changes {
  readonly events: Array<{ readonly node: Node; readonly event: UnnumberedEvent }>
  readonly nodes: Set<Node>
  readonly waiters: Array<{ readonly resolve: () => void; readonly reject: (error: Error) => void }>
}

const noChanges = (): Changes => ({ events: [], nodes: new Set(), waiters: [] })

export class Ledger implements Journal {
  readonly backlog: Backlog
  readonly #state: State
  readonly #wake: () => void
  #next = noChanges()
  #out: Changes | null = null
  #failure: Error | null = null

  constructor(state: State, wake: () => void) {
    this.#state = state
    this.#wake = wake
    this.backlog = new Backlog(state)
  }

  get size(): number {
    return this.#next.events.length + (this.#out?.events.length ?? 0) + this.backlog.size
  }

  note(node: Node, event?: UnnumberedEvent): void {
    if (this.#failure !== null) return
    this.#next.nodes.add(node)
    if (event !== undefined) this.#next.events.push({ node, event })
    this.#wake()
  }

  want(link: Link, root: Node): void {
    if (this.#failure === null && this.backlog.want(link, root)) this.#wake()
  }

  /** The records as subscribers were last told them. */
  view(rootId: string | undefined): View {
    const { tree, seq } = this.#state
    const nodes = rootId === undefined ? [...tree.children.values()] : tree.nodesUnder(rootId)
    return { seq, subagents: nodes.flatMap(({ shown }) => shown?.delivered ?? []) }
  }

  async flush(): Promise<void> {
    await this.backlog.applied()
    if (this.#failure !== null) throw this.#failure
    const changes = this.#next.nodes.size > 0 ? this.#next : this.#out
    if (changes !== null) await new Promise<void>((resolve, reject) => changes.waiters.push({ resolve, reject }))
  }

  take(): Batch | null {
    if (this.#out !== null || this.#next.nodes.size === 0) return null
    const { events, nodes } = (this.#out = this.#next)
    this.#next = noChanges()
    return {
      events: events.map(({ event }) => event),
      rows: asListed(nodes).flatMap((node) => (node.root === null ? [] : rowOf(node, node.root))),
    }
  }

  committed(firstSeq: number): void {
    const { events, waiters } = this.#out ?? noChanges()
    this.#out = null
    for (const [index, { node, event }] of events.entries()) {
      if (node.shown !== null) node.shown.delivered = event.subagent
      this.#state.seq = firstSeq + index
      this.#state.outbox.events.send({ seq: firstSeq + index, ...event })
    }
    this.#state.outbox.flush()
    for (const { resolve } of waiters) resolve()
  }

  wanted(): ReadonlyArray<WantedRoot> {
    return [...this.backlog.wanted].map(({ scope: { provider, prefix }, id, root }) => ({
      provider,
      prefix,
      id,
      rootId: root?.id ?? id,
    }))
  }

  loaded(roots: ReadonlyArray<WantedRoot>, rows: ReadonlyArray<ThreadRow>): void {
    const state = this.#state
    const isAhead = (node: Node): boolean => this.#next.nodes.has(node) || Boolean(this.#out?.nodes.has(node))
    for (const row of rows) loadRow(state, row, isAhead)
    for (const { provider, prefix, id } of roots) {
      const node = state.scopes.get(scopeKey(provider, prefix))?.nodes.get(id)
      if (node !== undefined) this.backlog.wanted.delete(node)
    }
    if (rows.length > 0) {
      state.tree.changed()
      state.outbox.restored.send()
    }
    this.#advance()
  }

  failed(error: Error): void {
    if (this.#failure !== null) return
    this.#failure = error
    for (const { reject } of [...(this.#out?.waiters ?? []), ...this.#next.waiters]) reject(error)
    this.#out = null
    this.#next = noChanges()
    this.backlog.wanted.clear()
    this.#state.outbox.diagnostics.send({ code: "store_failed", message: error.message, provider: null, line: null })
    this.#advance()
  }

  #advance(): void {
    const state = this.#state
    state.outbox.holding(() => {
      this.backlog.advance((root) => {
        this.note(root)
        revealHeld(state, root)
      })
      publish(state, null)
    })
  }
}
