// A connection that the app lends. It is never closed, and between two of our calls it is as the app left it.

import * as Effect from "effect/Effect"
import type { SqliteConnection } from "../api.ts"
import { causeOf, type StoreError } from "../errors.ts"
import type { Driver } from "./driver.ts"
import { attempt, handleOn, sqliteDriver, SqliteFault, type SqliteHandle } from "./sqlite.ts"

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
    throw new SqliteFault("locked", "the app has a transaction open")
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

function requireUsable(handle: SqliteHandle): void {
  const version = handle.query("SELECT sqlite_version() AS version", [])[0]?.["version"]
  if (typeof version !== "string") throw new SqliteFault("cannot_open", "it must give each row as an object")
  if (version.localeCompare(OLDEST_SQLITE, "en", { numeric: true }) < 0) {
    throw new SqliteFault("cannot_open", `it has SQLite ${version}, and Rollcall needs ${OLDEST_SQLITE} or later`)
  }
}

/** A database in memory has its journal there too, and promises nothing beyond the process. */
function requireJournal(handle: SqliteHandle): void {
  const mode = pragma(handle, "journal_mode")
  const isFile = Boolean(handle.query("PRAGMA database_list", [])[0]?.["file"])
  if (mode === "off" || (mode === "memory" && isFile)) {
    throw new SqliteFault("cannot_open", `with journal_mode = ${mode}, a crash during a commit could destroy it`)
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
        if (readOnly) throw new SqliteFault("cannot_open", "it was opened read-only")
        return withPragma(
          handle,
          "synchronous",
          (own) => Math.max(own, SYNCHRONOUS_FULL),
          () => use(handle),
        )
      })
    const driver = yield* sqliteDriver({ name: NAME, reading, writing, prepareToWrite: reading(requireJournal) })
    yield* driver.contend(Effect.mapError(reading(requireUsable), driver.failure))
    return driver
  })
