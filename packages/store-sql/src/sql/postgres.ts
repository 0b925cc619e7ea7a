import { Socket } from "node:net"
import * as Reactivity from "@effect/experimental/Reactivity"
import * as PgClient from "@effect/sql-pg/PgClient"
import { TransactionConnection } from "@effect/sql/SqlClient"
import type { SqlError } from "@effect/sql/SqlError"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import pg from "pg"
import { StoreFailed, type StoreFailedReason } from "../errors.ts"
import type { Driver } from "./driver.ts"
import { codeOf, failureOf, isLocked, messageOf } from "./faults.ts"
import { describeUrl } from "./postgres-url.ts"

const APPLICATION = "rollcall"
const CONNECT_MS = 8_000
/** How long a host may be silent inside a transaction. Others wait a little longer than that for its lock. */
const STALL_MS = 5_000
const LOCK_MS = 7_000
const STATEMENT_MS = 30_000

/** By SQLSTATE. The first match counts. */
const FAULTS: ReadonlyArray<readonly [RegExp, StoreFailedReason]> = [
  [/^53100/, "disk_full"],
  [/^(55P03|57014|40001|40P01)/, "locked"],
  // The last is a primary that has become a standby.
  [/^(08|57P|53300|25P03|25006)/, "connection_lost"],
  [/^XX00[12]/, "corrupt"],
  [/^(28|3D|3F|42501)/, "cannot_open"],
]

function faultOf(cause: unknown): StoreFailedReason {
  if (cause instanceof pg.DatabaseError) return FAULTS.find(([code]) => code.test(codeOf(cause)))?.[1] ?? "query_failed"
  return /SASL|SSL|certificate|ENOENT/.test(messageOf(cause)) ? "cannot_open" : "connection_lost"
}

/** The server's deadlines are of no use when the network swallows its answer. */
function socketWithDeadline(): Socket {
  const socket = new Socket()
  return socket.setTimeout(STATEMENT_MS + CONNECT_MS, () => socket.destroy(new Error("the server did not answer")))
}

function makePool(connectionString: string, readOnly: boolean): pg.Pool {
  const types = new pg.TypeOverrides()
  types.setTypeParser(pg.types.builtins.INT8, Number)
  const pool = new pg.Pool({
    connectionString,
    types,
    max: 5,
    allowExitOnIdle: true,
    application_name: APPLICATION,
    stream: socketWithDeadline,
    connectionTimeoutMillis: CONNECT_MS,
    statement_timeout: STATEMENT_MS,
    lock_timeout: LOCK_MS,
    idle_in_transaction_session_timeout: STALL_MS,
    ...(readOnly && { options: "-c default_transaction_read_only=on" }),
  })
  // The pool drops a connection that breaks, and makes another. An error with no listener would end the process.
  return pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}))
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
    const { name, secrets } = described
    const failure = ({ cause }: SqlError) =>
      failureOf(
        name,
        faultOf(cause),
        secrets.reduce((text, secret) => text.replaceAll(secret, "***"), messageOf(cause)),
      )
    const acquire = Effect.acquireRelease(
      Effect.sync(() => makePool(url, readOnly)),
      (pool) => Effect.promise(() => pool.end()).pipe(Effect.interruptible, Effect.timeoutOption("1 second")),
    )
    const sql = yield* PgClient.fromPool({ acquire }).pipe(Effect.provide(Reactivity.layer), Effect.mapError(failure))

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

    const begin = "BEGIN ISOLATION LEVEL READ COMMITTED"
    const begins = {
      snapshot: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
      // Readers pass this lock. It makes `seq` visible in order, which a sequence would not.
      exclusive: `${begin}; LOCK TABLE ${prefix}meta IN EXCLUSIVE MODE`,
      migration: `${begin}; SELECT pg_advisory_xact_lock(hashtext('${APPLICATION} ${prefix}'))`,
    }
    return {
      sql,
      name,
      failure,
      // As of the transaction's start, so that no lease runs out during a wait for the lock.
      now: "floor(extract(epoch FROM now()) * 1000)::float8",
      tableNames: `SELECT relname AS name FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
        WHERE nspname = current_schema() AND relkind IN ('r', 'p', 'v', 'm', 'f')`,
      integerKey: "BIGINT",
      // The client's `withTransaction` has one kind of BEGIN, and makes a defect of a failed COMMIT or ROLLBACK.
      transaction: (kind, work) =>
        Effect.flatMap(sql.reserve, (connection) => {
          const send = (text: string) => connection.executeUnprepared(text, [], undefined)
          return send(begins[kind]).pipe(
            Effect.zipRight(Effect.provideService(work, TransactionConnection, [connection, 0])),
            Effect.zipLeft(Effect.uninterruptible(send("COMMIT"))),
            Effect.onError(() => Effect.ignore(send("ROLLBACK"))),
          )
        }).pipe(Effect.scoped),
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
