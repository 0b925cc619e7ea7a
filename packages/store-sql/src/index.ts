// The plain API. Its exports show no Effect type.

import type { Db, DurableRollcall, ReaderOptions, SqlPool, StoreOptions, StoreReader } from "./api.ts"
import { openHost, openReading } from "./host.ts"
import { acquire, durableRollcall, plainReading } from "./promises.ts"

export type {
  DatabaseOptions,
  Db,
  DurableRollcall,
  FollowOptions,
  LogOptions,
  PoolQuery,
  QueryOptions,
  QueryPage,
  ReaderOptions,
  RootFilter,
  RootPage,
  RootQueryOptions,
  SqliteConnection,
  SqliteStatement,
  SqliteValue,
  SqlPool,
  Store,
  StoredRoot,
  StoreOptions,
  StoreReader,
} from "./api.ts"
export { DeleteRefused, LeaseLost, type StoreError, StoreFailed, type StoreFailedReason } from "./errors.ts"

/**
 * Opens the store, or creates it, and closes the children that dead hosts left open. Rejects with a `StoreError`. It
 * may wait 3 seconds for a host whose lease has run out to renew it.
 */
export async function openRollcall(options: StoreOptions<Db | SqlPool>): Promise<DurableRollcall> {
  return durableRollcall(openHost(options))
}

/** Never writes, and never creates the database. Rejects with a `StoreError`. */
export async function openReader(options: ReaderOptions<Db | SqlPool>): Promise<StoreReader> {
  const [reading, close] = await acquire(openReading(options))
  return { ...plainReading(reading), close }
}
