// SQLite that the app lends, as a synchronous connection or as a pool. It is never closed, and between two of our calls
// it is as the app left it.

import type { SqlError } from "@effect/sql/SqlError"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { SqliteConnection, SqlPool } from "../api.ts"
import { causeOf, type StoreError, StoreFailed } from "../errors.ts"
import { type Driver, inside, type Row } from "./driver.ts"
import { appIsInside, fault, type Loan, maskSecrets, POOL_NAME, reserving, transactOn } from "./pool.ts"
import { attempt, handleOn, sqliteDialect, sqliteDriver, type SqliteHandle } from "./sqlite.ts"

const NAME = "on the lent connection"
/** The first with RETURNING. */
const OLDEST_SQLITE = "3.35.0"
const SYNCHRONOUS_FULL = 2

const pragma = (handle: SqliteHandle, name: string): unknown =>
  Object.values(handle.query(`PRAGMA ${name}`, [])[0] ?? {})[0]

/** Not every library says whether a transaction is open, so SQLite is asked, in ways that take no lock. */
function requireIdle(handle: SqliteHandle): void {
  try {
    // This fails while the app steps through the rows of a write. BEGIN would not, and would take that write over.
    handle.exec("SAVEPOINT rollcall")
    handle.exec("RELEASE rollcall")
    handle.exec("BEGIN")
  } catch (error) {
    if (!/within a transaction/.test(causeOf(error))) throw error
    throw new StoreFailed("locked", "the app has a transaction open")
  }
  handle.exec("COMMIT")
}

function withPragma<A>(handle: SqliteHandle, name: string, wanted: (own: number) => number, use: () => A): A {
  const own = Number(pragma(handle, name))
  if (wanted(own) === own) return use()
  handle.exec(`PRAGMA ${name} = ${wanted(own)}`)
  try {
    return use()
  } finally {
    handle.exec(`PRAGMA ${name} = ${own}`)
  }
}

const ASK_RELEASE = "SELECT sqlite_version() AS number"

function requireRelease([row]: ReadonlyArray<Row>): void {
  const version = row?.["number"]
  if (typeof version !== "string") throw new StoreFailed("cannot_open", "it must give each row as an object")
  if (version.localeCompare(OLDEST_SQLITE, "en", { numeric: true }) < 0) {
    throw new StoreFailed("cannot_open", `it has SQLite ${version}, and Rollcall needs ${OLDEST_SQLITE} or later`)
  }
}

/** A database in memory has its journal there too, and promises nothing beyond the process. */
function requireJournal(mode: unknown, [main]: ReadonlyArray<Row>): void {
  if (mode === "off" || (mode === "memory" && main?.["file"])) {
    throw new StoreFailed("cannot_open", `with journal_mode = ${mode}, a crash during a commit could destroy it`)
  }
}

export const borrowSqlite = (connection: SqliteConnection, readOnly: boolean): Effect.Effect<Driver, StoreError> =>
  Effect.gen(function* () {
    const handle = handleOn(connection)
    const reading = <A>(use: (handle: SqliteHandle) => A) =>
      attempt(() => {
        requireIdle(handle)
        return withPragma(
          handle,
          "busy_timeout",
          () => 0,
          () => use(handle),
        )
      })
    const writing = <A>(use: (handle: SqliteHandle) => A) =>
      reading(() => {
        if (readOnly) throw new StoreFailed("cannot_open", "it was opened read-only")
        return withPragma(
          handle,
          "synchronous",
          (own) => Math.max(own, SYNCHRONOUS_FULL),
          () => use(handle),
        )
      })
    const driver = yield* sqliteDriver({
      name: NAME,
      reading,
      writing,
      prepareToWrite: reading(() =>
        requireJournal(pragma(handle, "journal_mode"), handle.query("PRAGMA database_list", [])),
      ),
    })
    yield* driver.contend(
      Effect.mapError(
        reading(() => requireRelease(handle.query(ASK_RELEASE, []))),
        driver.failure,
      ),
    )
    return driver
  })

/** BEGIN IMMEDIATE would take its lock for the app's transaction, and only then fail. */
const requireIdleLoan = (loan: Loan): Effect.Effect<unknown, SqlError> =>
  loan.query("BEGIN").pipe(
    Effect.catchIf(
      ({ cause }) => /within a transaction/.test(causeOf(cause)),
      () => appIsInside,
    ),
    Effect.zipRight(loan.query("COMMIT")),
    Effect.uninterruptible,
  )

const setPragma = (name: string, wanted: (own: number) => number) => (loan: Loan) =>
  Effect.gen(function* () {
    const own = Number(yield* loan.value(`PRAGMA ${name}`))
    if (wanted(own) === own) return
    yield* loan.undoWith(loan.query(`PRAGMA ${name} = ${own}`))
    yield* loan.query(`PRAGMA ${name} = ${wanted(own)}`)
  })

/** SQLite's own wait for a lock would block the thread, or keep the connection from the app. */
const withoutWaiting = setPragma("busy_timeout", () => 0)
const durably = setPragma("synchronous", (own) => Math.max(own, SYNCHRONOUS_FULL))

/** The app's other code runs inside a transaction here, but cannot reach the connection, which is reserved. */
export const borrowSqlitePool = (pool: SqlPool, readOnly: boolean): Effect.Effect<Driver, StoreError, Scope.Scope> =>
  Effect.gen(function* () {
    const reserve = yield* reserving(pool)
    const toRead = reserve.pipe(Effect.tap(requireIdleLoan), Effect.tap(withoutWaiting))
    const toWrite = readOnly ? fault("cannot_open", "it was opened read-only") : Effect.tap(toRead, durably)
    const alone: Loan["query"] = (text, params) =>
      Effect.scoped(Effect.flatMap(toRead, (loan) => loan.query(text, params)))
    const dialect = yield* sqliteDialect(POOL_NAME, { query: alone, exec: alone }, maskSecrets)
    const checkRelease = Effect.flatMap(alone(ASK_RELEASE), (rows) => attempt(() => requireRelease(rows)))
    yield* dialect.contend(Effect.mapError(checkRelease, dialect.failure))
    return {
      ...dialect,
      transaction: (kind, work) => {
        const [reserved, begin] = kind === "snapshot" ? [toRead, "BEGIN"] : [toWrite, "BEGIN IMMEDIATE"]
        return transactOn(reserved)([begin], (statements) => inside(statements, work))
      },
      prepareToWrite: Effect.flatMap(
        Effect.all([alone("PRAGMA journal_mode"), alone("PRAGMA database_list")]),
        ([[row], databases]) => attempt(() => requireJournal(row?.["journal_mode"], databases)),
      ),
    }
  })
