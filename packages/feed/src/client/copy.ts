import type { Subagent, SubagentEvent } from "@agent-rollcall/core"
import type { FeedChild } from "../protocol.ts"
import { type Run, runsAfter } from "../runs.ts"

const NO_RUNS: ReadonlyArray<Run> = []

const reuse = <A>(known: A | undefined, given: A): A =>
  known !== undefined && JSON.stringify(known) === JSON.stringify(given) ? known : given

/** The client's copy of the tree. `subagents` is a new array after each change, and only then. */
export class Copy {
  subagents: ReadonlyArray<Subagent> = []
  #runs: Array<ReadonlyArray<Run>> = []
  #places = new Map<string, number>()

  runs(id: string): ReadonlyArray<Run> {
    return this.#runs[this.#places.get(id) ?? -1] ?? NO_RUNS
  }

  /** A child of a snapshot, made of the objects that are already held where they are equal. */
  reusing({ subagent, runs }: FeedChild): FeedChild {
    const place = this.#places.get(subagent.id) ?? -1
    return { subagent: reuse(this.subagents[place], subagent), runs: reuse(this.#runs[place], runs) }
  }

  replace(children: ReadonlyArray<FeedChild>): void {
    const isHeld = ({ subagent, runs }: FeedChild, place: number) =>
      subagent === this.subagents[place] && runs === this.#runs[place]
    if (children.length === this.subagents.length && children.every(isHeld)) return
    this.subagents = children.map(({ subagent }) => subagent)
    this.#runs = children.map(({ runs }) => runs)
    this.#places = new Map(children.map(({ subagent }, place) => [subagent.id, place]))
  }

  apply(events: ReadonlyArray<SubagentEvent>): void {
    const subagents = this.subagents.slice()
    for (const event of events) {
      const { id } = event.subagent
      const place = this.#places.get(id) ?? subagents.length
      this.#places.set(id, place)
      this.#runs[place] = runsAfter(this.#runs[place] ?? NO_RUNS, event)
      subagents[place] = event.subagent
    }
    this.subagents = subagents
  }

  forget(rootId: string): void {
    const kept = this.subagents.filter((subagent) => subagent.rootId !== rootId)
    this.replace(kept.map((subagent) => ({ subagent, runs: this.runs(subagent.id) })))
  }
}
