// The open tables, and the patience with which they are asked.

import { shown } from "@agent-rollcall/core/internal"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import type { DatabaseOptions, Db, SqlPool } from "./api.ts"
import { isLocked, type StoreError, StoreFailed } from "./errors.ts"
import { openTables } from "./sql/open.ts"
import type { Query, Tables } from "./tables.ts"
import { inRealTime, pause, within } from "./timing.ts"

export const DEFAULT_LEASE_MS = 30_000
export const DEFAULT_RETRY_MS = 30_000

export function wholeNumber(name: string, value: number, least: number): number {
  if (Number.isSafeInteger(value) && value >= least) return value
  throw new RangeError(`${name} must be a whole number of at least ${least}, not ${shown(value)}.`)
}

const FIRST_DELAY_MS = 10
const LONGEST_DELAY_MS = 1000
const LEAST_TRIES = 16
/** Opening may start a process, which a short `retryMs` was not meant for. */
const OPENING_MS = 10_000
const HANG_UP_MS = 2000

export interface Database {
  /** Asks once, and waits no longer than `ms` for the answer. */
  readonly once: <A>(query: (tables: Tables) => Query<A>, ms?: number) => Query<A>
  /** Asks again after a passing fault, until `ms` is up. For both, the default is `retryMs`. */
  readonly patiently: <A>(query: (tables: Tables) => Query<A>, ms?: number) => Query<A>
}

export interface DatabaseAccess {
  readonly readOnly: boolean
  readonly onRetry?: (error: StoreError) => void
  /** Stands between the store and its tables, where the simulator puts its faults. */
  readonly through?: ((tables: Tables) => Tables) | undefined
}

export const isPassing = (error: StoreError): boolean => error._tag === "StoreFailed" && error.isPassing

export const closedFailure = (): StoreFailed => new StoreFailed("closed", "The store is closed.")

export const silence = (ms: number): StoreFailed =>
  new StoreFailed("connection_lost", `The store's database did not answer within ${ms} ms.`)

function retrying<A>(
  query: Query<A>,
  ms: number,
  isWorthIt: (error: StoreError) => boolean,
  onRetry: (error: StoreError) => void,
  firstAnswerMs = 0,
): Query<A> {
  return Effect.suspend(() => {
    let latest: StoreError | undefined
    const longestDelay = Math.min(LONGEST_DELAY_MS, ms / LEAST_TRIES)
    const attempt = (delay: number): Query<A> =>
      Effect.catchIf(query, isWorthIt, (error) => {
        latest = error
        onRetry(error)
        // Jitter, so that hosts that collided do not collide again.
        const wait = pause(delay * (0.5 + Math.random() / 2))
        return Effect.andThen(wait, () => attempt(Math.min(delay * 2, longestDelay)))
      })
    // With time for one more try, so that a fault which passes just within `ms` is outlasted.
    return within(
      ms + 2 * longestDelay,
      attempt(Math.min(FIRST_DELAY_MS, longestDelay)),
      Effect.suspend(() => pause(latest === undefined ? Math.max(0, firstAnswerMs - ms) : 0)).pipe(
        Effect.zipRight(Effect.failSync(() => latest ?? silence(Math.max(ms, firstAnswerMs)))),
      ),
    )
  })
}

export function openDatabase(
  { db, tablePrefix, retryMs = DEFAULT_RETRY_MS }: DatabaseOptions<Db | SqlPool>,
  { readOnly, onRetry = () => {}, through = (tables) => tables }: DatabaseAccess,
): Effect.Effect<Database, StoreError, Scope.Scope> {
  return Effect.gen(function* () {
    wholeNumber("retryMs", retryMs, 1)
    let isClosed = false
    const connections = yield* Effect.acquireRelease(Scope.make(), (scope) => {
      isClosed = true
      return within(HANG_UP_MS, Effect.uninterruptible(Scope.close(scope, Exit.void)), Effect.void)
    })
    // A server that is not there is more likely a wrong address than a passing fault, so only a lock is waited for.
    const open = inRealTime(Scope.extend(openTables({ db, tablePrefix, readOnly }), connections))
    const tables = through(yield* retrying(open, retryMs, isLocked, onRetry, OPENING_MS))
    const ask = <A>(query: (tables: Tables) => Query<A>): Query<A> =>
      Effect.suspend(() => (isClosed ? Effect.fail(closedFailure()) : query(tables))).pipe(
        inRealTime,
        Effect.mapError((error) => (isClosed ? closedFailure() : error)),
      )
    return {
      once: (query, ms = retryMs) =>
        within(
          ms,
          ask(query),
          Effect.failSync(() => silence(ms)),
        ),
      patiently: (query, ms = retryMs) => retrying(ask(query), ms, isPassing, onRetry),
    }
  })
}
