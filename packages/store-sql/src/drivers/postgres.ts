// The driver for Postgres, wherever its connections come from.

import { makeCompiler } from "@effect/sql-pg/PgClient"
import type { SqlError } from "@effect/sql/SqlError"
import * as Effect from "effect/Effect"
import { causeOf, codeOf, failureOf, isLocked, StoreFailed, type StoreFailedReason } from "../errors.ts"
import { type Driver, inside, makeClient, type Transact, type TransactionKind } from "./driver.ts"

/** The code of a fault that the server reports. No class starts with E, as Node's own codes do. */
const SQLSTATE = /^(?!E)[0-9A-Z]{5}$/

/** By SQLSTATE. The first match counts. */
const FAULTS: ReadonlyArray<readonly [RegExp, StoreFailedReason]> = [
  [/^53100/, "disk_full"],
  // The last is a failed transaction that the app has yet to roll back, on a connection that it lent.
  [/^(55P03|57014|40001|40P01|25P02)/, "locked"],
  // The last is a primary that has become a standby.
  [/^(08|57P|53300|25P03|25006)/, "connection_lost"],
  [/^XX00[12]/, "corrupt"],
  [/^(28|3D|3F|42501)/, "cannot_open"],
]

/** PgBouncer gives one SQLSTATE to all its faults, passing or not. */
const POOLER_STATE = "08P01"
const POOLER_REFUSAL = /authentication failed|no such (database|user)|unsupported startup parameter|SSL required/

/** Of the login, of TLS, or of reading a certificate's file. */
const CLIENT_REFUSAL = /SASL|SSL|certificate|ENOENT|EISDIR|EACCES: /
const POOL_ENDED = /^Cannot use a pool after calling end/
const UNKNOWN_ISSUER = /SELF_SIGNED_CERT|UNABLE_TO_VERIFY_LEAF_SIGNATURE|UNABLE_TO_GET_ISSUER_CERT/

function reasonOf(cause: unknown): StoreFailedReason {
  if (cause instanceof StoreFailed) return cause.reason
  const [code, message] = [codeOf(cause), causeOf(cause)]
  if (POOL_ENDED.test(message)) return "closed"
  if (!SQLSTATE.test(code)) return CLIENT_REFUSAL.test(`${code} ${message}`) ? "cannot_open" : "connection_lost"
  if (code === POOLER_STATE && POOLER_REFUSAL.test(message)) return "cannot_open"
  return FAULTS.find(([pattern]) => pattern.test(code))?.[1] ?? "query_failed"
}

function explanationOf(cause: unknown): string {
  const [code, message] = [codeOf(cause), causeOf(cause)]
  if (code.startsWith("ERR_OSSL_")) return `the TLS key or certificate that the URL names cannot be used (${message})`
  if (!UNKNOWN_ISSUER.test(code)) return message
  return `its TLS certificate is not trusted (${message}). Name its authority's file with sslrootcert in the URL`
}

export const APPLICATION_NAME = "rollcall"
/** How long a host may be silent inside a transaction. Others wait a little longer than that for its lock. */
const STALL_MS = 5_000
export const TIMEOUTS = {
  statement_timeout: 30_000,
  lock_timeout: 7_000,
  idle_in_transaction_session_timeout: STALL_MS,
}

export interface PostgresSource {
  readonly name: string
  /** Takes the passwords out of a message. */
  readonly mask: (text: string) => string
  /** The statements that give one transaction its settings. */
  readonly settings: ReadonlyArray<string>
  readonly transact: Transact
}

/** A lone statement has a transaction too, which carries its timeouts. */
function beginnings(prefix: string, readOnly: boolean, settings: ReadonlyArray<string>) {
  const begin = (mode: string) => [`BEGIN ISOLATION LEVEL ${mode}`, ...settings]
  const lone = begin(readOnly ? "READ COMMITTED READ ONLY" : "READ COMMITTED")
  return {
    lone,
    snapshot: begin("REPEATABLE READ READ ONLY"),
    // Readers pass this lock. It makes `seq` visible in order, which a sequence would not.
    exclusive: [...lone, `LOCK TABLE ${prefix}meta IN EXCLUSIVE MODE`],
    migration: [...lone, `SELECT pg_advisory_xact_lock(hashtext('${APPLICATION_NAME} ${prefix}'))`],
  } satisfies Record<TransactionKind | "lone", ReadonlyArray<string>>
}

export const postgresDriver = (
  { name, mask, settings, transact }: PostgresSource,
  prefix: string,
  readOnly: boolean,
): Effect.Effect<Driver, StoreFailed> =>
  Effect.gen(function* () {
    const failure = ({ cause }: SqlError) => failureOf(name, reasonOf(cause), mask(explanationOf(cause)))
    const begin = beginnings(prefix, readOnly, settings)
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
      WHERE application_name = ${APPLICATION_NAME} AND datname = current_database() AND wait_event_type = 'Client'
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
