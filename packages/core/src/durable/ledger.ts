// The core's side of a journal: what has changed and is not yet committed, and what the store has to tell.

import { isOpen, type SubagentEvent, type View } from "../model.ts"
import { asListed, isRoot, type Node } from "../projection/nodes.ts"
import { publish, setUnsettled } from "../projection/publish.ts"
import type { State } from "../projection/state.ts"
import { inTurn } from "./alternation.ts"
import { Claims } from "./claims.ts"
import { type Change, type Draft, Drafts } from "./drafts.ts"
import type {
  Batch,
  Followed,
  Journal,
  News,
  Position,
  StoredRow,
  Taken,
  Trees,
  UnnumberedEvent,
  WantedRoot,
} from "./journal.ts"
import { loadDrafts } from "./loading.ts"
import { Pace } from "./pace.ts"
import { rename } from "./rename.ts"
import { loadRow, nodeOf, rowOf, variants } from "./rows.ts"

interface Changes {
  readonly events: Array<Change>
  readonly nodes: Set<Node>
  readonly waiters: Array<{ readonly resolve: () => void; readonly reject: (error: Error) => void }>
}

interface Out extends Changes {
  /** In the order of the batch's rows. */
  readonly listed: ReadonlyArray<Node>
  readonly closedRootIds: ReadonlyArray<string>
}

const noChanges = (): Changes => ({ events: [], nodes: new Set(), waiters: [] })

export class Ledger implements Journal {
  readonly drafts: Drafts
  readonly claims: Claims
  readonly pace: Pace
  readonly #state: State
  readonly #wake: () => void
  readonly #asked = new WeakMap<WantedRoot, Node>()
  readonly #followed = new Map<string, Position>()
  #next = noChanges()
  #out: Out | null = null
  #failure: Error | null = null
  #closedBy: Error | null = null

  constructor(state: State, wake: () => void) {
    this.#state = state
    this.#wake = () => (this.#closedBy === null ? wake() : queueMicrotask(() => this.#failIfUnstored()))
    this.drafts = new Drafts(state)
    this.claims = new Claims((thread) => this.#want(thread), this.#wake)
    this.pace = new Pace(state, this)
  }

  get size(): number {
    return this.#next.events.length + (this.#out?.events.length ?? 0) + this.drafts.size
  }

  get isOverflowing(): boolean {
    return this.pace.isOverflowing
  }

  note(node: Node, event?: UnnumberedEvent): void {
    if (this.#failure !== null) return
    this.#wake()
    if (this.drafts.takes(node, event)) return
    this.#next.nodes.add(node)
    if (event !== undefined) this.#next.events.push({ node, event })
  }

  /** Whether it has changed since the store last had it. */
  isAhead(node: Node): boolean {
    return this.#next.nodes.has(node) || Boolean(this.#out?.nodes.has(node))
  }

  /** The records as subscribers were last told them. */
  view(rootId: string | undefined): View {
    const { tree, seq } = this.#state
    const nodes = rootId === undefined ? [...tree.children.values()] : tree.nodesUnder(rootId)
    return { seq, subagents: nodes.flatMap(({ shown }) => shown?.delivered ?? []) }
  }

  async flush(): Promise<void> {
    await this.drafts.finished()
    if (this.#failure !== null) throw this.#failure
    const changes = this.#hasChanges ? this.#next : this.#out
    if (changes !== null) await new Promise<void>((resolve, reject) => changes.waiters.push({ resolve, reject }))
  }

  get #hasChanges(): boolean {
    return this.#next.nodes.size + this.#next.waiters.length > 0 || (this.claims.hasClosed && this.#closedBy === null)
  }

  take(): Batch | null {
    if (this.#out !== null || this.#failure !== null || !this.#hasChanges) return null
    const listed = asListed(this.#next.nodes).filter(({ root }) => root !== null)
    const { events, closedRootIds } = (this.#out = { ...this.#next, listed, closedRootIds: this.claims.takeClosed() })
    this.#next = noChanges()
    return {
      events: events.map(({ event }) => event),
      rows: listed.flatMap((node) => (node.root === null ? [] : rowOf(node, node.root, this.drafts.baseOf(node)))),
      closedRootIds,
    }
  }

  committed(firstSeq: number, news?: News): void {
    const { events, nodes, waiters } = this.#out ?? noChanges()
    for (const { marks } of nodes) marks?.saved()
    this.#out = null
    this.#publishing(() => {
      const others = news === undefined ? [] : this.#hear(news)
      for (const event of others) if (event.seq < firstSeq) this.#deliverOthers(event)
      for (const [index, { node, event }] of events.entries()) {
        this.#deliver(node, { seq: firstSeq + index, ...inTurn(event, node.shown?.delivered?.status) })
      }
      for (const event of others) if (event.seq >= firstSeq) this.#deliverOthers(event)
      this.#reopenOwn(others)
    })
    for (const { resolve } of waiters) resolve()
  }

  refused(taken: ReadonlyArray<Taken>): void {
    const out = this.#out
    if (out === null) return
    const { events, nodes, waiters } = this.#next
    this.#out = null
    this.#next = {
      events: [...out.events, ...events],
      nodes: new Set([...out.nodes, ...nodes]),
      waiters: [...out.waiters, ...waiters],
    }
    this.claims.putBack(out.closedRootIds)
    this.#publishing(() => {
      for (const { index, isKeyTaken, isIdTaken } of taken) {
        const node = out.listed[index]
        if (!node?.root) continue
        if (isKeyTaken) variants.set(node, (variants.get(node) ?? "") + node.root.id)
        if (isIdTaken) this.#rename(node)
      }
    })
    this.#wake()
  }

  wanted(): ReadonlyArray<WantedRoot> {
    return this.drafts.all().flatMap(({ root, wanted }) =>
      Array.from(wanted, (node) => {
        const { provider, prefix } = node.scope
        const asked = { provider, prefix, id: node.id, variant: variants.get(node), rootId: root.id }
        this.#asked.set(asked, node)
        return asked
      }),
    )
  }

  loaded(roots: ReadonlyArray<WantedRoot>, { position, rows }: Trees): void {
    if (this.#failure !== null) return
    for (const { rootId, isElsewhere } of rows) {
      if (isElsewhere && !this.#followed.has(rootId)) this.#followed.set(rootId, position)
    }
    const threads = new Set(roots.flatMap((root) => this.#asked.get(root) ?? []))
    this.#publishing(() => loadDrafts(this.#state, this, threads, rows))
  }

  /** A stored child keeps its id against one that was never stored. */
  load(row: StoredRow): Node | undefined {
    const holder = row.record === null ? undefined : this.#state.tree.children.get(row.record.id)
    if (holder?.shown?.delivered === null && holder !== nodeOf(this.#state, row)) this.#rename(holder)
    return loadRow(this.#state, row)
  }

  followed(): ReadonlyArray<Followed> {
    for (const rootId of this.#followed.keys()) if (!this.#state.tree.roots.has(rootId)) this.#followed.delete(rootId)
    return Array.from(this.#followed, ([rootId, after]) => ({ rootId, after }))
  }

  heard(news: News): void {
    this.#publishing(() => {
      const others = this.#hear(news)
      for (const event of others) this.#deliverOthers(event)
      this.#reopenOwn(others)
    })
  }

  failed(error: Error): void {
    if (this.#failure !== null) return
    const state = this.#state
    this.#failure = error
    for (const { reject } of [...(this.#out?.waiters ?? []), ...this.#next.waiters]) reject(error)
    this.#out = null
    this.#next = noChanges()
    this.#publishing(() => {
      state.outbox.diagnostics.send({ code: "store_failed", message: error.message, provider: null, line: null })
      for (const draft of this.drafts.all()) this.#giveUp(draft)
      this.drafts.tidy()
      this.#stopFollowing()
    })
  }

  closed(error: Error): void {
    this.#closedBy = error
    this.#state.isClosed = true
    this.#failIfUnstored()
    this.#publishing(() => this.#stopFollowing())
  }

  #failIfUnstored(): void {
    const isUnstored = this.#hasChanges || this.#out !== null || this.drafts.all().length > 0
    if (isUnstored && this.#closedBy !== null) this.failed(this.#closedBy)
  }

  /** Nothing more will be heard of what other hosts keep open, so nothing may wait for it. */
  #stopFollowing(): void {
    const { tree } = this.#state
    for (const { rootId } of this.followed()) {
      for (const node of [...(tree.roots.get(rootId)?.threads ?? []), ...tree.nodesUnder(rootId)]) {
        setUnsettled(this.#state, node, node.isBusy, false)
      }
    }
    this.#followed.clear()
  }

  #want(thread: Node): void {
    if (thread.root === null) return
    if (this.#failure !== null) thread.root.isPartial = true
    else this.drafts.want(thread, thread.root)
    this.#wake()
  }

  #giveUp(draft: Draft): void {
    this.drafts.finish(draft)
    draft.root.isPartial = true
    for (const { tell } of draft.untold) tell()
  }

  #rename(node: Node): void {
    rename(this.#state, node, [this.#next.events, ...this.drafts.all().map(({ changes }) => changes)])
  }

  /** Takes the rows of other hosts into the tree, and gives their events that are yet to be delivered. */
  #hear({ position, rows, events, openRootIds }: News): Array<SubagentEvent> {
    const state = this.#state
    const unheard = events.filter(({ seq, subagent }) => seq > (this.#followed.get(subagent.rootId)?.seq ?? seq))
    for (const row of rows) {
      const root = state.tree.roots.get(row.rootId)
      const known = nodeOf(state, row)
      // A draft is about to be loaded whole.
      if (root === undefined || this.drafts.has(root) || (known && (known.isBusy || this.isAhead(known)))) continue
      const delivered = known?.shown?.delivered
      const node = this.load(row)
      if (node === undefined) continue
      state.tree.changed()
      state.outbox.moved.send(node)
      if (isRoot(node) || node.shown === null) continue
      node.shown.delivered = delivered ?? node.shown.delivered
      state.outbox.changes.send({ subagent: node.shown.record })
    }
    const open = new Set(openRootIds)
    for (const rootId of this.#followed.keys()) {
      if (open.has(rootId)) this.#followed.set(rootId, position)
      else this.#followed.delete(rootId)
    }
    return unheard
  }

  /** Recovery may close a child just as this host finds it at work. Then the log must say that it works on. */
  #reopenOwn(others: ReadonlyArray<SubagentEvent>): void {
    if (others.length === 0) return
    const { tree, clock } = this.#state
    const told = new Set(this.#next.events.map(({ node }) => node))
    for (const { subagent } of others) {
      const node = tree.children.get(subagent.id)
      const { record, delivered } = node?.shown ?? {}
      if (!node?.isBusy || !record || !delivered || told.has(node) || this.drafts.of(node)) continue
      if (!isOpen(record.status) || isOpen(delivered.status)) continue
      told.add(node)
      this.note(node, { type: "started", at: clock.now(), subagent: record })
    }
  }

  #deliverOthers(event: SubagentEvent): void {
    const node = this.#state.tree.children.get(event.subagent.id)
    this.#deliver(node?.root?.id === event.subagent.rootId ? node : undefined, event)
  }

  #deliver(node: Node | undefined, event: SubagentEvent): void {
    if (node?.shown) node.shown.delivered = event.subagent
    this.#state.seq = event.seq
    this.#state.outbox.events.send(event)
  }

  /** No listener runs until the work is whole. */
  #publishing(work: () => void): void {
    this.#state.outbox.holding(() => {
      work()
      publish(this.#state, null)
    })
    this.pace.resume()
  }
}
