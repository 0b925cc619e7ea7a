// A SqlClient over one libsql connection. `@effect/sql-libsql` leaks a connection per transaction.

import { statSync } from "node:fs"
import { dirname } from "node:path"
import { pathToFileURL } from "node:url"
import * as Reactivity from "@effect/experimental/Reactivity"
import * as SqlClient from "@effect/sql/SqlClient"
import type { Connection } from "@effect/sql/SqlConnection"
import { SqlError } from "@effect/sql/SqlError"
import * as Statement from "@effect/sql/Statement"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import Libsql from "libsql"
import type { StoreFailed, StoreFailedReason } from "../errors.ts"
import type { Driver } from "./driver.ts"
import { codeOf, failureOf, isLocked, messageOf } from "./faults.ts"

const CACHED_STATEMENTS = 200
const HEADER_BYTES = 100

/** SQLite's own busy wait blocks the event loop, so it is off. */
const WHILE_LOCKED = Schedule.spaced("4 millis").pipe(Schedule.jittered, Schedule.upTo("2 seconds"))

const FAULTS: ReadonlyArray<readonly [RegExp, StoreFailedReason]> = [
  [/^SQLITE_(BUSY|LOCKED|PROTOCOL|READONLY_RECOVERY)/, "locked"],
  // The last is how a full disk shows when the WAL's index grows.
  [/^SQLITE_(FULL|IOERR_WRITE|IOERR_SHMSIZE)/, "disk_full"],
  [/^SQLITE_CORRUPT/, "corrupt"],
  [/^SQLITE_NOTADB/, "foreign_database"],
  [/^SQLITE_(CANTOPEN|PERM|READONLY)/, "cannot_open"],
  [/^CLOSED$/, "closed"],
]

function connectionTo(database: Libsql.Database): Connection {
  const statements = new Map<string, { readonly statement: Libsql.Statement; readonly hasRows: boolean }>()
  const prepared = (text: string) => {
    let entry = statements.get(text)
    if (entry === undefined) {
      const statement = database.prepare(text)
      if (statements.size >= CACHED_STATEMENTS) statements.clear()
      statements.set(text, (entry = { statement, hasRows: statement.columns().length > 0 }))
    }
    return entry
  }
  const attempt = <A>(work: () => A) =>
    Effect.try({
      try: () => {
        // libsql aborts the process if a closed connection is used.
        if (!database.open) throw Object.assign(new Error("it was used after close"), { code: "CLOSED" })
        return work()
      },
      catch: (cause) => new SqlError({ cause }),
    })
  const execute = (text: string, params: ReadonlyArray<unknown>) =>
    attempt(() => {
      const { statement, hasRows } = prepared(text)
      if (hasRows) return statement.all(params)
      statement.run(params)
      return []
    })
  return {
    execute,
    executeRaw: execute,
    executeValues: (text, params) =>
      Effect.map(execute(text, params), (rows) => rows.map((row) => Object.values(row ?? {}))),
    executeStream: (text, params) => Stream.fromIterableEffect(execute(text, params)),
    executeUnprepared: (text) =>
      attempt(() => {
        // Some faults roll back by themselves.
        if (text !== "ROLLBACK" || database.inTransaction) database.exec(text)
        return []
      }),
  }
}

function openFile(path: string, readOnly: boolean): Effect.Effect<Libsql.Database, StoreFailed> {
  const refuse = (fault: StoreFailedReason, cause: string) => Effect.fail(failureOf(path, fault, cause))
  return Effect.try({
    try: () => {
      const file = statSync(path, { throwIfNoEntry: false })
      if (file === undefined) {
        if (readOnly) return refuse("cannot_open", "there is no such file")
        if (!statSync(dirname(path), { throwIfNoEntry: false }))
          return refuse("cannot_open", "its folder does not exist")
      } else if (!file.isFile()) return refuse("cannot_open", "it is not a file")
      // SQLite would take a file of one byte for an empty one, and overwrite it.
      else if (file.size > 0 && file.size < HEADER_BYTES) return refuse("foreign_database", "file is not a database")
      // libsql ignores its `readonly` option.
      return Effect.succeed(new Libsql(`${pathToFileURL(path).href}?mode=${readOnly ? "ro" : "rwc"}`, { timeout: 0 }))
    },
    catch: (cause) => failureOf(path, "cannot_open", messageOf(cause)),
  }).pipe(Effect.flatten)
}

export const openSqlite = (path: string, readOnly: boolean): Effect.Effect<Driver, StoreFailed, Scope.Scope> =>
  Effect.gen(function* () {
    const turn = yield* Effect.makeSemaphore(1)
    let mayWrite = false
    const database = yield* Effect.acquireRelease(openFile(path, readOnly), (opened) =>
      // libsql really closes only once its statements are collected, too late to leave the file whole by itself.
      Effect.try(() => mayWrite && opened.exec("PRAGMA wal_checkpoint(TRUNCATE)")).pipe(
        Effect.ignore,
        Effect.andThen(() => opened.close()),
        turn.withPermits(1),
      ),
    )
    const sql = yield* SqlClient.make({
      acquirer: Effect.as(
        Effect.acquireRelease(turn.take(1), () => turn.release(1)),
        connectionTo(database),
      ),
      compiler: Statement.makeCompilerSqlite(),
      spanAttributes: [["db.system.name", "sqlite"]],
    }).pipe(Effect.provide(Reactivity.layer))
    return {
      sql,
      name: path,
      failure: ({ cause }) =>
        failureOf(path, FAULTS.find(([code]) => code.test(codeOf(cause)))?.[1] ?? "query_failed", messageOf(cause)),
      now: "round(unixepoch('subsec') * 1000)",
      tableNames: "SELECT lower(name) AS name FROM sqlite_master WHERE type IN ('table', 'view')",
      integerKey: "INTEGER",
      begin: { snapshot: "BEGIN", exclusive: "BEGIN IMMEDIATE", migration: "BEGIN IMMEDIATE" },
      // A prepared write that meets a lock stays in progress, and would block the next COMMIT.
      locksEveryWrite: true,
      placeholder: () => "?",
      // Powers of two, so that a few prepared statements serve every batch.
      rowsPerStatement: (remaining) => Math.min(128, 2 ** Math.floor(Math.log2(remaining))),
      prepareToWrite: sql`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL`.unprepared.pipe(
        Effect.andThen(() => (mayWrite = true)),
      ),
      contend: (operation) => Effect.retry(operation, { while: isLocked, schedule: WHILE_LOCKED }),
    }
  })
