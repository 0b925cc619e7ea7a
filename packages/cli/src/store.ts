// The store is imported only here, and only on demand, so that a command with no --db loads no SQL.

import type { RootRecord, Task } from "@agent-rollcall/core"
import type { DurableRollcall, ReaderOptions, StoreOptions, StoreReader } from "@agent-rollcall/store-sql"
import { declareSoleUserOfSqlite } from "@agent-rollcall/store-sql/internal/sole-user"
import type { Listing } from "./listing.ts"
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
    // A command shows the roots of its own input.
    listedRoots: 0,
    db,
    tablePrefix,
    onError(error) {
      if (error._tag !== "StoreFailed" || !error.isPassing || noted.has(error.reason)) return
      noted.add(error.reason)
      note(`rollcall: trying again: ${error.message}`)
    },
  })
}

export async function withReader<A>(
  db: string,
  use: (reader: StoreReader) => Promise<A>,
  options: Omit<ReaderOptions, "db"> = {},
): Promise<A> {
  const { openReader } = await loadStore()
  const reader = await openReader({ ...options, db, tablePrefix })
  return use(reader).finally(reader.close)
}

const ROOTS_PER_PAGE = 1000

type RootReader = Pick<StoreReader, "root" | "queryRoots" | "tasks">

/** The records of these roots with their tasks, or else of all, oldest first. */
export async function storedRoots(reader: RootReader, ids?: Iterable<string>): Promise<Omit<Listing, "subagents">> {
  if (ids === undefined) {
    const pages = [await reader.queryRoots({ limit: ROOTS_PER_PAGE })]
    for (let cursor = pages[0]?.next; cursor; cursor = pages.at(-1)?.next) {
      pages.push(await reader.queryRoots({ limit: ROOTS_PER_PAGE, cursor }))
    }
    return { roots: pages.flatMap(({ roots }) => roots).toReversed(), tasks: await reader.tasks() }
  }
  const roots: Array<RootRecord> = []
  const tasks: Array<ReadonlyArray<Task>> = []
  for (const rootId of new Set(ids)) {
    const root = await reader.root(rootId)
    if (root !== undefined) roots.push(root)
    tasks.push(await reader.tasks({ rootId }))
  }
  return { roots, tasks: tasks.flat() }
}
