// The driver for SQLite, wherever its connection comes from. A transaction runs from BEGIN to COMMIT without yielding,
// so no statement of the app falls inside it, or meets its lock.

import * as Reactivity from "@effect/experimental/Reactivity"
import * as SqlClient from "@effect/sql/SqlClient"
import type { Connection } from "@effect/sql/SqlConnection"
import { SqlError } from "@effect/sql/SqlError"
import * as Statement from "@effect/sql/Statement"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Runtime from "effect/Runtime"
import * as Schedule from "effect/Schedule"
import * as Stream from "effect/Stream"
import type { SqliteValue } from "../api.ts"
import type { Driver } from "./driver.ts"
import { failureOf, isLocked, messageOf } from "./faults.ts"
import { reasonOf } from "./sqlite-faults.ts"
import type { Session } from "./sqlite-session.ts"

/** The database's clock, in epoch milliseconds. `unixepoch('subsec')` would need SQLite 3.42. */
export const NOW = "round((julianday('now') - 2440587.5) * 86400000)"

/** SQLite's own busy wait blocks the event loop, so it is off. */
const WHILE_LOCKED = Schedule.spaced("4 millis").pipe(Schedule.jittered, Schedule.upTo("2 seconds"))

/** Gives a session that is in no transaction, for the length of one call. */
export type Use = <A>(use: (session: Session) => A) => Effect.Effect<A, SqlError>

export interface SqliteSource extends Pick<Driver, "name" | "prepareToWrite"> {
  readonly reading: Use
  readonly writing: Use
}

export const attempt = <A>(work: () => A): Effect.Effect<A, SqlError> =>
  Effect.try({ try: work, catch: (cause) => new SqlError({ cause }) })

function connectionThrough(use: Use): Connection {
  const execute = (text: string, params: ReadonlyArray<unknown>) =>
    use((session) => session.query(text, params as ReadonlyArray<SqliteValue>))
  return {
    execute,
    executeRaw: execute,
    executeValues: (text, params) => Effect.map(execute(text, params), (rows) => rows.map(Object.values)),
    executeStream: (text, params) => Stream.fromIterableEffect(execute(text, params)),
    executeUnprepared: (text) =>
      Effect.as(
        use((session) => session.exec(text)),
        [],
      ),
  }
}

function transact<A, E>(session: Session, begin: string, work: (inside: Connection) => Exit.Exit<A, E>) {
  let state: "open" | "committed" | "abandoned" = "open"
  const inside = connectionThrough((use) =>
    state === "open"
      ? attempt(() => use(session))
      : Effect.dieMessage("A transaction waited for more than statements."),
  )
  session.exec(begin)
  try {
    const exit = work(inside)
    if (Exit.isSuccess(exit)) {
      session.exec("COMMIT")
      state = "committed"
    }
    return exit
  } finally {
    if (state === "open") {
      state = "abandoned"
      try {
        session.exec("ROLLBACK")
      } catch {
        // Some faults roll back by themselves.
      }
    }
  }
}

export const sqliteDriver = ({ name, prepareToWrite, reading, writing }: SqliteSource): Effect.Effect<Driver> =>
  Effect.gen(function* () {
    const sql = yield* SqlClient.make({
      acquirer: Effect.succeed(connectionThrough(reading)),
      compiler: Statement.makeCompilerSqlite(),
      spanAttributes: [["db.system.name", "sqlite"]],
    }).pipe(Effect.provide(Reactivity.layer))
    return {
      sql,
      name,
      failure: ({ cause }) => failureOf(name, reasonOf(cause), messageOf(cause)),
      now: NOW,
      tableNames: "SELECT lower(name) AS name FROM sqlite_master WHERE type IN ('table', 'view')",
      integerKey: "INTEGER",
      transaction: (kind, work) =>
        Effect.flatMap(Effect.runtime(), (runtime) => {
          const [use, begin] = kind === "snapshot" ? [reading, "BEGIN"] : [writing, "BEGIN IMMEDIATE"]
          const atOnce = (inside: Connection) =>
            Runtime.runSyncExit(runtime, Effect.provideService(work, SqlClient.TransactionConnection, [inside, 0]))
          return Effect.flatten(use((session) => transact(session, begin, atOnce)))
        }),
      // A prepared write that meets a lock stays in progress, and would block the next COMMIT.
      locksEveryWrite: true,
      placeholder: () => "?",
      // Powers of two, so that a few prepared statements serve every batch.
      rowsPerStatement: (remaining) => Math.min(128, 2 ** Math.floor(Math.log2(remaining))),
      prepareToWrite,
      contend: (operation) => Effect.retry(operation, { while: isLocked, schedule: WHILE_LOCKED }),
    }
  })
