export type * from "./api.ts"
export { LeaseLost, type StoreError, StoreFailed, type StoreFault } from "./errors.ts"
export { openReader, openRollcall } from "./plain.ts"
export type { Page, Selection } from "./selection.ts"
