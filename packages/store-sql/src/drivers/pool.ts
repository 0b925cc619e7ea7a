// Asynchronous connections that the app lends. Each transaction reserves one, and gives it back as it was.

import { secretMasker } from "@agent-rollcall/core/adapter"
import { SqlError } from "@effect/sql/SqlError"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { PoolQuery, SqlPool } from "../api.ts"
import { causeOf, StoreFailed, type StoreFailedReason } from "../errors.ts"
import { within } from "../timing.ts"
import type { Row, Transact } from "./driver.ts"

export const POOL_NAME = "behind the lent pool"

/** How long one try waits for a connection. On Postgres that includes making one. */
const RESERVE_MS = { sqlite: 2_000, postgres: 8_000 }

/** A pool may give a number as a bigint or as text, so every column that a query reads as a number is named here. */
const NUMBERS: ReadonlySet<string> = new Set(
  `version last_seq last_ordinal seq ordinal busy watched pid lease_ms remaining batch_number batch_seq now count
  able tended tasks removals thread last_item stored_bytes cut changed_at expires_at`.split(/\s+/),
)

function withNumbers(found: unknown): Row {
  const row: Row = { ...Object(found) }
  for (const column in row) if (NUMBERS.has(column) && row[column] !== null) row[column] = Number(row[column])
  return row
}

/** Query builders wrap the driver's error, which has the code, in one that may quote the parameters. */
const innermost = (error: unknown, depth = 8): unknown =>
  depth > 0 && error instanceof Error && error.cause instanceof Error ? innermost(error.cause, depth - 1) : error

const fromPool = <A>(work: () => Promise<A>): Effect.Effect<A, SqlError> =>
  Effect.tryPromise({ try: work, catch: (error) => new SqlError({ cause: innermost(error) }) })

export const fault = (reason: StoreFailedReason, cause: string): Effect.Effect<never, SqlError> =>
  Effect.failSync(() => new SqlError({ cause: new StoreFailed(reason, cause) }))

export const maskSecrets = (message: string): string => secretMasker()(message)

const badRows = fault("cannot_open", "it must give an array of rows, each an object with its columns' names unchanged")
export const appIsInside = fault("locked", "the app has a transaction open")

/** One call of `withConnection`, turned inside out. */
export class Loan {
  readonly reserved: Promise<PoolQuery>
  readonly #unwanted = new AbortController()
  #returned: Promise<unknown> = Promise.resolve()
  #giveBack: (() => void) | undefined
  #damage: SqlError | undefined

  constructor(pool: SqlPool) {
    this.reserved = new Promise((resolve, reject) => {
      let isTakenBack = false
      const tooEarly = () => new StoreFailed("cannot_open", "withConnection must call its work, and await it")
      const work = (query: PoolQuery) =>
        new Promise<void>((done, discard) => {
          if (this.#unwanted.signal.aborted) return done()
          this.#giveBack = () => (this.#damage === undefined ? done() : discard(this.#damage.cause))
          resolve((text, params) => (isTakenBack ? Promise.reject(tooEarly()) : query(text, params)))
        })
      this.#returned = Promise.resolve(pool.withConnection(work, this.#unwanted.signal))
        .finally(() => (isTakenBack = true))
        .then(() => reject(tooEarly()), reject)
    })
    // A borrower that is interrupted at once never awaits it.
    this.reserved.catch(() => {})
  }

  /** It is never interrupted, so that no statement is still running when the connection goes back. */
  readonly query = (text: string, params: ReadonlyArray<unknown> = []): Effect.Effect<Array<Row>, SqlError> =>
    fromPool(async () => (await this.reserved)(text, params as Parameters<PoolQuery>[1])).pipe(
      Effect.flatMap((rows) => (Array.isArray(rows) ? Effect.succeed(rows.map(withNumbers)) : badRows)),
      Effect.uninterruptible,
    )

  /** The first column of the first row. */
  value(text: string): Effect.Effect<unknown, SqlError> {
    return Effect.map(this.query(text), ([row]) => Object.values(row ?? {})[0])
  }

  /** Has a change undone before the connection goes back. If that fails, the pool is told to discard it. */
  undoWith(undo: Effect.Effect<unknown, SqlError>): Effect.Effect<void, never, Scope.Scope> {
    return Effect.addFinalizer(() => Effect.catchAll(undo, (error) => Effect.sync(() => (this.#damage = error))))
  }

  async end(): Promise<void> {
    if (this.#giveBack === undefined) return this.#unwanted.abort()
    this.#giveBack()
    await this.#returned
  }
}

/** Gives a connection for the length of the scope. */
export type Reserve = Effect.Effect<Loan, SqlError, Scope.Scope>

/** Its scope closes once all work that was given up has rolled back, since the app may close its pool next. */
export const reserving = (pool: SqlPool): Effect.Effect<Reserve, never, Scope.Scope> =>
  Effect.gen(function* () {
    const ms = RESERVE_MS[pool.dialect]
    const noneFree = fault("locked", `no connection came free within ${ms} ms. The app may have a transaction open`)
    const allBack = yield* Effect.makeLatch(true)
    let loans = 0
    let isClosed = false
    let hasGoodRows = false
    yield* Effect.addFinalizer(() => {
      isClosed = true
      return allBack.await
    })
    const borrow = Effect.sync(() => {
      loans++
      allBack.unsafeClose()
      return new Loan(pool)
    })
    const giveBack = (loan: Loan) =>
      Effect.promise(() => loan.end()).pipe(Effect.tap(() => (--loans === 0 ? allBack.open : Effect.void)))
    return Effect.gen(function* () {
      if (isClosed) return yield* fault("closed", "its connections were given back")
      const loan = yield* Effect.acquireRelease(borrow, giveBack)
      yield* within(
        ms,
        fromPool(() => loan.reserved),
        noneFree,
      )
      hasGoodRows ||= (yield* loan.query("SELECT 1 AS last_seq"))[0]?.["last_seq"] === 1
      return hasGoodRows ? loan : yield* badRows
    })
  })

/** `reserve` must give a connection that is in no transaction. */
export const transactOn =
  (reserve: Reserve): Transact =>
  (begin, work) =>
    Effect.gen(function* () {
      const loan = yield* reserve
      let isCommitted = false
      const rollBack = Effect.catchIf(
        loan.query("ROLLBACK"),
        // Some of SQLite's faults roll back by themselves.
        ({ cause }) => /no transaction is active/.test(causeOf(cause)),
        () => Effect.void,
      )
      yield* loan.undoWith(Effect.unless(rollBack, () => isCommitted))
      for (const statement of begin) yield* loan.query(statement)
      const result = yield* work({ query: loan.query, exec: loan.query })
      yield* loan.query("COMMIT")
      isCommitted = true
      return result
    }).pipe(Effect.scoped)
