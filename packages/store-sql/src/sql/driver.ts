// All that differs between SQLite and Postgres.

import type { SqlClient } from "@effect/sql/SqlClient"
import type { SqlError } from "@effect/sql/SqlError"
import type * as Effect from "effect/Effect"
import type { StoreError, StoreFailed } from "../errors.ts"

/** Only one `exclusive` runs at a time, and only one `migration`. */
export type TransactionKind = "snapshot" | "exclusive" | "migration"

export interface Driver {
  readonly sql: SqlClient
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
