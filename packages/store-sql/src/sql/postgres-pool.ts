// Connections to Postgres. None carries a setting of ours, since a pooler may give each transaction another.

import { Socket } from "node:net"
import { SqlError } from "@effect/sql/SqlError"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type * as Scope from "effect/Scope"
import pg from "pg"
import type { Statements } from "./client.ts"

export const APPLICATION = "rollcall"
export const STATEMENT_MS = 30_000
const CONNECT_MS = 8_000

export type Transact = <A, E>(
  begin: string,
  work: (statements: Statements) => Effect.Effect<A, E>,
) => Effect.Effect<A, E | SqlError>

const attempt = <A>(work: () => Promise<A>) =>
  Effect.tryPromise({ try: work, catch: (cause) => new SqlError({ cause }) })

/** The server's deadlines are of no use when the network swallows its answer. */
function socketWithDeadline(): Socket {
  const socket = new Socket()
  return socket.setTimeout(STATEMENT_MS + CONNECT_MS, () => socket.destroy(new Error("the server did not answer")))
}

function makePool(connectionString: string): pg.Pool {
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
  })
  // The pool drops a connection that breaks, and makes another. An error with no listener would end the process.
  return pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}))
}

const statementsOn = (client: pg.PoolClient): Statements => ({
  query: (text, params) => attempt(async () => (await client.query(text, [...params])).rows),
  exec: (text) => attempt(() => client.query(text)),
})

/** Work that is given up loses its connection. To cancel it would take the backend's id, which a pooler hides. */
const release = (client: pg.PoolClient, exit: Exit.Exit<unknown, unknown>): Effect.Effect<void> =>
  Effect.gen(function* () {
    const isIdle =
      Exit.isSuccess(exit) ||
      (!Exit.isInterrupted(exit) && (yield* Effect.isSuccess(statementsOn(client).exec("ROLLBACK"))))
    client.release(!isIdle)
  })

export const openPool = (url: string): Effect.Effect<Transact, never, Scope.Scope> =>
  Effect.acquireRelease(
    Effect.sync(() => makePool(url)),
    (pool) => Effect.promise(() => pool.end()).pipe(Effect.interruptible, Effect.timeoutOption("1 second")),
  ).pipe(
    Effect.map(
      (pool) => (begin, work) =>
        Effect.acquireUseRelease(
          attempt(() => pool.connect()),
          (client) => {
            const statements = statementsOn(client)
            return statements
              .exec(begin)
              .pipe(
                Effect.zipRight(work(statements)),
                Effect.zipLeft(Effect.uninterruptible(statements.exec("COMMIT"))),
              )
          },
          release,
        ),
    ),
  )
