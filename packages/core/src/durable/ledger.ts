// The core's side of a journal: what has changed and is not yet committed, and what the store has to tell.

import type { Thread } from "../lifecycle/thread.ts"
import type { SubagentEvent, View } from "../model.ts"
import type { UnnumberedEvent } from "../projection/keeper.ts"
import { publish } from "../projection/publish.ts"
import type { State } from "../projection/state.ts"
import { listedRootOf, type Node, type Root } from "../projection/tree.ts"
import type { KeptItem } from "../transcripts/kept.ts"
import { Claims } from "./claims.ts"
import { inTurn, isBehind, rename } from "./conflicts.ts"
import { forgetDeleted, hasWork, isDeleted } from "./deletion.ts"
import { asItStands, type Change, type Draft, Drafts, type Uncommitted } from "./drafts.ts"
import { Following } from "./following.ts"
import { NewItems } from "./items.ts"
import type { Batch, Followed, Journal, JournalOptions, News, StoredRow, Taken, Trees, WantedRoot } from "./journal.ts"
import { trailOf } from "./marks.ts"
import { Pace } from "./pace.ts"
import { type Changed, type Part, PART_WEIGHT, Parts } from "./parts.ts"
import { loadDrafts } from "./rebase.ts"
import { keyOfNode, loadRow, nodeOf, seenVersions, threadIn, variants } from "./rows.ts"
import { Shelf } from "./shelf.ts"
import { summaryOf } from "./stored.ts"

interface Changes {
  readonly events: Array<Change>
  readonly nodes: Set<Node>
  readonly items: NewItems
  readonly waiters: Array<{ readonly resolve: () => void; readonly reject: (error: Error) => void }>
}

/** What was taken at once, less the parts of it that are committed. */
interface Out extends Changes {
  readonly parts: Parts
  /** The part that the store has in hand. */
  part: Part | null
  readonly closedRootIds: ReadonlyArray<string>
  readonly summaries: Map<Root, Summary>
}

type Summary = NonNullable<Batch["summaries"]>[number]

const noChanges = (): Changes => ({ events: [], nodes: new Set(), items: new NewItems(), waiters: [] })

function rootsOf(nodes: Iterable<Node>): Set<Root> {
  const roots = new Set<Root>()
  for (const node of nodes) {
    const root = listedRootOf(node)
    if (root !== null) roots.add(root)
  }
  return roots
}

const sizeOf = ({ events, items }: Changes): number => events.length + items.weight

export class Ledger implements Journal, Uncommitted {
  readonly drafts: Drafts
  readonly claims: Claims
  readonly pace: Pace
  readonly storedRoots: Shelf
  readonly #following: Following
  readonly #state: State
  readonly #wake: () => void
  readonly #asked = new WeakMap<WantedRoot, Node>()
  #next = noChanges()
  #out: Out | null = null
  #failure: Error | null = null
  #closedBy: Error | null = null

  constructor(state: State, { wake, listedRoots = Infinity }: JournalOptions) {
    this.#state = state
    this.#wake = () => (this.#closedBy === null ? wake() : queueMicrotask(() => this.#failIfUnstored()))
    this.drafts = new Drafts(state)
    this.claims = new Claims((thread) => this.#want(thread), this.#wake)
    this.pace = new Pace(state, this)
    this.#following = new Following(state, this)
    this.storedRoots = new Shelf(state, listedRoots, {
      isCurrent: (root) => root.busyCount > 0 || this.claims.isClaimed(root) || this.#following.has(root.id),
      want: (thread) => this.#want(thread),
    })
  }

  get size(): number {
    return sizeOf(this.#next) + (this.#out === null ? 0 : sizeOf(this.#out)) + this.drafts.size
  }

  get isOverflowing(): boolean {
    return this.pace.isOverflowing
  }

  note(node: Node, event?: UnnumberedEvent, thread?: Thread): void {
    if (this.#failure !== null || isDeleted(node)) return
    this.#wake()
    if (this.drafts.takes(node, event, thread)) return
    this.#next.nodes.add(node)
    if (event !== undefined) this.#next.events.push({ node, event, thread })
  }

  /** An item is stored with its thread's row, so with the marks that keep a replay from bringing it again. */
  keep(node: Node, item: KeptItem): void {
    if (this.#failure !== null) return
    const draft = this.drafts.of(node)
    if (draft !== undefined) return void draft.untold.push({ node, tell: () => this.keep(node, item) })
    this.note(node)
    this.pace.addedItem(this.#next.items.add(node, item, this.#state.limits))
  }

  unstoredItemsOf(node: Node): ReadonlyArray<KeptItem> {
    return [...(this.#out?.items.of(node) ?? []), ...this.#next.items.of(node)]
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

  get hasRest(): boolean {
    return this.#out?.part === null
  }

  take(): Batch | null {
    if (this.#failure !== null || (this.#out === null ? !this.#hasChanges : !this.hasRest)) return null
    const out = (this.#out ??= this.#takeChanges())
    const { events, rows, listed } = (out.part = out.parts.next())
    // A summary is of all that was taken, so it goes with the last of its root's rows.
    const wholeRoots = [...rootsOf(listed)].filter((root) => !out.parts.hasMoreOf(root))
    return {
      events: events.map(({ event }) => event),
      rows,
      closedRootIds: out.parts.isOver ? out.closedRootIds : [],
      summaries: wholeRoots.flatMap((root) => out.summaries.get(root) ?? []),
      transcriptBytes: this.#state.limits.transcriptBytes,
    }
  }

  #takeChanges(): Out {
    const changes = this.#next
    this.#next = noChanges()
    const changed = new Map<Node, Changed>()
    for (const node of changes.nodes) {
      const [root, listedIn] = [node.root, listedRootOf(node)]
      if (root === null || listedIn === null) continue
      const base = this.drafts.baseOf(node) ?? asItStands(node)
      changed.set(node, { node, root, listedIn, base, items: changes.items.of(node), lastEvent: -1 })
    }
    // News of another host may rename or replace what a later part holds.
    const weight = this.#following.isAny ? Infinity : Math.min(PART_WEIGHT, this.#state.limits.uncommitted)
    const closedRootIds = this.claims.takeClosed()
    const summaries = this.#summariesOf(changes.nodes, new Set(closedRootIds))
    return { ...changes, parts: new Parts([...changes.events], changed, weight), part: null, closedRootIds, summaries }
  }

  /** A root that this host does not have open may have been pruned, and one in a draft is ahead of its rows. */
  #summariesOf(nodes: Iterable<Node>, closedRootIds: ReadonlySet<string>): Out["summaries"] {
    const summaries: Out["summaries"] = new Map()
    for (const root of rootsOf(nodes)) {
      const seen = this.#following.seenVersionOf(root)
      const isHeld = this.claims.isClaimed(root) || closedRootIds.has(root.id)
      const isWhole = this.#state.tree.roots.get(root.id) === root && !root.isPartial && !this.drafts.has(root)
      const summary = isHeld && isWhole ? summaryOf(this.#state, root) : undefined
      if (summary !== undefined && seen !== undefined) summaries.set(root, { ...summary, seen })
    }
    return summaries
  }

  committed(firstSeq: number, news?: News): void {
    const out = this.#out
    const { events = [], finished = [], listed = [] } = out?.part ?? {}
    for (const node of listed) if (node.shown !== null) seenVersions.delete(node)
    for (const node of finished) {
      trailOf(node).marks?.saved()
      seenVersions.delete(node)
      out?.nodes.delete(node)
      out?.items.delete(node)
    }
    out?.events.splice(0, events.length)
    if (out?.parts.isOver === false) out.part = null
    else this.#out = null
    for (const root of rootsOf(listed)) if (!this.drafts.has(root)) this.storedRoots.drop(root.id)
    this.#publishing(() => {
      const others = news === undefined ? [] : this.#following.hear(news)
      for (const event of others) if (event.seq < firstSeq) this.#deliverOthers(event)
      for (const [index, { node, event }] of events.entries()) {
        this.#deliver(node, { seq: firstSeq + index, ...inTurn(event, node.shown?.delivered?.status) })
      }
      for (const event of others) if (event.seq >= firstSeq) this.#deliverOthers(event)
      if (news !== undefined) this.#following.reconcile(others, this.#next.events)
      this.#forgetAgain(events)
    })
    if (out?.parts.isOver) for (const { resolve } of out.waiters) resolve()
  }

  refused(taken: ReadonlyArray<Taken>): void {
    const out = this.#out
    if (out === null) return
    const { events, nodes, items, waiters } = this.#next
    this.#out = null
    this.#next = {
      events: [...out.events, ...events],
      nodes: new Set([...out.nodes, ...nodes]),
      items: out.items.followedBy(items, this.#state.limits),
      waiters: [...out.waiters, ...waiters],
    }
    this.claims.putBack(out.closedRootIds)
    this.#publishing(() => {
      const ceded = new Map<Node, StoredRow>()
      for (const { index, isKeyTaken, isIdTaken, newer } of taken) {
        const node = out.part?.listed[index]
        if (!node?.root) continue
        if (isKeyTaken) variants.set(node, (variants.get(node) ?? "") + node.root.id)
        if (isIdTaken) this.#rename(node)
        if (newer === undefined) continue
        if (this.drafts.baseOf(node) === undefined && isBehind(node.thread, threadIn(newer))) ceded.set(node, newer)
        else seenVersions.set(node, Infinity)
      }
      this.#next = { ...this.#next, events: this.#next.events.filter(({ node }) => !ceded.has(node)) }
      for (const [node, row] of ceded) {
        this.#next.nodes.delete(node)
        this.#next.items.delete(node)
        this.#following.cede(row)
      }
    })
    this.#wake()
  }

  wanted(): ReadonlyArray<WantedRoot> {
    return this.drafts.all().flatMap(({ root, wanted }) =>
      Array.from(wanted, (node) => {
        const asked = { ...keyOfNode(node), rootId: root.id }
        this.#asked.set(asked, node)
        return asked
      }),
    )
  }

  loaded(roots: ReadonlyArray<WantedRoot>, { position, rows }: Trees): void {
    if (this.#failure !== null) return
    for (const { rootId, isElsewhere, isTendedElsewhere, isAbleElsewhere } of rows) {
      const isShared = isElsewhere || isTendedElsewhere || (isAbleElsewhere && this.#following.sendsTo(rootId))
      if (isShared) this.#following.follow(rootId, position)
    }
    const threads = new Set(roots.flatMap((root) => this.#asked.get(root) ?? []))
    this.#publishing(() => {
      loadDrafts(this.#state, this, threads, rows)
      for (const root of rootsOf(threads)) if (!this.drafts.has(root)) this.storedRoots.loaded(root.id, position)
    })
    for (const { root } of threads) if (root !== null) this.#following.loaded(root, position)
  }

  /** A stored child keeps its id against one that was never stored. */
  load(row: StoredRow): Node | undefined {
    const holder = row.record === null ? undefined : this.#state.tree.children.get(row.record.id)
    if (holder?.shown?.delivered === null && holder !== nodeOf(this.#state, row)) this.#rename(holder)
    return loadRow(this.#state, row)
  }

  isMounted(rootId: string): boolean {
    return this.#state.tree.roots.get(rootId)?.mount !== undefined
  }

  followed(): ReadonlyArray<Followed> {
    return this.#following.all()
  }

  heard(news: News): void {
    this.#publishing(() => {
      const others = this.#following.hear(news)
      for (const event of others) this.#deliverOthers(event)
      this.#following.reconcile(others, this.#next.events)
    })
  }

  mayDelete(rootId: string): boolean {
    const root = this.#state.tree.roots.get(rootId)
    if (root === undefined) return true
    if (hasWork(this.#state, root, 0)) return false
    for (const thread of root.threads) this.#want(thread)
    return true
  }

  /** A root that has begun to work meanwhile is stored again by its load, as one that was pruned is. */
  deleted(rootId: string): void {
    const state = this.#state
    const root = state.tree.roots.get(rootId)
    const draft = this.drafts.all().find((each) => each.root === root)
    this.#publishing(() => {
      this.storedRoots.remove([rootId])
      if (root === undefined || hasWork(state, root, draft === undefined ? 0 : 1)) return
      if (draft !== undefined) this.drafts.finish(draft)
      this.drafts.tidy()
      forgetDeleted(state, root)
      this.#next = { ...this.#next, events: this.#next.events.filter(({ node }) => !isDeleted(node)) }
      for (const node of this.#next.nodes) if (isDeleted(node)) this.#next.nodes.delete(node)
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
      this.#following.stop()
    })
  }

  closed(error: Error): void {
    this.#closedBy = error
    this.#state.isClosed = true
    this.#failIfUnstored()
    this.#publishing(() => this.#following.stop())
  }

  #failIfUnstored(): void {
    const isUnstored = this.#hasChanges || this.#out !== null || this.drafts.all().length > 0
    if (isUnstored && this.#closedBy !== null) this.failed(this.#closedBy)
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
    rename(this.#state, this.drafts, node, [this.#next.events, ...this.drafts.all().map(({ changes }) => changes)])
  }

  /** Events that were committed after their root was forgotten must not bring it back for a subscriber. */
  #forgetAgain(delivered: ReadonlyArray<Change>): void {
    const { tree, outbox } = this.#state
    const rootIds = new Set(delivered.map(({ event }) => event.subagent.rootId))
    for (const rootId of rootIds) if (!tree.roots.has(rootId)) outbox.forgotten.send(rootId)
    // A root that has begun again under the same id may lack these children.
    const isGone = ({ event: { subagent } }: Change): boolean =>
      tree.roots.has(subagent.rootId) && !tree.children.has(subagent.id)
    if (delivered.some(isGone)) outbox.restored.send()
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
      publish(this.#state, this.#state.clock.now())
    })
    this.pace.resume()
  }
}
