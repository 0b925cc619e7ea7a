// Each message names the database and the cause, and never holds a password.

import { brand } from "@agent-rollcall/core/internal"

/** Why a store failed. A full disk, a lock and a lost connection may pass, and are retried. */
export type StoreFailedReason =
  | "disk_full"
  | "locked"
  | "connection_lost"
  | "corrupt"
  | "cannot_open"
  | "newer_version"
  | "foreign_database"
  | "buffer_overflow"
  | "closed"
  | "query_failed"

const PASSING: ReadonlySet<StoreFailedReason> = new Set(["disk_full", "locked", "connection_lost"])

/** The database could not be opened, read or written. */
export class StoreFailed extends Error {
  static {
    brand(this, "StoreFailed")
  }
  readonly _tag = "StoreFailed"
  override readonly name = "StoreFailed"
  readonly reason: StoreFailedReason

  constructor(reason: StoreFailedReason, message: string) {
    super(message)
    this.reason = reason
  }

  /** Whether the same operation may work later. */
  get isPassing(): boolean {
    return PASSING.has(this.reason)
  }
}

/** This host was silent past its lease, and another has closed its children. It can store nothing more. */
export class LeaseLost extends Error {
  static {
    brand(this, "LeaseLost")
  }
  readonly _tag = "LeaseLost"
  override readonly name = "LeaseLost"

  constructor() {
    super("This host lost its lease on the store, and its open children were closed. Open the store again.")
  }
}

/** A root was not deleted, and the message says why. */
export class DeleteRefused extends Error {
  static {
    brand(this, "DeleteRefused")
  }
  readonly _tag = "DeleteRefused"
  override readonly name = "DeleteRefused"
}

/** All that a store can fail with. */
export type StoreError = StoreFailed | LeaseLost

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
export const causeOf = (cause: unknown): string =>
  cause instanceof Error ? cause.message || codeOf(cause) : String(cause)
