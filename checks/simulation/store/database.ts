// One SQLite in memory for all hosts, and all that goes wrong between them and it.

import { type SqliteConnection, type SqliteStatement, type StoreError, StoreFailed } from "@agent-rollcall/store-sql"
import * as Effect from "effect/Effect"
import Libsql from "libsql"
import { NOW } from "../../../packages/store-sql/src/drivers/sqlite.ts"
import type { Tables } from "../../../packages/store-sql/src/tables.ts"
import type { Context } from "../context.ts"
import { Process } from "./process.ts"

export const TROUBLES = { locked: 4, full: 2, slow: 2, "losing replies": 3, unreachable: 4 }

export interface Trouble {
  readonly kind: keyof typeof TROUBLES
  readonly until: number
  /** Null if it befalls every host. */
  readonly only: Process | null
}

type Query = Effect.Effect<unknown, StoreError>

/** The driver would ask again every 4 ms after a real SQLITE_BUSY, which takes too long to simulate. */
const LOCKED_OUT = "another writer holds the lock"
const LOCK_PATIENCE_MS = 300
const WRITE = /^\s*(INSERT|UPDATE|DELETE)/
const PROBE = /^(BEGIN$|COMMIT|ROLLBACK|SAVEPOINT|RELEASE)/

const wait = (ms: number): Effect.Effect<void> =>
  Effect.async((resume) => void Process.current?.after(ms, () => resume(Effect.void)))

const unreachable = Effect.failSync(() => new StoreFailed("connection_lost", "The database cannot be reached."))

export class Database {
  trouble: Trouble | null = null
  /** Rises with each commit that changed the log or the records. */
  version = 0
  readonly #context: Context
  readonly #sqlite = new Libsql(":memory:")
  readonly #statements = new Map<string, SqliteStatement>()
  readonly #pragmas = new Map<string, ReadonlyArray<unknown>>()
  #isWriting = false
  #hasWritten = false

  constructor(context: Context) {
    this.#context = context
    this.#sqlite.exec("CREATE TABLE clock (now); INSERT INTO clock VALUES (0)")
  }

  get isTroubled(): boolean {
    return (this.trouble?.until ?? 0) > this.#context.time.now()
  }

  /** `isExposed` says whether a lock or a full disk can befall it yet. */
  connect(isExposed: () => boolean): SqliteConnection {
    return { exec: (text) => this.#exec(text, isExposed()), prepare: (text) => this.#statement(text, isExposed) }
  }

  /** Every member of `Tables` is a query, or a function that gives one. */
  through(tables: Tables): Tables {
    const wrap = (member: Query | ((...args: Array<unknown>) => Query)) =>
      Effect.isEffect(member) ? this.#carry(member) : (...args: Array<unknown>) => this.#carry(member(...args))
    return { ...tables, ...Object.fromEntries(Object.entries(tables).map(([name, member]) => [name, wrap(member)])) }
  }

  close(): void {
    this.#sqlite.close()
  }

  /** The trouble of the host that is running. */
  get #kind(): Trouble["kind"] | undefined {
    const { trouble } = this
    return this.isTroubled && (trouble?.only ?? Process.current) === Process.current ? trouble?.kind : undefined
  }

  get #rest(): number {
    return (this.trouble?.until ?? 0) - this.#context.time.now()
  }

  #exec(text: string, isExposed: boolean): void {
    // Nothing runs beside a read, and the app has no transaction for the driver to probe for. Both would only cost time.
    if (!this.#isWriting && PROBE.test(text)) return
    if (text === "BEGIN IMMEDIATE" && isExposed && this.#kind === "locked") throw new Error(LOCKED_OUT)
    if (text === "COMMIT" && isExposed) this.#needRoom(1)
    this.#sqlite.exec(text)
    if (text === "COMMIT" && this.#hasWritten) this.version++
    this.#hasWritten = false
    if (/^(BEGIN|COMMIT|ROLLBACK)/.test(text)) this.#isWriting = text === "BEGIN IMMEDIATE"
  }

  #statement(text: string, isExposed: () => boolean): SqliteStatement {
    if (text.startsWith("PRAGMA")) {
      const rows = this.#pragmas.get(text) ?? this.#sqlite.prepare(text).all()
      this.#pragmas.set(text, rows)
      return { all: () => rows, run() {} }
    }
    const statement = this.#prepare(text.replaceAll(NOW, "(SELECT now FROM clock)"))
    const [readsClock, writes] = [text.includes(NOW), WRITE.test(text)]
    const changesTree = writes && /_(events|threads)\b/.test(text)
    const ready = (): SqliteStatement => {
      if (readsClock) this.#prepare("UPDATE clock SET now = ?").run(this.#context.time.now())
      if (writes && isExposed()) this.#needRoom(0.3)
      this.#hasWritten ||= changesTree
      return statement
    }
    return { all: (...params) => ready().all(...params), run: (...params) => ready().run(...params) }
  }

  #prepare(text: string): SqliteStatement {
    const statement = this.#statements.get(text) ?? this.#sqlite.prepare(text)
    this.#statements.set(text, statement)
    return statement
  }

  /** The disk may run out at any statement, so that half a transaction must be undone. */
  #needRoom(risk: number): void {
    if (this.#kind !== "full" || !this.#context.random.chance(risk)) return
    this.#context.count("queries: met a full disk")
    throw Object.assign(new Error("database or disk is full"), { code: "SQLITE_FULL" })
  }

  /** A query that is on its way arrives, even if its host has given up on it. */
  #carry(query: Query): Query {
    const arrive = Effect.suspend((): Query => {
      const kind = this.#kind
      if (kind === "unreachable") return this.#lose("queries: lost")
      if (kind === "locked") return this.#pastLock(query)
      if (kind === "slow") return Effect.zipLeft(query, wait(this.#latency()))
      if (kind !== "losing replies" || this.#context.random.chance(0.4)) return query
      return Effect.flatMap(query, () => this.#lose("queries: done, and the reply lost"))
    })
    return Effect.uninterruptible(Effect.suspend(() => Effect.zipRight(wait(this.#latency()), arrive)))
  }

  #latency(): number {
    const { random } = this.#context
    if (this.#kind !== "slow") return random.between(0, 2)
    this.#context.count("queries: slow")
    return Math.min(this.#rest, random.between(20, 300))
  }

  /** The host learns of it at once, or when the trouble is over. */
  #lose(name: string): Query {
    this.#context.count(name)
    return this.#context.random.chance(0.7) ? unreachable : Effect.zipRight(wait(this.#rest), unreachable)
  }

  #pastLock(query: Query): Query {
    return Effect.catchIf(
      query,
      ({ message }) => message.includes(LOCKED_OUT),
      () => {
        this.#context.count("queries: met a lock")
        if (this.#rest <= LOCK_PATIENCE_MS) return Effect.zipRight(wait(this.#rest), this.#carry(query))
        return Effect.zipRight(
          wait(LOCK_PATIENCE_MS),
          Effect.fail(new StoreFailed("locked", "The database is locked.")),
        )
      },
    )
  }
}
