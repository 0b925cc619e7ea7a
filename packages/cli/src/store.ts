// The store is imported only here, and only on demand, so that a command with no --db loads no SQL.

import type { DurableRollcall, StoreOptions, StoreReader } from "@agent-rollcall/store-sql"
import { declareSoleUserOfSqlite } from "@agent-rollcall/store-sql/internal/sole-user"
import { warn } from "./terminal/output.ts"

const tablePrefix = process.env.ROLLCALL_TABLE_PREFIX || undefined

function loadStore() {
  declareSoleUserOfSqlite()
  return import("@agent-rollcall/store-sql")
}

/** A passing fault is noted once while it is retried. Any other ends the command, which then says it. */
export async function openStore(
  db: string,
  note = warn,
  options: Omit<StoreOptions, "db"> = {},
): Promise<DurableRollcall> {
  const { openRollcall } = await loadStore()
  const noted = new Set<string>()
  return openRollcall({
    ...options,
    db,
    tablePrefix,
    onError(error) {
      if (error._tag !== "StoreFailed" || !error.isPassing || noted.has(error.reason)) return
      noted.add(error.reason)
      note(`rollcall: trying again: ${error.message}`)
    },
  })
}

export async function withReader<A>(db: string, use: (reader: StoreReader) => Promise<A>): Promise<A> {
  const { openReader } = await loadStore()
  const reader = await openReader({ db, tablePrefix })
  return use(reader).finally(reader.close)
}
