// A transaction on SQLite holds the thread from BEGIN to COMMIT, so a large batch is stored in parts. Each part is the
// next stretch of the events, with each of their children as it was then. A crash between two parts so leaves what an
// earlier crash would have left.

import { itemCountOf } from "../lifecycle/reduce.ts"
import { keepsBusy } from "../lifecycle/status.ts"
import { initialThread } from "../lifecycle/thread.ts"
import type { Node, Root } from "../projection/tree.ts"
import type { KeptItem } from "../transcripts/kept.ts"
import type { Base, Change } from "./drafts.ts"
import type { ThreadRow } from "./journal.ts"
import { rowOf } from "./rows.ts"

/** What a part may weigh. An event and an item weigh 1. */
export const PART_WEIGHT = 1800
export const ROW_WEIGHT = 8

/** A thread as it was when its batch was taken. */
export interface Changed {
  readonly node: Node
  readonly root: Root
  /** The root in whose record it counts. */
  readonly listedIn: Root
  readonly base: Base
  /** Those that no part has stored yet. */
  items: ReadonlyArray<KeptItem>
  /** The place of its last event in the batch, or -1. */
  lastEvent: number
}

export interface Part {
  readonly events: ReadonlyArray<Change>
  readonly rows: ReadonlyArray<ThreadRow>
  /** In the order of the rows. */
  readonly listed: ReadonlyArray<Node>
  /** The threads of which no later part has anything. */
  readonly finished: ReadonlyArray<Node>
}

/** A replay knows a whole frame by one thread's mark, and a child with no event has no place in the order. */
const isInseparable = ({ node, base, lastEvent }: Changed): boolean =>
  base.marks !== undefined || base.replayed !== undefined || (lastEvent < 0 && node.shown?.delivered === null)

const lastRowOf = ({ node, root, items, base }: Changed): ThreadRow => rowOf(node, root, items, base)

/** Takes the items that the child had by then. */
function rowAsOf(changed: Changed, { event, thread = changed.base.thread }: Change): ThreadRow {
  const { node, root, base, items } = changed
  const count = items.length === 0 ? 0 : itemCountOf(thread)
  changed.items = items.filter(({ ordinal }) => ordinal > count)
  const then = { ...base, thread, record: event.subagent, isBusy: keepsBusy(thread.life, true) }
  return rowOf(node, root, items.slice(0, items.length - changed.items.length), then)
}

/** A root's own row must not tell of a turn whose children are not stored, yet they need a row to be listed under. */
const standInFor = ({ node, root, base }: Changed): ThreadRow => ({
  ...rowOf(node, root, undefined, { ...base, thread: initialThread, isBusy: false }),
  isStandIn: true,
})

const positionOf = ({ node }: Changed): number => node.shown?.position ?? -1

export class Parts {
  readonly #events: ReadonlyArray<Change>
  readonly #changed: Map<Node, Changed>
  readonly #weight: number
  /** In the order in which they changed, which is that of their first rows. */
  readonly #rootThreads: ReadonlyArray<Changed>
  readonly #eventless: ReadonlyArray<Changed>
  /** How many events and eventless children each root has left. */
  readonly #left = new Map<Root, number>()
  readonly #stoodIn = new Set<Changed>()
  #nextEvent = 0
  #nextEventless = 0

  /** With a `weight` of Infinity, there is one part. */
  constructor(events: ReadonlyArray<Change>, changed: Map<Node, Changed>, weight: number) {
    let isWhole = false
    for (const [index, { node, thread }] of events.entries()) {
      const own = changed.get(node)
      if (own === undefined || thread === undefined) isWhole = true
      if (own === undefined) continue
      own.lastEvent = index
      this.#count(own, 1)
    }
    const all = [...changed.values()]
    this.#events = events
    this.#changed = changed
    this.#weight = isWhole || all.some(isInseparable) ? Infinity : weight
    this.#rootThreads = all.filter(({ node }) => node.shown === null)
    this.#eventless = all.filter(({ node, lastEvent }) => node.shown !== null && lastEvent < 0)
    for (const each of this.#eventless) this.#count(each, 1)
  }

  get isOver(): boolean {
    return this.#changed.size === 0
  }

  /** Whether a later part has something of this root. */
  hasMoreOf(root: Root): boolean {
    return (this.#left.get(root) ?? 0) > 0
  }

  next(): Part {
    const events: Array<Change> = []
    /** Null for a child whose last row this is. */
    const children = new Map<Changed, Change | null>()
    let room = this.#weight
    const add = (changed: Changed, asOf: Change | null): void => {
      if (!children.has(changed)) room -= ROW_WEIGHT
      if (asOf === null) room -= changed.items.length
      children.set(changed, asOf)
      this.#count(changed, -1)
    }
    for (let change = this.#events[this.#nextEvent]; change; change = this.#events[++this.#nextEvent]) {
      // A child that had ended when it was announced has two events for one state.
      if (room <= 0 && (change.node !== events.at(-1)?.node || change.thread !== events.at(-1)?.thread)) break
      const changed = this.#changed.get(change.node)
      if (changed !== undefined) add(changed, changed.lastEvent > this.#nextEvent ? change : null)
      events.push(change)
      room--
    }
    for (const changed of this.#eventless.slice(this.#nextEventless)) {
      if (room <= 0) break
      add(changed, null)
      this.#nextEventless++
    }

    const rows = this.#rootRows(new Set(Array.from(children.keys(), ({ listedIn }) => listedIn)))
    for (const changed of [...children.keys()].sort((a, b) => positionOf(a) - positionOf(b))) {
      const asOf = children.get(changed)
      if (!asOf) this.#changed.delete(changed.node)
      rows.set(changed.node, asOf ? rowAsOf(changed, asOf) : lastRowOf(changed))
    }
    const listed = [...rows.keys()]
    return { events, rows: [...rows.values()], listed, finished: listed.filter((node) => !this.#changed.has(node)) }
  }

  #rootRows(roots: ReadonlySet<Root>): Map<Node, ThreadRow> {
    const isLast = this.#nextEvent === this.#events.length && this.#nextEventless === this.#eventless.length
    const lastDue = isLast ? Infinity : this.#rootThreads.findLastIndex(({ listedIn }) => roots.has(listedIn))
    const rows = new Map<Node, ThreadRow>()
    for (const changed of this.#rootThreads.slice(0, lastDue + 1)) {
      const { node, listedIn } = changed
      if (!this.hasMoreOf(listedIn)) {
        if (this.#changed.delete(node)) rows.set(node, lastRowOf(changed))
      } else if (!this.#stoodIn.has(changed)) {
        this.#stoodIn.add(changed)
        rows.set(node, standInFor(changed))
      }
    }
    return rows
  }

  #count({ listedIn }: Changed, change: number): void {
    this.#left.set(listedIn, (this.#left.get(listedIn) ?? 0) + change)
  }
}
