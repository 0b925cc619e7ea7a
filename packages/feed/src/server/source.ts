// What differs between a Rollcall and a store, as the source of a feed.

import type { RootRecord, Task } from "@agent-rollcall/core"
import type { FeedSource, LiveSource, StoredSource } from "./api.ts"

/** How often a store is asked for what its log does not tell. */
export const POLL_MS = 1000
const ROOTS_AT_ONCE = 1000

/** Where the records come from: a Rollcall's store, if it has one. */
export const treeOf = (source: FeedSource): FeedSource => ("store" in source && source.store) || source

/** What this process holds, which a store has only once it is committed. */
export const memoryOf = (source: FeedSource): LiveSource | undefined => ("subscribe" in source ? source : undefined)

/** Null if the source tells of every change. Other hosts write to a store. */
export const pollMsOf = (source: FeedSource): number | null => ("subscribe" in source ? null : POLL_MS)

/** Reads one root and its tasks, or all. */
export type OverviewReader = (
  rootId?: string,
) => Promise<{ readonly roots: ReadonlyArray<RootRecord>; readonly tasks: ReadonlyArray<Task> }>

async function allRoots(source: LiveSource | StoredSource): Promise<ReadonlyArray<RootRecord>> {
  if ("subscribe" in source) return source.roots?.() ?? []
  const newestFirst: Array<RootRecord> = []
  let cursor: string | undefined
  do {
    const page = await source.queryRoots?.({ limit: ROOTS_AT_ONCE, cursor })
    newestFirst.push(...(page?.roots ?? []))
    cursor = page?.next ?? undefined
  } while (cursor !== undefined)
  return newestFirst.reverse()
}

/** A Rollcall with a store lists the stored roots itself. Undefined for a source of the app's own that has none. */
export function overviewReaderOf(source: FeedSource): OverviewReader | undefined {
  const canList = "subscribe" in source ? source.roots : source.queryRoots
  if (!canList || !source.root || !source.tasks) return undefined
  return async (rootId) => ({
    roots: rootId === undefined ? await allRoots(source) : [(await source.root?.(rootId)) ?? []].flat(),
    tasks: (await source.tasks?.({ rootId })) ?? [],
  })
}
