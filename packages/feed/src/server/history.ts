// The tree with each child's runs and items: what a page shows.

import type { ItemEvent, SubagentEvent, View } from "@agent-rollcall/core"
import type { FeedChild, KeptEvent } from "../protocol.ts"
import { type Run, runsAfter, runsOfRecord } from "../runs.ts"
import { defaultFeedLimits, type LiveSource } from "./api.ts"
import { type ItemLimits, ItemShelves } from "./items.ts"

export type RunsById = ReadonlyMap<string, ReadonlyArray<Run>>

/** What a source tells. */
export interface Sink {
  /** `runs` has those of the children whose earlier events are known. */
  reset(view: View, runs?: RunsById): void
  apply(event: SubagentEvent): void
  forget(rootId: string): void
}

export class History<Event extends KeptEvent = ItemEvent> implements Sink {
  /** The latest event that it holds. */
  seq = 0
  #children = new Map<string, FeedChild>()
  readonly #roots = new Map<string, Set<string>>()
  readonly #items: ItemShelves<Event>
  /** The children that were there before it listened. */
  #earlier = new Set<string>()

  constructor(limits: ItemLimits = defaultFeedLimits) {
    this.#items = new ItemShelves(limits)
  }

  /** Parents first. Each is immutable. */
  children(): Array<FeedChild> {
    return [...this.#children.values()]
  }

  child(id: string): FeedChild | undefined {
    return this.#children.get(id)
  }

  /** The ids of the children of each root that has some. */
  get roots(): ReadonlyMap<string, ReadonlySet<string>> {
    return this.#roots
  }

  runs(id: string): ReadonlyArray<Run> {
    return this.#children.get(id)?.runs ?? []
  }

  items(id: string) {
    return this.#items.of(id)
  }

  /** Whether it has kept the whole of every item that it was told, from the child's start. */
  hasAllItems(id: string): boolean {
    return !this.#earlier.has(id) && this.#items.hasAll(id)
  }

  addItem(event: Event): void {
    this.#items.add(event)
  }

  reset({ seq, subagents }: View, runs?: RunsById): void {
    const before = this.#children
    this.seq = seq
    this.#children = new Map()
    this.#roots.clear()
    this.#earlier = new Set(subagents.map(({ id }) => id))
    for (const subagent of subagents)
      this.#put({ subagent, runs: runs?.get(subagent.id) ?? runsOfRecord(subagent, seq) })
    for (const [id, { subagent }] of before) if (!this.#roots.get(subagent.rootId)?.has(id)) this.#items.forget(id)
  }

  apply(event: SubagentEvent): void {
    const { seq, subagent } = event
    this.seq = seq
    this.#put({ subagent, runs: runsAfter(this.runs(subagent.id), event) })
  }

  forget(rootId: string): void {
    for (const id of this.#roots.get(rootId) ?? []) {
      // A store may have given a pruned child's id to a child of another root since.
      if (this.#children.get(id)?.subagent.rootId !== rootId) continue
      this.#children.delete(id)
      this.#earlier.delete(id)
      this.#items.forget(id)
    }
    this.#roots.delete(rootId)
  }

  #put(child: FeedChild): void {
    const { id, rootId } = child.subagent
    this.#children.set(id, child)
    this.#roots.set(rootId, (this.#roots.get(rootId) ?? new Set<string>()).add(id))
  }
}

export const subscribeSink = (rollcall: LiveSource, sink: Sink) =>
  rollcall.subscribe((event) => sink.apply(event), {
    onView: (view) => sink.reset(view),
    onForgotten: (rootId) => sink.forget(rootId),
  })
