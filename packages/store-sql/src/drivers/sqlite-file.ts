// A SQLite file that is given by its path.

import { statSync } from "node:fs"
import { dirname } from "node:path"
import { sqliteUrlOf } from "@agent-rollcall/node/internal"
import type { SqlError } from "@effect/sql/SqlError"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type Libsql from "libsql"
import { causeOf, failureOf, type StoreFailed, type StoreFailedReason } from "../errors.ts"
import type { Driver } from "./driver.ts"
import { attempt, handleOn, sqliteDriver, type SqliteHandle, type Use } from "./sqlite.ts"

const HEADER_BYTES = 100

/** Opens a `file:` URL with libsql, for the length of the scope. */
export type OpenFile = (url: string) => Effect.Effect<Use, SqlError, Scope.Scope>

/** It only looks: to open the file here, and close it, would drop the locks that the app has on it. */
function urlOf(path: string, readOnly: boolean): Effect.Effect<string, StoreFailed> {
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
      return Effect.succeed(`${sqliteUrlOf(path)}?mode=${readOnly ? "ro" : "rwc"}`)
    },
    catch: (cause) => failureOf(path, "cannot_open", causeOf(cause)),
  }).pipe(Effect.flatten)
}

export const openSqlite = (
  path: string,
  readOnly: boolean,
  open: OpenFile,
): Effect.Effect<Driver, StoreFailed, Scope.Scope> =>
  Effect.gen(function* () {
    const reading = yield* Effect.mapError(open(yield* urlOf(path, readOnly)), ({ cause }) =>
      failureOf(path, "cannot_open", causeOf(cause)),
    )
    // A new handle comes with each new holder.
    let durable: SqliteHandle | undefined
    const writing: Use = (use) =>
      reading((handle) => {
        if (!readOnly && handle !== durable) {
          handle.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
          durable = handle
        }
        return use(handle)
      })
    // libsql really closes only once its statements are collected, too late to leave the file whole by itself.
    const checkpoint = writing((handle) => handle.exec("PRAGMA wal_checkpoint(TRUNCATE)"))
    yield* Effect.addFinalizer(() => (durable === undefined ? Effect.void : Effect.ignore(checkpoint)))
    return yield* sqliteDriver({ name: path, reading, writing, prepareToWrite: writing(() => {}) })
  })

/** Opens the file in this process, which is safe only if nothing else in it can touch the file. */
export const inThisProcess =
  (Connection: typeof Libsql): OpenFile =>
  (url) =>
    Effect.acquireRelease(
      attempt(() => new Connection(url, { timeout: 0 })),
      (database) => Effect.sync(() => database.close()),
    ).pipe(
      Effect.map(handleOn),
      Effect.map((handle) => (use) => attempt(() => use(handle))),
    )
