// Roots, tasks, gone hosts and trips. No event tells when a task is let go, so a root that has changed is read again
// and compared. Nothing is read, and no root is listened to, while no client wants them.

import type { GuardTrip, Unsubscribe } from "@agent-rollcall/core"
import { messageOf } from "@agent-rollcall/core/adapter"
import { randomUUID } from "node:crypto"
import type { Duplex } from "node:stream"
import { isDeepStrictEqual } from "node:util"
import type { Entry, Listed } from "../protocol.ts"
import { type FeedSource, SourceFailed } from "./api.ts"
import { TICK_MS } from "./changes.ts"
import { GoneHosts } from "./gone-hosts.ts"
import { memoryOf, type OverviewReader, overviewReaderOf, pollMsOf } from "./source.ts"

export const KEPT_TRIPS = 1000
/** With more changed roots than this, one reading of all is cheaper. */
const MOST_SINGLE_READS = 20
/** A reading is followed by a rest of this many times as long as it took. */
const REST_FACTOR = 4

export type EntriesByRoot = ReadonlyMap<string, ReadonlyArray<Entry>>

interface Handlers {
  readonly onChange: (changes: EntriesByRoot) => void
  readonly onFailure: (error: SourceFailed) => void
}

const keyOf = ({ kind, key }: Entry): string => `${kind} ${key}`

function changesBetween(before: ReadonlyArray<Entry>, after: ReadonlyArray<Entry>): Array<Entry> {
  const left = new Map(before.map((entry) => [keyOf(entry), entry]))
  const changed = after.filter((entry) => {
    const known = left.get(keyOf(entry))
    left.delete(keyOf(entry))
    return !isDeepStrictEqual(known?.value, entry.value)
  })
  return [...changed, ...Array.from(left.values(), (entry) => ({ ...entry, value: null }))]
}

export class Overview {
  /** What the source can tell of. */
  readonly kinds: ReadonlyArray<keyof Listed>
  readonly #source: FeedSource
  readonly #read: OverviewReader | undefined
  readonly #goneHosts: GoneHosts
  readonly #handlers: Handlers
  readonly #byRoot = new Map<string, ReadonlyArray<Entry>>()
  #trips: Array<{ readonly kind: "trip"; readonly key: string; readonly value: GuardTrip }> = []
  readonly #links = new Set<Duplex>()
  #subscriptions: ReadonlyArray<Unsubscribe | undefined> = []
  readonly #stale = new Set<string>()
  #isAllStale = true
  /** Resolves to whether the latest reading worked. */
  #reading = Promise.resolve(true)
  #restMs = 0
  #tick: NodeJS.Timeout | undefined
  #poll: NodeJS.Timeout | undefined

  constructor(source: FeedSource, handlers: Handlers) {
    this.#source = source
    this.#handlers = handlers
    this.#read = overviewReaderOf(source)
    this.#goneHosts = new GoneHosts(source, (rootId) => this.touch(rootId))
    this.kinds = [
      ...(this.#read ? (["root", "task"] as const) : []),
      ...(source.onGuard ? (["trip"] as const) : []),
      ...(this.#goneHosts.canTell ? (["hostless"] as const) : []),
    ]
  }

  rootIds(): Iterable<string> {
    return this.#byRoot.keys()
  }

  has(rootId: string): boolean {
    return this.#byRoot.has(rootId)
  }

  rootIdsOfTask(taskId: string): Array<string> {
    const isIt = ({ kind, value }: Entry) => kind === "task" && value?.id === taskId
    return [...this.#byRoot].flatMap(([rootId, entries]) => (entries.some(isIt) ? rootId : []))
  }

  entries(isSeen: (rootId: string) => boolean): Array<Entry> {
    return [...this.#byRoot].flatMap(([rootId, entries]) => (isSeen(rootId) ? entries : []))
  }

  /** Keeps it up to date until `link` closes. Resolves to false if the source could not be read. */
  async keepFor(link: Duplex): Promise<boolean> {
    if (link.destroyed) return false
    if (this.#links.size === 0) {
      this.#subscriptions = [
        this.#source.onRoot?.(({ id }) => this.touch(id)),
        this.#source.onTask?.(({ rootId }) => this.touch(rootId)),
        // With a store, the feed has no other subscription that would tell of this.
        memoryOf(this.#source)?.subscribe(() => {}, { onForgotten: (rootId) => this.touch(rootId) }),
        this.#goneHosts.watch(),
      ]
    }
    this.#links.add(link)
    link.once("close", () => this.#links.delete(link) && this.#links.size === 0 && this.#rest())
    // A Rollcall's roots do not wait for its store.
    if (pollMsOf(this.#source) !== null) await this.#goneHosts.firstReading
    return this.refresh()
  }

  /** A trip is told once, so it is kept also while no client is there. */
  addTrip(value: GuardTrip): void {
    const lost = this.#trips.push({ kind: "trip", key: randomUUID(), value }) > KEPT_TRIPS && this.#trips.shift()
    if (lost) this.touch(lost.value.rootId)
    this.touch(value.rootId)
  }

  forget(rootId: string): void {
    this.#trips = this.#trips.filter(({ value }) => value.rootId !== rootId)
    this.touch(rootId)
  }

  touch(rootId: string): void {
    if (this.#links.size === 0) return
    this.#stale.add(rootId)
    this.#schedule()
  }

  touchAll(): void {
    this.#isAllStale = true
    this.#schedule()
  }

  /** Reads what has changed, now. It never rejects. */
  refresh(): Promise<boolean> {
    return (this.#reading = this.#reading.then(() => this.#readStale()))
  }

  /** Tells the last changes, unless that would wait for a store. */
  async close(): Promise<void> {
    if (pollMsOf(this.#source) === null) await this.refresh()
    this.#links.clear()
    this.#rest()
  }

  #schedule(): void {
    if (this.#links.size === 0 || this.#tick !== undefined) return
    // It counts as due until it has run, so that readings do not pile up behind a slow one.
    const run = async (): Promise<void> => {
      await this.refresh()
      this.#tick = undefined
      if (this.#isAllStale || this.#stale.size > 0) this.#schedule()
    }
    this.#tick = setTimeout(run, Math.max(TICK_MS, this.#restMs)).unref()
  }

  #rest(): void {
    for (const unsubscribe of this.#subscriptions) unsubscribe?.()
    clearTimeout(this.#poll)
    this.#byRoot.clear()
    this.#isAllStale = true
  }

  async #readStale(): Promise<boolean> {
    if (this.#links.size === 0) return true
    const only = this.#isAllStale || this.#stale.size > MOST_SINGLE_READS ? undefined : new Set(this.#stale)
    if (only?.size === 0) return true
    this.#isAllStale = false
    this.#stale.clear()
    const start = performance.now()
    try {
      const found = await this.#find(only)
      this.#restMs = (performance.now() - start) * REST_FACTOR
      if (this.#links.size === 0) return true
      this.#take(found, only ?? new Set([...this.#byRoot.keys(), ...found.keys()]))
      if (only === undefined) this.#pollLater()
      return true
    } catch (cause) {
      this.#isAllStale = true
      this.#restMs = pollMsOf(this.#source) ?? 0
      if (this.#links.size === 0) return false
      this.#handlers.onFailure(new SourceFailed(`The feed cannot read its roots. ${messageOf(cause)}`, { cause }))
      return false
    }
  }

  #pollLater(): void {
    const pollMs = pollMsOf(this.#source)
    clearTimeout(this.#poll)
    if (pollMs !== null)
      this.#poll = setTimeout(() => this.touchAll(), Math.max(pollMs, this.#restMs * REST_FACTOR)).unref()
  }

  async #find(only: ReadonlySet<string> | undefined): Promise<EntriesByRoot> {
    const found = new Map<string, Array<Entry>>()
    const add = (rootId: string, entry: Entry) => found.get(rootId)?.push(entry) ?? found.set(rootId, [entry])
    for (const rootId of only ?? [undefined]) {
      const { roots = [], tasks = [] } = (await this.#read?.(rootId)) ?? {}
      for (const value of roots) add(value.id, { kind: "root", key: value.id, value })
      for (const value of tasks)
        add(value.rootId, { kind: "task", key: JSON.stringify([value.rootId, value.id]), value })
    }
    for (const trip of this.#trips) if (only?.has(trip.value.rootId) ?? true) add(trip.value.rootId, trip)
    for (const value of this.#goneHosts.roots)
      if (only?.has(value.rootId) ?? true) add(value.rootId, { kind: "hostless", key: value.rootId, value })
    return found
  }

  #take(found: EntriesByRoot, rootIds: Iterable<string>): void {
    const changes = new Map<string, ReadonlyArray<Entry>>()
    for (const rootId of rootIds) {
      const entries = found.get(rootId)
      const changed = changesBetween(this.#byRoot.get(rootId) ?? [], entries ?? [])
      if (changed.length > 0) changes.set(rootId, changed)
      if (entries === undefined) this.#byRoot.delete(rootId)
      else this.#byRoot.set(rootId, entries)
    }
    if (changes.size > 0) this.#handlers.onChange(changes)
  }
}
