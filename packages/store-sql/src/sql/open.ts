import { existsSync } from "node:fs"
import { missingBuildIn } from "@agent-rollcall/node/internal"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { DatabaseOptions, Db, SqlPool } from "../api.ts"
import { causeOf, type StoreError, StoreFailed } from "../errors.ts"
import { isSoleUserOfSqlite } from "../sole-user.ts"
import type { Tables } from "../tables.ts"
import { makeContext, type SqlContext } from "./context.ts"
import { makeLeases, makeMessages, makeOpenWork } from "./hosts.ts"
import { makeChildRows } from "./items.ts"
import { inspect, migrate, requireStore } from "./migrations.ts"
import { makeReads, makeTrees } from "./reads.ts"
import { makeRoots } from "./roots.ts"
import { makeDelete, makeDigests, makePrune } from "./upkeep.ts"
import { makeWrites } from "./writes.ts"

export interface OpenOptions extends DatabaseOptions<Db | SqlPool> {
  readonly readOnly?: boolean | undefined
}

/** It goes into SQL unquoted, and Postgres cuts names at 63 bytes. */
const PREFIX = /^(?!sqlite_|pg_)[a-z_][a-z0-9_]{0,39}$/

const WHAT_DB_IS =
  "The database must be the path of a SQLite file, or a postgres:// URL. A program may also lend a SQLite connection, or a pool."

const refuse = (message: string) => Effect.fail(new StoreFailed("cannot_open", message))

const load = <Module>(driver: string, module: () => Promise<Module>) =>
  Effect.tryPromise(module).pipe(
    Effect.catchAll(({ cause }) =>
      refuse(`The ${driver} driver cannot be loaded: ${missingBuildIn(causeOf(cause)) ?? causeOf(cause)}`),
    ),
  )

const isPool = (db: Db | SqlPool): db is SqlPool => typeof Object(db).withConnection === "function"

const borrowPool = (pool: SqlPool, prefix: string, readOnly: boolean) =>
  Effect.gen(function* () {
    if (pool.dialect === "sqlite") {
      const { borrowSqlitePool } = yield* load("SQLite", () => import("../drivers/sqlite-lent.ts"))
      return yield* borrowSqlitePool(pool, readOnly)
    }
    if (pool.dialect === "postgres") {
      const { borrowPostgresPool } = yield* load("Postgres", () => import("../drivers/postgres-lent.ts"))
      return yield* borrowPostgresPool(pool, prefix, readOnly)
    }
    return yield* refuse(
      `The pool cannot be used: its dialect is ${String(pool.dialect)}, and must be postgres or sqlite.`,
    )
  })

const connect = (
  db: Db | SqlPool,
  prefix: string,
  readOnly: boolean,
): Effect.Effect<SqlContext, StoreError, Scope.Scope> =>
  Effect.gen(function* () {
    if (!PREFIX.test(prefix)) {
      const rule = "1 to 40 of a-z, 0-9 and _, and start with no digit, pg_ or sqlite_"
      return yield* refuse(`The table prefix ${JSON.stringify(prefix)} is not valid. It must be ${rule}.`)
    }
    if (isPool(db)) return makeContext(yield* borrowPool(db, prefix, readOnly), prefix)
    if (typeof db !== "string") {
      if (typeof db?.prepare !== "function" || typeof db.exec !== "function") return yield* refuse(WHAT_DB_IS)
      const { borrowSqlite } = yield* load("SQLite", () => import("../drivers/sqlite-lent.ts"))
      return makeContext(yield* borrowSqlite(db, readOnly), prefix)
    }
    if (/^postgres(ql)?:\/\//i.test(db)) {
      const { openPostgres } = yield* load("Postgres", () => import("../drivers/postgres-url.ts"))
      return makeContext(yield* openPostgres(db, prefix, readOnly), prefix)
    }
    // What was meant as a URL may hold a password, so it is not repeated.
    if (/^$|^:memory:$|:\/\/|^postgres(ql)?:|\bpassword=|\0/i.test(db)) {
      return yield* refuse(WHAT_DB_IS)
    }
    const { inThisProcess, openSqlite } = yield* load("SQLite", () => import("../drivers/sqlite-file.ts"))
    const openFile = yield* load("SQLite", async () =>
      isSoleUserOfSqlite()
        ? inThisProcess((await import("libsql")).default)
        : (await import("../holder/held-file.ts")).inHolder,
    )
    const open = (isReader: boolean) =>
      Effect.map(openSqlite(db, isReader, openFile), (driver) => makeContext(driver, prefix))
    const hasWal = existsSync(db) && existsSync(`${db}-wal`)
    const context = yield* open(readOnly)
    // Closing a writable connection that has read would fold the WAL into a file that is to be refused untouched.
    if (!readOnly && hasWal) yield* Effect.scoped(Effect.flatMap(open(true), inspect))
    return context
  })

export const openTables = ({
  db,
  tablePrefix = "rollcall_",
  readOnly = false,
}: OpenOptions): Effect.Effect<Tables, StoreError, Scope.Scope> =>
  Effect.gen(function* () {
    const context = yield* connect(db, tablePrefix, readOnly)
    yield* readOnly ? requireStore(context) : migrate(context)
    return {
      ...makeReads(context),
      ...makeRoots(context),
      openWork: makeOpenWork(context),
      childRows: makeChildRows(context),
      ...makeTrees(context),
      ...makeLeases(context),
      ...makeWrites(context),
      ...makeMessages(context),
      ...makeDigests(context),
      deleteRoot: makeDelete(context),
      prune: makePrune(context),
    }
  })
