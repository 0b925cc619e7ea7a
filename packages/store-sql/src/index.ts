export type { DatabaseOptions, DurableRollcall, FollowOptions, Store, StoreOptions, StoreReader } from "./api.ts"
export { LeaseLost, type StoreError, StoreFailed, type StoreFailedReason } from "./errors.ts"
export { openReader, openRollcall } from "./plain.ts"
export type { QueryPage, QueryOptions } from "./selection.ts"
