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

/** All that a store can fail with. */
export type StoreError = StoreFailed | LeaseLost
