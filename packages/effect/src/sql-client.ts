// The app's `SqlClient` as the pool that a plain store borrows.

import { type SqlPool, StoreFailed } from "@agent-rollcall/store-sql"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { SqlClient } from "effect/sql/SqlClient"
import type { Connection } from "effect/sql/SqlConnection"

/**
 * Each run starts from an empty context. So it is in no transaction of the app's, keeps real time, and has none of the
 * settings of the fiber that built the Layer.
 */
async function runApart<A, E>(effect: Effect.Effect<A, E>, signal?: AbortSignal): Promise<A> {
  const exit = await Effect.runPromiseExit(effect, { signal })
  if (Exit.isSuccess(exit)) return exit.value
  // A pool that has been shut down interrupts whoever asks it.
  if (Cause.hasInterruptsOnly(exit.cause)) throw new StoreFailed("closed", "the app has closed its SqlClient")
  throw Cause.squash(exit.cause)
}

/** It passes by the client's transforms of names, and leaves no prepared statement on the connection. */
const queryOn = (connection: Connection) => (text: string, params: ReadonlyArray<unknown>) =>
  runApart(connection.executeUnprepared(text, params, undefined))

/** Fails unless the client's dialect is Postgres or SQLite. */
export const sqlClientPool: Effect.Effect<SqlPool, StoreFailed, SqlClient> = Effect.gen(function* () {
  const sql = yield* SqlClient
  const dialect = sql.onDialectOrElse({
    pg: () => "postgres" as const,
    sqlite: () => "sqlite" as const,
    mysql: () => "MySQL" as const,
    mssql: () => "SQL Server" as const,
    clickhouse: () => "ClickHouse" as const,
    orElse: () => "another database" as const,
  })
  if (dialect !== "postgres" && dialect !== "sqlite") {
    const message = `A store needs a SqlClient for Postgres or SQLite, and this one is for ${dialect}.`
    return yield* Effect.fail(new StoreFailed("cannot_open", message))
  }
  return {
    dialect,
    withConnection: (work, signal) =>
      runApart(
        Effect.scoped(Effect.flatMap(sql.reserve, (connection) => Effect.promise(() => work(queryOn(connection))))),
        signal,
      ),
  }
})
