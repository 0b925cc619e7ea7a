export type {
  DatabaseOptions,
  Db,
  DurableRollcall,
  FollowOptions,
  LogOptions,
  SqliteConnection,
  SqliteStatement,
  SqliteValue,
  Store,
  StoreOptions,
  StoreReader,
} from "./api.ts"
export { LeaseLost, type StoreError, StoreFailed, type StoreFailedReason } from "./errors.ts"
export { openReader, openRollcall } from "./plain.ts"
export type { QueryOptions, QueryPage, RootFilter, StoredRoot } from "./selection.ts"
