// The driver for SQLite, wherever its connection comes from. A transaction runs from BEGIN to COMMIT without yielding,
// so no statement of the app falls inside it, or meets its lock.

import { SqlError } from "@effect/sql/SqlError"
import * as Statement from "@effect/sql/Statement"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Runtime from "effect/Runtime"
import * as Schedule from "effect/Schedule"
import type { SqliteValue } from "../api.ts"
import { inside, makeClient, type Statements } from "./client.ts"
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

const statementsThrough = (use: Use): Statements => ({
  query: (text, params) => use((session) => session.query(text, params as ReadonlyArray<SqliteValue>)),
  exec: (text) => use((session) => session.exec(text)),
})

function transact<A, E>(session: Session, begin: string, work: (statements: Statements) => Exit.Exit<A, E>) {
  let state: "open" | "committed" | "abandoned" = "open"
  const statements = statementsThrough((use) =>
    state === "open"
      ? attempt(() => use(session))
      : Effect.dieMessage("A transaction waited for more than statements."),
  )
  session.exec(begin)
  try {
    const exit = work(statements)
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
    const sql = yield* makeClient("sqlite", Statement.makeCompilerSqlite(), statementsThrough(reading))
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
          const atOnce = (statements: Statements) => Runtime.runSyncExit(runtime, inside(statements, work))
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
