// Connections to the Postgres at a URL. None carries a setting of ours, since a pooler may give each transaction another.

import { Socket } from "node:net"
import { SqlError } from "@effect/sql/SqlError"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type * as Scope from "effect/Scope"
import pg from "pg"
import { StoreFailed } from "../errors.ts"
import type { Driver, Statements, Transact } from "./driver.ts"
import { APPLICATION_NAME, postgresDriver, TIMEOUTS } from "./postgres.ts"

interface Description {
  readonly name: string
  readonly secrets: ReadonlyArray<string>
  /** The names of its parameters. */
  readonly parameters: ReadonlyArray<string>
}

/** What messages may say of a Postgres URL, and what they may not. Null if its password cannot be told from the rest. */
export function describeUrl(text: string): Description | null {
  try {
    // A URL for a Unix socket may have a user and no host.
    const url = new URL(text.replace("@/", "@localhost/"))
    // An unescaped "/", "?" or "#" in a password would make its parts pass for the host and the path.
    if (`${url.pathname}${url.search}${url.hash}`.includes("@")) return null
    const secrets = [url.password, decodeURIComponent(url.password), ...url.searchParams.getAll("password")]
    return {
      name: `postgres://${url.searchParams.get("host") ?? url.host}${url.pathname}`,
      secrets: secrets.filter((secret) => secret !== ""),
      parameters: [...url.searchParams.keys()],
    }
  } catch {
    return null
  }
}

const CONNECT_MS = 8_000

const ask = <A>(work: () => Promise<A>) => Effect.tryPromise({ try: work, catch: (cause) => new SqlError({ cause }) })

/** The server's deadlines are of no use when the network swallows its answer. */
function socketWithDeadline(): Socket {
  const socket = new Socket()
  return socket.setTimeout(TIMEOUTS.statement_timeout + CONNECT_MS, () =>
    socket.destroy(new Error("the server did not answer")),
  )
}

function makePool(connectionString: string): pg.Pool {
  const types = new pg.TypeOverrides()
  types.setTypeParser(pg.types.builtins.INT8, Number)
  const pool = new pg.Pool({
    connectionString,
    types,
    max: 5,
    allowExitOnIdle: true,
    application_name: APPLICATION_NAME,
    stream: socketWithDeadline,
    connectionTimeoutMillis: CONNECT_MS,
  })
  // The pool drops a connection that breaks, and makes another. An error with no listener would end the process.
  return pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}))
}

const statementsOn = (client: pg.PoolClient): Statements => ({
  query: (text, params) => ask(async () => (await client.query(text, [...params])).rows),
  exec: (text) => ask(() => client.query(text)),
})

/** Work that is given up loses its connection. To cancel it would take the backend's id, which a pooler hides. */
const release = (client: pg.PoolClient, exit: Exit.Exit<unknown, unknown>): Effect.Effect<void> =>
  Effect.gen(function* () {
    const isIdle =
      Exit.isSuccess(exit) ||
      (!Exit.isInterrupted(exit) && (yield* Effect.isSuccess(statementsOn(client).exec("ROLLBACK"))))
    client.release(!isIdle)
  })

const openPool = (url: string): Effect.Effect<Transact, never, Scope.Scope> =>
  Effect.acquireRelease(
    Effect.sync(() => makePool(url)),
    (pool) => Effect.promise(() => pool.end()).pipe(Effect.interruptible, Effect.timeoutOption("1 second")),
  ).pipe(
    Effect.map(
      (pool) => (begin, work) =>
        Effect.acquireUseRelease(
          ask(() => pool.connect()),
          (client) => {
            const statements = statementsOn(client)
            return statements
              .exec(begin.join("; "))
              .pipe(
                Effect.zipRight(work(statements)),
                Effect.zipLeft(Effect.uninterruptible(statements.exec("COMMIT"))),
              )
          },
          release,
        ),
    ),
  )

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
    const mask = (message: string) => secrets.reduce((text, secret) => text.replaceAll(secret, "***"), message)
    // A timeout that the URL sets is left to the URL.
    const settings = Object.entries(TIMEOUTS).flatMap(([timeout, ms]) =>
      parameters.includes(timeout) ? [] : `SET LOCAL ${timeout} = ${ms}`,
    )
    return yield* postgresDriver({ name, mask, settings, transact: yield* openPool(url) }, prefix, readOnly)
  })
