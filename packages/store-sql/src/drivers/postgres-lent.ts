// Postgres through a pool that the app lends. Between two of our transactions, a connection is as the app left it.

import type { SqlError } from "@effect/sql/SqlError"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { SqlPool } from "../api.ts"
import type { StoreError } from "../errors.ts"
import type { Driver, Statements, Transact } from "./driver.ts"
import { appIsInside, type Loan, maskSecrets, POOL_NAME, reserving, transactOn } from "./pool.ts"
import { APPLICATION_NAME, postgresDriver, TIMEOUTS } from "./postgres.ts"

/** Inside a transaction, Postgres's BEGIN only warns. But `now()` stands still there, and nowhere else. */
const requireIdle = (loan: Loan): Effect.Effect<void, SqlError> =>
  Effect.flatMap(Effect.replicateEffect(loan.value("SELECT now()::text AS began"), 2), ([first, second]) =>
    first === second ? appIsInside : Effect.void,
  )

/** They last for one transaction. By the name, another host knows that it may end a writer that has stalled. */
const SETTINGS = `SELECT ${Object.entries({ ...TIMEOUTS, application_name: APPLICATION_NAME })
  .map(([name, value]) => `set_config('${name}', '${value}', true) AS ${name}`)
  .join()}, set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true)`

/** As text, so that Postgres chooses each parameter's type, and none of the app's codecs does. */
const untyped = ({ query, exec }: Statements): Statements => ({
  query: (text, params) =>
    query(
      text,
      params.map((value) => (value === null ? null : String(value))),
    ),
  exec,
})

export const borrowPostgresPool = (
  pool: SqlPool,
  prefix: string,
  readOnly: boolean,
): Effect.Effect<Driver, StoreError, Scope.Scope> =>
  Effect.flatMap(reserving(pool), (reserve) => {
    const whenIdle = transactOn(Effect.tap(reserve, requireIdle))
    const transact: Transact = (begin, work) => whenIdle(begin, (statements) => work(untyped(statements)))
    return postgresDriver({ name: POOL_NAME, mask: maskSecrets, settings: [SETTINGS], transact }, prefix, readOnly)
  })
