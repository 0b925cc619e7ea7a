// One life of a host: its process, its store and its delegation.

import type { Rollcall } from "@agent-rollcall/core"
import { createDelegation, type Delegation } from "@agent-rollcall/delegation"
import type { DurableRollcall } from "@agent-rollcall/store-sql"
import * as Effect from "effect/Effect"
import { openHost } from "../../../packages/store-sql/src/host.ts"
import { durableRollcall } from "../../../packages/store-sql/src/promises.ts"
import type { Tables } from "../../../packages/store-sql/src/tables.ts"
import type { Context } from "../context.ts"
import type { Database } from "./database.ts"
import { Process } from "./process.ts"
import type { Settings } from "./schedule.ts"

/** A tenth of the defaults, as the providers are ten times as fast. */
export const LIMITS = { graceMs: 200, stopOneMs: 300, stopAllMs: 1000 }
export const SPEED = 10

/** What a query may take there and back when nothing is wrong, with its retry. */
const ROUND_TRIPS_MS = 10

export class App {
  readonly name: string
  readonly process: Process
  /** `failed`: its store has, and it carries on in memory. */
  state: "opening" | "open" | "failed" | "closing" | "gone" = "opening"
  /** Whether it was ever kept from the database for longer than it need bear. */
  isExcused = false
  /** When its latest trouble ended, or will. */
  troubledUntil = 0
  /** When it was last paused. */
  pausedAt = 0
  /** Since when it can no longer renew its lease. */
  silentSince: number | null = null
  readonly #context: Context
  readonly #settings: Settings
  #troubledSince = 0
  #parts: { readonly rollcall: DurableRollcall; readonly delegation: Delegation } | undefined

  constructor(context: Context, name: string, settings: Settings) {
    this.#context = context
    this.#settings = settings
    this.name = name
    this.process = new Process(context, name)
  }

  get rollcall(): DurableRollcall & Rollcall {
    return this.#opened.rollcall
  }

  get delegation(): Delegation {
    return this.#opened.delegation
  }

  /** Whether its user can ask anything of it. */
  get isAwake(): boolean {
    return this.process.state === "running" && (this.state === "open" || this.state === "failed")
  }

  get isSound(): boolean {
    return this.isAwake && this.state === "open"
  }

  log(line: string): void {
    this.#context.log?.(`  ${this.name} ${line}`)
  }

  async open(database: Database): Promise<boolean> {
    const { leaseMs, retryMs, uncommitted } = this.#settings
    const { time } = this.#context
    let isLoaded = false
    let onLoaded = (): void => {}
    time.errand = new Promise<void>((resolve) => (onLoaded = resolve))
    const through = (tables: Tables): Tables => {
      isLoaded = true
      onLoaded()
      return database.through(tables)
    }
    const limits = { ...LIMITS, uncommitted }
    // Items count towards that limit, so they are kept only where it is high.
    const transcripts = uncommitted >= 9
    const options = { db: database.connect(() => isLoaded), leaseMs, retryMs, limits, transcripts }
    try {
      const rollcall = await durableRollcall(Effect.withTracerEnabled(openHost(options, through), false))
      this.#parts = { rollcall, delegation: createDelegation(rollcall, { cancelDeadlineMs: LIMITS.stopAllMs / 2 }) }
    } catch (error) {
      onLoaded()
      this.#onFailed(String(error))
      this.die()
      return false
    }
    this.state = "open"
    this.log("has opened the store")
    this.rollcall.onDiagnostic(({ code, message }) => {
      this.#context.count(`diagnostics: ${code}`)
      this.log(`is told ${code}: ${message}`)
      if (code === "store_failed") this.#onFailed(message)
      else if (code === "listener_failed" || code === "adapter_failed") this.#context.fail("nothing throws", message)
    })
    return true
  }

  async close(): Promise<void> {
    const hasFailed = this.state === "failed"
    this.state = "closing"
    await this.delegation.close()
    await this.rollcall.close().catch((error) => hasFailed || this.#onFailed(String(error)))
    this.log("has closed")
    this.die()
  }

  die(): void {
    this.state = "gone"
    this.process.state = "dead"
    this.silentSince ??= this.#context.time.now()
  }

  /** Troubles with less than a lease between them count as one. */
  suffer(until: number): void {
    const { leaseMs, retryMs } = this.#settings
    const now = this.#context.time.now()
    if (now >= this.troubledUntil + leaseMs) this.#troubledSince = now
    this.troubledUntil = Math.max(this.troubledUntil, until)
    this.isExcused ||= this.troubledUntil - this.#troubledSince + ROUND_TRIPS_MS >= Math.min(leaseMs, retryMs)
  }

  get #opened() {
    if (this.#parts === undefined) throw new Error(`${this.name} has not opened the store.`)
    return this.#parts
  }

  #onFailed(message: string): void {
    const context = this.#context
    if (this.state === "open") this.state = "failed"
    this.silentSince ??= context.time.now()
    if (/events and frames were waiting/.test(message)) {
      return context.fail("a client with backpressure never overflows the store", message)
    }
    const isFenced = message.includes("lost its lease")
    context.count(isFenced ? "hosts: fenced off" : "hosts: store failed")
    if (this.isExcused) return
    context.fail(isFenced ? "a short outage fences no living host" : "a short outage fails no store", message)
  }
}
