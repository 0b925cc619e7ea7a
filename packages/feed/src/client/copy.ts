import type { Abilities, Subagent, SubagentEvent } from "@agent-rollcall/core"
import type { Entry, FeedChild, Listed } from "../protocol.ts"
import { type Run, runsAfter } from "../runs.ts"
import type { PanelState } from "./api.ts"
import { reuse, reuseList } from "./identity.ts"

const NONE: ReadonlyArray<never> = []

/** A record with only those abilities that this client has leave to use. */
function within<A extends { readonly can: Abilities }>(leave: Abilities, record: A): A {
  const can = { stop: record.can.stop && leave.stop, send: record.can.send && leave.send }
  return can.stop === record.can.stop && can.send === record.can.send ? record : { ...record, can }
}

/** A server of the first release sends records without these fields, and a saved page has none of them. */
export function withNewFields(subagent: Subagent): Subagent {
  if (subagent.can !== undefined) return subagent
  return {
    ...subagent,
    runStartedAt: subagent.run === 1 ? subagent.startedAt : null,
    lastActivityAt: null,
    earlierRuns: [],
    can: { stop: subagent.cause === null, send: false },
    stoppedBy: null,
    estimatedCostUsd: null,
    unpricedModels: [],
    effort: null,
    cwd: null,
    summary: null,
    phase: null,
    outputFile: null,
    contextWindow: null,
    appData: null,
  }
}

/** The client's copy of the tree. `subagents` is a new array after each change, and only then. */
export class Copy {
  subagents: ReadonlyArray<Subagent> = []
  /** As the server sent them, since the leave may be another after a reconnect. */
  #children: Array<FeedChild> = []
  #places = new Map<string, number>()
  #leave: Abilities = { stop: false, send: false }

  get(id: string): Subagent | undefined {
    return this.subagents[this.#places.get(id) ?? -1]
  }

  runs(id: string): ReadonlyArray<Run> {
    return this.#child(id)?.runs ?? NONE
  }

  allow(leave: Abilities): void {
    if (reuse(this.#leave, leave) === this.#leave) return
    this.#leave = leave
    if (this.#children.length > 0)
      this.subagents = this.#children.map(({ subagent }) => within(leave, withNewFields(subagent)))
  }

  /** A child of a snapshot, made of the objects that are already held where they are equal. */
  reusing({ subagent, runs }: FeedChild): FeedChild {
    const known = this.#child(subagent.id)
    return { subagent: reuse(known?.subagent, subagent), runs: reuse(known?.runs, runs) }
  }

  replace(children: Array<FeedChild>): void {
    const isHeld = ({ subagent, runs }: FeedChild, place: number) =>
      subagent === this.#children[place]?.subagent && runs === this.#children[place].runs
    if (children.length === this.#children.length && children.every(isHeld)) return
    this.subagents = children.map(({ subagent }) => this.#shown(subagent))
    this.#children = children
    this.#places = new Map(children.map(({ subagent }, place) => [subagent.id, place]))
  }

  apply(events: ReadonlyArray<SubagentEvent>): void {
    const subagents = this.subagents.slice()
    for (const event of events) {
      const { subagent } = event
      const place = this.#places.get(subagent.id) ?? subagents.length
      subagents[place] = this.#shown(subagent)
      this.#children[place] = { subagent, runs: runsAfter(this.runs(subagent.id), event) }
      this.#places.set(subagent.id, place)
    }
    this.subagents = subagents
  }

  forget(rootId: string): void {
    this.replace(this.#children.filter(({ subagent }) => subagent.rootId !== rootId))
  }

  #child(id: string): FeedChild | undefined {
    return this.#children[this.#places.get(id) ?? -1]
  }

  #shown(subagent: Subagent): Subagent {
    const held = this.#child(subagent.id)?.subagent === subagent ? this.get(subagent.id) : undefined
    return held ?? within(this.#leave, withNewFields(subagent))
  }
}

/** Things by their keys, in an array that is new after each change, and only then. */
class List<A> {
  values: ReadonlyArray<A> | null = null
  #byKey = new Map<string, A>()
  #before: Map<string, A> | undefined

  /** What is put from now until `show` is all that there is. */
  begin(): void {
    this.#before = this.#byKey
    this.#byKey = new Map()
  }

  put(key: string, value: A | null): void {
    if (value === null) this.#byKey.delete(key)
    else this.#byKey.set(key, reuse(this.#before?.get(key), value))
  }

  show(isKnown: boolean): void {
    this.#before = undefined
    this.values = isKnown ? reuseList(this.values, [...this.#byKey.values()]) : null
  }
}

/** The client's copy of the roots, tasks and trips. */
export class OverviewCopy {
  readonly #lists = {
    root: new List<Listed["root"]>(),
    task: new List<Listed["task"]>(),
    trip: new List<Listed["trip"]>(),
    hostless: new List<Listed["hostless"]>(),
  }
  #kinds: ReadonlyArray<keyof Listed> = []

  get lists(): Pick<PanelState, "roots" | "tasks" | "trips" | "hostless"> {
    const { root, task, trip, hostless } = this.#lists
    return { roots: root.values, tasks: task.values, trips: trip.values, hostless: hostless.values ?? NONE }
  }

  replace(kinds: ReadonlyArray<keyof Listed>, entries: ReadonlyArray<Entry>, leave: Abilities): void {
    this.#kinds = kinds
    for (const list of Object.values(this.#lists)) list.begin()
    this.apply(entries, leave)
  }

  apply(entries: ReadonlyArray<Entry>, leave: Abilities): void {
    const { root, task, trip, hostless } = this.#lists
    for (const { kind, key, value } of entries) {
      if (kind === "root") root.put(key, value)
      else if (kind === "task") task.put(key, value && within(leave, value))
      else if (kind === "trip") trip.put(key, value)
      else if (kind === "hostless") hostless.put(key, value)
    }
    for (const kind of ["root", "task", "trip", "hostless"] as const) this.#lists[kind].show(this.#kinds.includes(kind))
  }
}
