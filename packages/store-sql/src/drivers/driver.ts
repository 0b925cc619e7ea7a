// All that differs between SQLite and Postgres, and the query builder's client over two functions of a driver.

import * as Reactivity from "@effect/experimental/Reactivity"
import * as SqlClient from "@effect/sql/SqlClient"
import type { Connection } from "@effect/sql/SqlConnection"
import type { SqlError } from "@effect/sql/SqlError"
import type { Compiler } from "@effect/sql/Statement"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import type { StoreError, StoreFailed } from "../errors.ts"

/** Only one `exclusive` runs at a time, and only one `migration`. */
export type TransactionKind = "snapshot" | "exclusive" | "migration"

export interface Driver {
  readonly sql: SqlClient.SqlClient
  readonly failure: (error: SqlError) => StoreFailed
  /** How messages name the database. It holds no password. */
  readonly name: string
  /** An expression for the database's clock, in epoch milliseconds. */
  readonly now: string
  /** A query for the lower-case `name` of every table and view. */
  readonly tableNames: string
  /** The type of an integer primary key. */
  readonly integerKey: string
  /** The work may wait for nothing but its statements. */
  readonly transaction: <A, E>(kind: TransactionKind, work: Effect.Effect<A, E>) => Effect.Effect<A, E | SqlError>
  /** Whether a lone write needs the exclusive lock too. */
  readonly locksEveryWrite: boolean
  /** The parameter at this position, counted from 1. */
  readonly placeholder: (position: number) => string
  /** How many of the remaining rows the next statement takes. */
  readonly rowsPerStatement: (remaining: number) => number
  /** Runs once the database is known to be one that may be written. */
  readonly prepareToWrite: Effect.Effect<unknown, SqlError>
  /** Deals with another's lock. The operation may be run again. */
  readonly contend: <A>(operation: Effect.Effect<A, StoreError>) => Effect.Effect<A, StoreError>
}

export type Row = Record<string, unknown>

export interface Statements {
  readonly query: (text: string, params: ReadonlyArray<unknown>) => Effect.Effect<ReadonlyArray<object>, SqlError>
  /** For a statement that is `unprepared`. It has no parameters, and gives no rows. */
  readonly exec: (text: string) => Effect.Effect<unknown, SqlError>
}

/** Runs `begin`, the work and COMMIT on one connection, or else rolls back. */
export type Transact = <A, E>(
  begin: ReadonlyArray<string>,
  work: (statements: Statements) => Effect.Effect<A, E>,
) => Effect.Effect<A, E | SqlError>

const connectionOf = ({ query, exec }: Statements): Connection => ({
  execute: query,
  executeRaw: query,
  executeValues: (text, params) => Effect.map(query(text, params), (rows) => rows.map(Object.values)),
  executeStream: (text, params) => Stream.fromIterableEffect(query(text, params)),
  executeUnprepared: (text) => Effect.as(exec(text), []),
})

/** `lone` runs the statements that are in no transaction. */
export const makeClient = (system: string, compiler: Compiler, lone: Statements): Effect.Effect<SqlClient.SqlClient> =>
  SqlClient.make({
    acquirer: Effect.succeed(connectionOf(lone)),
    compiler,
    spanAttributes: [["db.system.name", system]],
  }).pipe(Effect.provide(Reactivity.layer))

/** Sends all the statements of the work into one transaction. */
export const inside = <A, E>(transaction: Statements, work: Effect.Effect<A, E>): Effect.Effect<A, E> =>
  Effect.provideService(work, SqlClient.TransactionConnection, [connectionOf(transaction), 0])
