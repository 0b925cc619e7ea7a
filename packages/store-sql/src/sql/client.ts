// The query builder's client, over two functions of a driver.

import * as Reactivity from "@effect/experimental/Reactivity"
import * as SqlClient from "@effect/sql/SqlClient"
import type { Connection } from "@effect/sql/SqlConnection"
import type { SqlError } from "@effect/sql/SqlError"
import type { Compiler } from "@effect/sql/Statement"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"

export interface Statements {
  readonly query: (text: string, params: ReadonlyArray<unknown>) => Effect.Effect<ReadonlyArray<object>, SqlError>
  /** For a statement that is `unprepared`. It has no parameters, and gives no rows. */
  readonly exec: (text: string) => Effect.Effect<unknown, SqlError>
}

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
