export type * from "./api.ts"
export { LeaseLost, type StoreError, StoreFailed, type StoreFailedReason } from "./errors.ts"
export { openReader, openRollcall } from "./plain.ts"
export type { Page, Selection } from "./selection.ts"
