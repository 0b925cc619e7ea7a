// What the queries are written against: a driver, this store's tables, and transactions.

import { secretMasker } from "@agent-rollcall/core/adapter"
import type { SqlError } from "@effect/sql/SqlError"
import * as Effect from "effect/Effect"
import type { Driver, TransactionKind } from "../drivers/driver.ts"
import { causeOf, failureOf, type StoreError, type StoreFailed, type StoreFailedReason } from "../errors.ts"

export type SqlWork<A> = Effect.Effect<A, SqlError | StoreError>
export type Values = ReadonlyArray<string | number | null>
export type SqlContext = ReturnType<typeof makeContext>

export const TABLES = [
  "meta",
  "events",
  "threads",
  "writers",
  "messages",
  "digests",
  "texts",
  "holds",
  "marks",
  "roots",
  "items",
] as const

export function makeContext(driver: Driver, prefix: string) {
  const { sql } = driver
  const table = (name: (typeof TABLES)[number]) => sql.literal(prefix + name)

  const run = <A>(work: SqlWork<A>): Effect.Effect<A, StoreError> =>
    driver.contend(Effect.mapError(work, (error) => (error._tag === "SqlError" ? driver.failure(error) : error)))

  const transaction = <A>(kind: TransactionKind, work: SqlWork<A>) => run(driver.transaction(kind, work))

  /** For one statement that leaves the log alone. */
  const write = <A>(statement: SqlWork<A>) =>
    driver.locksEveryWrite ? transaction("exclusive", statement) : run(statement)

  const texts = new Map<string, string>()
  const placeholders = (height: number, width: number): string => {
    const shape = `${height}x${width}`
    const row = (_: unknown, y: number) =>
      `(${Array.from({ length: width }, (_cell, x) => driver.placeholder(y * width + x + 1)).join()})`
    const text = texts.get(shape) ?? Array.from({ length: height }, row).join()
    if (texts.size > 64) texts.clear()
    texts.set(shape, text)
    return text
  }

  /**
   * Runs the statement over all the items, many at a time. It skips the client's query builder, for speed. A statement's
   * rows are made just before it is sent, so that a holder writes one while this thread makes the next.
   */
  const insertEach = <Item>(
    statement: (values: string) => string,
    items: ReadonlyArray<Item>,
    rowOf: (item: Item, index: number) => Values,
  ): SqlWork<void> =>
    Effect.gen(function* () {
      for (let done = 0; done < items.length;) {
        const height = driver.rowsPerStatement(items.length - done)
        const params: Array<Values[number]> = []
        for (const item of items.slice(done, done + height)) params.push(...rowOf(item, done++))
        yield* sql.unsafe(statement(placeholders(height, params.length / height)), params)
      }
    })

  const insert = (statement: (values: string) => string, rows: ReadonlyArray<Values>): SqlWork<void> =>
    insertEach(statement, rows, (row) => row)

  const fail = (fault: StoreFailedReason, cause: string): Effect.Effect<never, StoreFailed> =>
    Effect.fail(failureOf(driver.name, fault, cause))

  /** For work on stored JSON, which throws only if that was damaged. */
  const decode = <A>(read: () => A): Effect.Effect<A, StoreFailed> =>
    Effect.try({
      try: read,
      catch: (cause) =>
        failureOf(driver.name, "corrupt", `a row cannot be read (${secretMasker()(causeOf(cause)).slice(0, 200)})`),
    })

  return {
    driver,
    sql,
    prefix,
    now: sql.literal(driver.now),
    meta: table("meta"),
    events: table("events"),
    threads: table("threads"),
    writers: table("writers"),
    messages: table("messages"),
    digests: table("digests"),
    marks: table("marks"),
    roots: table("roots"),
    items: table("items"),
    texts: table("texts"),
    holds: table("holds"),
    run,
    write,
    transaction,
    insert,
    insertEach,
    fail,
    decode,
  }
}

/** The rows whose `column` is one of any number of keys. `condition` is SQL of our own. */
export function selectIn<Row extends object>(
  { sql, driver, prefix }: SqlContext,
  columns: string,
  table: (typeof TABLES)[number],
  column: string,
  keys: Iterable<string>,
  condition = "1 = 1",
): SqlWork<Array<Row>> {
  return Effect.gen(function* () {
    const all = [...keys]
    const found: Array<ReadonlyArray<Row>> = []
    for (let done = 0; done < all.length;) {
      const left = all.length - done
      const size = driver.rowsPerStatement(left) < left ? driver.rowsPerStatement(2 * left - 1) : left
      // A key that is repeated finds no more rows, and costs less than a second statement.
      const chunk = Array.from({ length: size }, (_, index) => all[done + Math.min(index, left - 1)])
      done += size
      const list = chunk.map((_, index) => driver.placeholder(index + 1)).join()
      const text = `SELECT ${columns} FROM ${prefix}${table} WHERE ${column} IN (${list}) AND ${condition}`
      found.push(yield* sql.unsafe<Row>(text, chunk))
    }
    return found.flat()
  })
}
