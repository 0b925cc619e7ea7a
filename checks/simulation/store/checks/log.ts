// Reads the database after every write, and holds the log and the records to their promises.

import { isDeepStrictEqual } from "node:util"
import { isOpen, type Subagent, type SubagentEvent } from "@agent-rollcall/core"
import * as Effect from "effect/Effect"
import { openTables } from "../../../../packages/store-sql/src/sql/open.ts"
import type { Tables } from "../../../../packages/store-sql/src/tables.ts"
import { EventCheck } from "../../checks/events.ts"
import type { App } from "../app.ts"
import type { Cluster } from "../cluster.ts"
import { Process } from "../process.ts"
import { checkStored } from "./records.ts"

const ALL = { limit: 1_000_000 }

export class LogCheck {
  /** By `seq`. Those of pruned roots stay here. */
  readonly events = new Map<number, SubagentEvent>()
  /** The folded log. */
  readonly records = new Map<string, Subagent>()
  /** Who wrote each record's last event. */
  readonly authors = new Map<string, App | undefined>()
  /** The last `seq` before each root was pruned. */
  readonly prunedAt = new Map<string, number>()
  readonly #cluster: Cluster
  readonly #order: EventCheck
  readonly #writerIds = new Map<App, string>()
  #tables: Tables | undefined
  #version = 0
  #isCompared = true
  #prunes = 0

  constructor(cluster: Cluster) {
    this.#cluster = cluster
    this.#order = new EventCheck(cluster.context)
  }

  /** Its own connection meets no trouble. */
  async open(): Promise<void> {
    const db = this.#cluster.database.connect(() => false)
    this.#tables = await Effect.runPromise(Effect.scoped(openTables({ db })))
  }

  hasLease(app: App): boolean {
    return this.#read(({ writers }) => writers).some(({ id }) => id === this.#writerIds.get(app))
  }

  async prune(app: App): Promise<void> {
    this.#prunes++
    // One that fails may still be on its way to the database.
    await app.rollcall.store.prune({ olderThanMs: 0 }).then(
      () => app.process.after(1, () => this.#prunes--),
      () => {},
    )
  }

  catchUp(): void {
    const { context, database, apps } = this.#cluster
    const author = apps.find(({ process }) => process === Process.current)
    if (author?.state === "opening" && !this.#writerIds.has(author)) this.#meet(author)
    if (this.#version === database.version) return
    this.#version = database.version
    this.#isCompared = false
    const { events } = this.#read((tables) => tables.eventsAfter(this.events.size, ALL))
    if (events.length > 0) context.log?.(`  ${author?.name} commits`)
    for (const event of events) this.#onEvent(event, author)
    if (this.#prunes > 0) this.compareRecords()
  }

  /** What was once in the log is still there and the same, unless its root was pruned. */
  readAgain(): void {
    const kept = [...this.events.values()].filter(
      ({ seq, subagent }) => seq > (this.prunedAt.get(subagent.rootId) ?? 0),
    )
    const { events } = this.#read((tables) => tables.eventsAfter(0, ALL))
    if (!isDeepStrictEqual(events, kept)) this.#cluster.context.fail("the log never changes", `${events.length} events`)
    this.compareRecords()
  }

  /** Whoever wrote a root's summary, and whatever others wrote meanwhile, it says what the root's rows do. */
  compareRoots(): void {
    const { context } = this.#cluster
    for (const stored of this.#read((tables) => tables.rootPage(ALL)).roots) {
      const made = this.#read((tables) => tables.treeOf(stored.id)).summary?.record
      context.count("store: root checked")
      // Its host also knows when a job's thread, which is at rest, last worked. The job's own end comes later.
      const isAtWork = stored.openCount > 0 && this.#cluster.jobs.some(({ root }) => root.id === stored.id)
      if (!isDeepStrictEqual(isAtWork ? { ...stored, lastActivityAt: made?.lastActivityAt } : stored, made))
        context.fail("a root's summary equals its rows", JSON.stringify([stored, made]))
    }
  }

  /** Once every host has closed. */
  checkAtRest(): void {
    const { context } = this.#cluster
    const busy = this.#read((tables) => tables.rootPage(ALL)).roots.find(({ state }) => state !== "idle")
    if (busy !== undefined) context.fail("nothing is open in the end", JSON.stringify(busy))
    const able = [...this.records.values()].find(({ can }) => can.stop || can.send)
    if (able !== undefined) context.fail("nothing can be asked of a host that is gone", JSON.stringify(able))
    for (const { id } of this.records.values()) {
      const { items = [] } = this.#read((tables) => tables.childRows(id)) ?? {}
      context.count("store: transcript checked")
      if (items.some(({ ordinal }, index) => ordinal <= (items[index - 1]?.ordinal ?? 0))) {
        context.fail("a transcript is stored in order, and once", JSON.stringify(items))
      }
    }
  }

  #read<A, E>(query: (tables: Tables) => Effect.Effect<A, E>): A {
    if (this.#tables === undefined) throw new Error("The log is not open.")
    return Effect.runSync(Effect.withTracerEnabled(query(this.#tables), false))
  }

  #meet(app: App): void {
    const known = [...this.#writerIds.values()]
    const writer = this.#read(({ writers }) => writers).find(({ id }) => !known.includes(id))
    if (writer !== undefined) this.#writerIds.set(app, writer.id)
  }

  #onEvent(event: SubagentEvent, author: App | undefined): void {
    const { context } = this.#cluster
    const { seq, subagent } = event
    const before = this.records.get(subagent.id)
    if (seq !== this.events.size + 1) context.fail("seq has no gap and no repeat", `${seq} after ${this.events.size}`)
    if (before !== undefined && before.rootId !== subagent.rootId) {
      context.fail("an id never overwrites another root's child", JSON.stringify([before, subagent]))
    }
    if (before?.origin === "app" && before.name !== subagent.name) {
      context.fail("an id never overwrites an earlier child", JSON.stringify([before, subagent]))
    }
    this.#order.onEvent(event, this.authors.get(subagent.id) !== author)
    this.events.set(seq, event)
    this.records.set(subagent.id, subagent)
    this.authors.set(subagent.id, author)
    checkStored(this.#cluster, subagent)
  }

  /** After each step, and each write of a prune. */
  compareRecords(): void {
    if (this.#isCompared) return
    this.#isCompared = true
    const { context } = this.#cluster
    const { seq, subagents } = this.#read((tables) => tables.view(undefined))
    const stored = new Map(subagents.map((record) => [record.id, record]))
    if (seq !== this.events.size) context.fail("seq has no gap and no repeat", `The view is as of ${seq}.`)
    for (const { id, rootId } of this.records.values()) {
      const isPruned = !stored.has(id) && this.#prunes > 0 && !subagents.some((other) => other.rootId === rootId)
      if (isPruned) this.#onPruned(rootId)
    }
    if (stored.size !== subagents.length || !isDeepStrictEqual(stored, this.records)) {
      context.fail("the records equal the folded log", JSON.stringify([subagents, [...this.records.values()]]))
    }
    const orphan = subagents.find(({ parentId }) => parentId !== null && !stored.has(parentId))
    if (orphan !== undefined) context.fail("every stored child has its parent", JSON.stringify(orphan))
  }

  #onPruned(rootId: string): void {
    const { context, servers, subscribers } = this.#cluster
    context.log?.(`  ${rootId} is pruned`)
    context.count("store: root pruned")
    this.prunedAt.set(rootId, this.events.size)
    for (const { id, status, rootId: its } of this.records.values()) {
      if (its !== rootId) continue
      if (isOpen(status)) context.fail("prune spares a root that a host has open", `${id} was open.`)
      this.records.delete(id)
      this.#order.forget(id)
    }
    for (const { client } of servers) {
      if (client === null || client.hasEnded || ![...client.opened].some(({ id }) => id === rootId)) continue
      if (!this.hasLease(client.app) || client.app.silentSince !== null || client.app.isExcused) continue
      if (subscribers.get(client.app)?.forgotten.has(rootId)) continue
      context.fail("prune spares a root that a host has open", `${client.app.name} has ${rootId} open.`)
    }
  }
}
