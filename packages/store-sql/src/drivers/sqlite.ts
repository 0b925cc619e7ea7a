// The driver for SQLite, wherever its connection comes from, and whichever library made it. On a synchronous one, a
// transaction runs from BEGIN to COMMIT without yielding, so no statement of the app falls inside it, or meets its lock.

import { SqlError } from "@effect/sql/SqlError"
import * as Statement from "@effect/sql/Statement"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Runtime from "effect/Runtime"
import * as Schedule from "effect/Schedule"
import type { SqliteConnection, SqliteStatement, SqliteValue } from "../api.ts"
import { causeOf, codeOf, failureOf, isLocked, StoreFailed, type StoreFailedReason } from "../errors.ts"
import { type Driver, inside, makeClient, type Row, type Statements } from "./driver.ts"

/** The first match counts. */
const BY_CODE: ReadonlyArray<readonly [RegExp, StoreFailedReason]> = [
  [/^SQLITE_(BUSY|LOCKED|PROTOCOL|READONLY_RECOVERY)/, "locked"],
  // The last is how a full disk shows when the WAL's index grows.
  [/^SQLITE_(FULL|IOERR_WRITE|IOERR_SHMSIZE)/, "disk_full"],
  [/^SQLITE_CORRUPT/, "corrupt"],
  [/^SQLITE_NOTADB/, "foreign_database"],
  [/^SQLITE_(CANTOPEN|PERM|READONLY)/, "cannot_open"],
]

/** For the faults of a library itself, which have no code of SQLite's. */
const BY_MESSAGE: ReadonlyArray<readonly [RegExp, StoreFailedReason]> = [
  [/connection is busy/, "locked"],
  [/is not open|closed database|database has closed/i, "closed"],
]

/** node:sqlite gives only the number. Its low byte is the primary code. */
const NAMES: Readonly<Record<number, string>> = {
  3: "PERM",
  5: "BUSY",
  6: "LOCKED",
  8: "READONLY",
  11: "CORRUPT",
  13: "FULL",
  14: "CANTOPEN",
  15: "PROTOCOL",
  26: "NOTADB",
  264: "READONLY_RECOVERY",
  778: "IOERR_WRITE",
  4874: "IOERR_SHMSIZE",
}

export function reasonOf(cause: unknown): StoreFailedReason {
  if (cause instanceof StoreFailed) return cause.reason
  const { errcode } = Object(cause)
  const code = typeof errcode === "number" ? `SQLITE_${NAMES[errcode] ?? NAMES[errcode & 0xff]}` : codeOf(cause)
  const match =
    BY_CODE.find(([pattern]) => pattern.test(code)) ?? BY_MESSAGE.find(([pattern]) => pattern.test(causeOf(cause)))
  return match?.[1] ?? "query_failed"
}

export const CACHED_STATEMENTS = 200

/** Each method throws what SQLite reports. */
export interface SqliteHandle {
  readonly query: (text: string, params: ReadonlyArray<SqliteValue>) => Array<Row>
  readonly exec: (text: string) => void
}

/** better-sqlite3 refuses `all` for a statement that gives no rows. */
export const givesRows = (text: string): boolean => /^\s*(SELECT|WITH|PRAGMA)\b|\bRETURNING\b/i.test(text)

/** An app may have set its connection to give integers as bigints. */
function withNumbers(found: unknown): Row {
  const row: Row = Object(found)
  for (const column in row) if (typeof row[column] === "bigint") row[column] = Number(row[column])
  return row
}

export function handleOn(connection: SqliteConnection): SqliteHandle {
  const statements = new Map<string, { readonly statement: SqliteStatement; readonly hasRows: boolean }>()
  const prepared = (text: string) => {
    let entry = statements.get(text)
    if (entry === undefined) {
      if (statements.size >= CACHED_STATEMENTS) statements.clear()
      entry = { statement: connection.prepare(text), hasRows: givesRows(text) }
      // A pragma is worked out as it is prepared.
      if (!text.startsWith("PRAGMA")) statements.set(text, entry)
    }
    return entry
  }
  // libsql aborts the process if a closed connection is used.
  const requireOpen = () => {
    if ("open" in connection && connection.open === false) throw new StoreFailed("closed", "its connection is not open")
  }
  return {
    query(text, params) {
      requireOpen()
      const { statement, hasRows } = prepared(text)
      if (hasRows) return statement.all(...params).map(withNumbers)
      statement.run(...params)
      return []
    },
    exec(text) {
      requireOpen()
      connection.exec(text)
    },
  }
}

/** The database's clock, in epoch milliseconds. `unixepoch('subsec')` would need SQLite 3.42. */
export const NOW = "round((julianday('now') - 2440587.5) * 86400000)"

/** SQLite's own busy wait blocks the event loop, so it is off. */
const WHILE_LOCKED = Schedule.spaced("4 millis").pipe(Schedule.jittered, Schedule.upTo("2 seconds"))

/** Gives a handle that is in no transaction, for the length of one call. */
export type Use = <A>(use: (handle: SqliteHandle) => A) => Effect.Effect<A, SqlError>

export interface SqliteSource extends Pick<Driver, "name" | "prepareToWrite"> {
  readonly reading: Use
  readonly writing: Use
}

export const attempt = <A>(work: () => A): Effect.Effect<A, SqlError> =>
  Effect.try({ try: work, catch: (cause) => new SqlError({ cause }) })

const statementsThrough = (use: Use): Statements => ({
  query: (text, params) => use((handle) => handle.query(text, params as ReadonlyArray<SqliteValue>)),
  exec: (text) => use((handle) => handle.exec(text)),
})

function transact<A, E>(handle: SqliteHandle, begin: string, work: (statements: Statements) => Exit.Exit<A, E>) {
  let state: "open" | "committed" | "abandoned" = "open"
  const statements = statementsThrough((use) =>
    state === "open" ? attempt(() => use(handle)) : Effect.dieMessage("A transaction waited for more than statements."),
  )
  handle.exec(begin)
  try {
    const exit = work(statements)
    if (Exit.isSuccess(exit)) {
      handle.exec("COMMIT")
      state = "committed"
    }
    return exit
  } finally {
    if (state === "open") {
      state = "abandoned"
      try {
        handle.exec("ROLLBACK")
      } catch {
        // Some faults roll back by themselves.
      }
    }
  }
}

/** All of a driver that does not depend on how a transaction is run. */
export const sqliteDialect = (
  name: string,
  lone: Statements,
  mask = (message: string) => message,
): Effect.Effect<Omit<Driver, "transaction" | "prepareToWrite">> =>
  Effect.map(makeClient("sqlite", Statement.makeCompilerSqlite(), lone), (sql) => ({
    sql,
    name,
    failure: ({ cause }) => failureOf(name, reasonOf(cause), mask(causeOf(cause))),
    now: NOW,
    tableNames: "SELECT lower(name) AS name FROM sqlite_master WHERE type IN ('table', 'view')",
    integerKey: "INTEGER",
    // A prepared write that meets a lock stays in progress, and would block the next COMMIT.
    locksEveryWrite: true,
    placeholder: () => "?",
    // Powers of two, so that a few prepared statements serve every batch.
    rowsPerStatement: (remaining) => Math.min(128, 2 ** Math.floor(Math.log2(remaining))),
    contend: (operation) => Effect.retry(operation, { while: isLocked, schedule: WHILE_LOCKED }),
  }))

export const sqliteDriver = ({ name, prepareToWrite, reading, writing }: SqliteSource): Effect.Effect<Driver> =>
  Effect.map(sqliteDialect(name, statementsThrough(reading)), (dialect) => ({
    ...dialect,
    prepareToWrite,
    transaction: (kind, work) =>
      Effect.flatMap(Effect.runtime(), (runtime) => {
        const [use, begin] = kind === "snapshot" ? [reading, "BEGIN"] : [writing, "BEGIN IMMEDIATE"]
        const atOnce = (statements: Statements) => Runtime.runSyncExit(runtime, inside(statements, work))
        return Effect.flatten(use((handle) => transact(handle, begin, atOnce)))
      }),
  }))
