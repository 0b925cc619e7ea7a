// Each library for SQLite reports a fault in its own way.

import type { StoreFailedReason } from "../errors.ts"
import { codeOf, messageOf } from "./faults.ts"

/** The first match counts. */
const BY_CODE: ReadonlyArray<readonly [RegExp, StoreFailedReason]> = [
  [/^SQLITE_(BUSY|LOCKED|PROTOCOL|READONLY_RECOVERY)/, "locked"],
  // The last is how a full disk shows when the WAL's index grows.
  [/^SQLITE_(FULL|IOERR_WRITE|IOERR_SHMSIZE)/, "disk_full"],
  [/^SQLITE_CORRUPT/, "corrupt"],
  [/^SQLITE_NOTADB/, "foreign_database"],
  [/^SQLITE_(CANTOPEN|PERM|READONLY)/, "cannot_open"],
]

/** For the faults of a library itself, which have no code of SQLite's. */
const BY_MESSAGE: ReadonlyArray<readonly [RegExp, StoreFailedReason]> = [
  [/connection is busy/, "locked"],
  [/is not open|closed database|database has closed/i, "closed"],
]

/** node:sqlite gives only the number. Its low byte is the primary code. */
const NAMES: Readonly<Record<number, string>> = {
  3: "PERM",
  5: "BUSY",
  6: "LOCKED",
  8: "READONLY",
  11: "CORRUPT",
  13: "FULL",
  14: "CANTOPEN",
  15: "PROTOCOL",
  26: "NOTADB",
  264: "READONLY_RECOVERY",
  778: "IOERR_WRITE",
  4874: "IOERR_SHMSIZE",
}

/** A fault that Rollcall finds by itself. */
export class SqliteFault extends Error {
  readonly reason: StoreFailedReason

  constructor(reason: StoreFailedReason, message: string) {
    super(message)
    this.reason = reason
  }
}

export function reasonOf(cause: unknown): StoreFailedReason {
  if (cause instanceof SqliteFault) return cause.reason
  const { errcode } = Object(cause)
  const code = typeof errcode === "number" ? `SQLITE_${NAMES[errcode] ?? NAMES[errcode & 0xff]}` : codeOf(cause)
  const match =
    BY_CODE.find(([pattern]) => pattern.test(code)) ?? BY_MESSAGE.find(([pattern]) => pattern.test(messageOf(cause)))
  return match?.[1] ?? "query_failed"
}
