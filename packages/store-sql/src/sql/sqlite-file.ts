// A SQLite file that is given by its path.

import { statSync } from "node:fs"
import { dirname } from "node:path"
import { pathToFileURL } from "node:url"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import Libsql from "libsql"
import type { StoreFailed, StoreFailedReason } from "../errors.ts"
import type { Driver } from "./driver.ts"
import { failureOf, messageOf } from "./faults.ts"
import { type Session, sessionOn } from "./sqlite-session.ts"
import { attempt, sqliteDriver } from "./sqlite.ts"

const HEADER_BYTES = 100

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
    let mayWrite = false
    const database = yield* Effect.acquireRelease(openFile(path, readOnly), (opened) =>
      // libsql really closes only once its statements are collected, too late to leave the file whole by itself.
      Effect.try(() => mayWrite && opened.exec("PRAGMA wal_checkpoint(TRUNCATE)")).pipe(
        Effect.ignore,
        Effect.andThen(() => opened.close()),
      ),
    )
    const session = sessionOn(database)
    const use = <A>(work: (session: Session) => A) => attempt(() => work(session))
    const prepareToWrite = use(() => {
      session.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
      mayWrite = true
    })
    return yield* sqliteDriver({ name: path, reading: use, writing: use, prepareToWrite })
  })
