export type * from "./api.ts"
export { LeaseLost, type StoreError, StoreFailure, type StoreFault } from "./errors.ts"
export type { Page, Selection } from "./selection.ts"
