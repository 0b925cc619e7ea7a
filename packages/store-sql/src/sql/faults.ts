import { StoreFailed, type StoreError, type StoreFailedReason } from "../errors.ts"

const SUMMARIES: Readonly<Record<StoreFailedReason, string>> = {
  disk_full: "is out of space",
  locked: "is locked",
  connection_lost: "cannot be reached",
  corrupt: "is corrupt",
  cannot_open: "cannot be opened",
  newer_version: "was written by a newer Rollcall",
  foreign_database: "is not a Rollcall store",
  buffer_overflow: "cannot keep up",
  closed: "is closed",
  query_failed: "refused a query",
}

export const failureOf = (database: string, fault: StoreFailedReason, cause: string): StoreFailed =>
  new StoreFailed(fault, `The database ${database} ${SUMMARIES[fault]}: ${cause.replace(/\.$/, "")}.`)

export const hasFault = (error: StoreError, fault: StoreFailedReason): boolean =>
  error._tag === "StoreFailed" && error.reason === fault

export const isLocked = (error: StoreError): boolean => hasFault(error, "locked")

export const codeOf = (cause: unknown): string =>
  typeof cause === "object" && cause !== null && "code" in cause ? String(cause.code) : ""

/** Node's error for a host with several addresses has a code and no message. */
export const messageOf = (cause: unknown): string =>
  cause instanceof Error ? cause.message || codeOf(cause) : String(cause)
