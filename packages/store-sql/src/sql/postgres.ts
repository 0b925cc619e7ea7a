import { makeCompiler } from "@effect/sql-pg/PgClient"
import type { SqlError } from "@effect/sql/SqlError"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { StoreFailed } from "../errors.ts"
import { inside, makeClient } from "./client.ts"
import type { Driver, TransactionKind } from "./driver.ts"
import { failureOf, isLocked } from "./faults.ts"
import { explanationOf, reasonOf } from "./postgres-faults.ts"
import { APPLICATION, openPool, STATEMENT_MS } from "./postgres-pool.ts"
import { describeUrl } from "./postgres-url.ts"

/** How long a host may be silent inside a transaction. Others wait a little longer than that for its lock. */
const STALL_MS = 5_000
const TIMEOUTS = { statement_timeout: STATEMENT_MS, lock_timeout: 7_000, idle_in_transaction_session_timeout: STALL_MS }

/** A lone statement has a transaction too, which carries its timeouts. One that the URL sets is left to the URL. */
function beginnings(prefix: string, readOnly: boolean, inUrl: ReadonlyArray<string>) {
  const settings = Object.entries(TIMEOUTS).flatMap(([name, ms]) =>
    inUrl.includes(name) ? [] : `SET LOCAL ${name} = ${ms}`,
  )
  const begin = (mode: string) => [`BEGIN ISOLATION LEVEL ${mode}`, ...settings].join("; ")
  const lone = begin(readOnly ? "READ COMMITTED READ ONLY" : "READ COMMITTED")
  return {
    lone,
    snapshot: begin("REPEATABLE READ READ ONLY"),
    // Readers pass this lock. It makes `seq` visible in order, which a sequence would not.
    exclusive: `${lone}; LOCK TABLE ${prefix}meta IN EXCLUSIVE MODE`,
    migration: `${lone}; SELECT pg_advisory_xact_lock(hashtext('${APPLICATION} ${prefix}'))`,
  } satisfies Record<TransactionKind | "lone", string>
}

export const openPostgres = (
  url: string,
  prefix: string,
  readOnly: boolean,
): Effect.Effect<Driver, StoreFailed, Scope.Scope> =>
  Effect.gen(function* () {
    const described = describeUrl(url)
    if (described === null) {
      const advice = "Percent-encode any of @ / ? # % in its password and parameters."
      return yield* Effect.fail(new StoreFailed("cannot_open", `The Postgres URL is not valid. ${advice}`))
    }
    const { name, secrets, parameters } = described
    const failure = ({ cause }: SqlError) =>
      failureOf(
        name,
        reasonOf(cause),
        secrets.reduce((text, secret) => text.replaceAll(secret, "***"), explanationOf(cause)),
      )
    const transact = yield* openPool(url)
    const begin = beginnings(prefix, readOnly, parameters)
    const sql = yield* makeClient("postgresql", makeCompiler(), {
      query: (text, params) => transact(begin.lone, ({ query }) => query(text, params)),
      exec: (text) => transact(begin.lone, ({ exec }) => exec(text)),
    })

    const [server] = yield* Effect.mapError(sql<{ server_encoding: string }>`SHOW server_encoding`, failure)
    if (server?.server_encoding !== "UTF8" && server?.server_encoding !== "SQL_ASCII") {
      return yield* Effect.fail(failureOf(name, "cannot_open", `its encoding is ${server?.server_encoding}, not UTF8`))
    }

    // No server deadline covers a host that was paused halfway through sending a statement, or reading its rows.
    const endStalledWriter = sql`
      SELECT pg_terminate_backend(pid) FROM pg_stat_activity
      WHERE application_name = ${APPLICATION} AND datname = current_database() AND wait_event_type = 'Client'
        AND state_change < now() - ${STALL_MS} * interval '1 millisecond'
        AND pid IN (
          SELECT pid FROM pg_locks WHERE relation = to_regclass(${`${prefix}meta`}) AND mode = 'ExclusiveLock' AND granted
        )`

    return {
      sql,
      name,
      failure,
      // As of the transaction's start, so that no lease runs out during a wait for the lock.
      now: "floor(extract(epoch FROM now()) * 1000)::float8",
      tableNames: `SELECT relname AS name FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
        WHERE nspname = current_schema() AND relkind IN ('r', 'p', 'v', 'm', 'f')`,
      integerKey: "BIGINT",
      transaction: (kind, work) => transact(begin[kind], (statements) => inside(statements, work)),
      locksEveryWrite: false,
      placeholder: (position) => `$${position}`,
      rowsPerStatement: (remaining) => Math.min(1000, remaining),
      prepareToWrite: Effect.void,
      contend: (operation) =>
        Effect.tapError(operation, (error) =>
          isLocked(error) && !readOnly ? Effect.ignore(endStalledWriter) : Effect.void,
        ),
    }
  })
