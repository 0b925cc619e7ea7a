// What any reader can ask about roots, tasks, transcripts and totals. The Effect 3 face has none of it.

import { UnknownId } from "@agent-rollcall/core"
import { matcherOf, type StoredTree, transcriptReader } from "@agent-rollcall/core/internal"
import type { Db, ReaderOptions, SqlPool, StoreReader } from "./api.ts"
import type { Database } from "./database.ts"
import { hostlessRoots, newWriter } from "./lease.ts"
import type { Query, Tables } from "./tables.ts"
import { run } from "./timing.ts"

export type Overview = Pick<
  StoreReader,
  "root" | "queryRoots" | "tasks" | "hostless" | "transcript" | "subtreeUsage" | "spending"
>

export function overviewOf(database: Database, options: ReaderOptions<Db | SqlPool>): Overview {
  const ask = <A>(query: (tables: Tables) => Query<A>): Promise<A> => run(database.patiently(query))
  const summaryOf = async (id: string) => (typeof id === "string" ? ask((tables) => tables.summary(id)) : undefined)

  async function treeOf(id: string): Promise<StoredTree> {
    const tree = typeof id === "string" ? await ask((tables) => tables.treeOf(id)) : undefined
    if (!tree?.has(id)) throw new UnknownId(id)
    return tree
  }

  return {
    root: async (id) => (await summaryOf(id))?.record,
    queryRoots: (page = {}) => ask((tables) => tables.rootPage(page)),
    tasks: async (filter = {}) => (await ask((tables) => tables.tasks(filter.rootId))).filter(matcherOf(filter)),
    hostless: async () => hostlessRoots(await ask((tables) => tables.openWork), newWriter()),
    transcript: transcriptReader((id) => ask((tables) => tables.childRows(id)), options),
    subtreeUsage: async (id) => (await treeOf(id)).subtreeUsage(id),
    spending: async (id) => (await summaryOf(id))?.record.tree ?? (await treeOf(id)).spending(id),
  }
}
