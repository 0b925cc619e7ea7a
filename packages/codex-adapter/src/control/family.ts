// Finds the descendants of a thread, announced or not.

import type { Fields, Memory } from "@agent-rollcall/core/adapter"
import { refusals } from "../context.ts"
import { noteParent } from "../threads.ts"
import type { Thread } from "../wire.ts"
import { type Asker, fetchThread, listAll, mapFew, threadsIn, unlessRefused } from "./ask.ts"

/** After so many, a thread is not read again until it shows a new status. */
const MOST_REFUSALS = 3

/** The readings that are under way on each connection, so that Stops and closes at the same time share them. */
const readings = new WeakMap<Memory, Map<string, Promise<void>>>()

/** Once it has resolved, the thread's parent is in memory. */
export function learnParent(asker: Asker, id: string): Promise<void> {
  const underWay = readings.get(asker.local) ?? new Map<string, Promise<void>>()
  readings.set(asker.local, underWay)
  const read = async (): Promise<void> => noteParent(asker, { ...(await fetchThread(asker.request, id)), id })
  const reading = underWay.get(id) ?? read().finally(() => underWay.delete(id))
  underWay.set(id, reading)
  return reading
}

async function learnParentUnlessRefused(asker: Asker, id: string): Promise<void> {
  const count = Number(refusals.get(asker.local, id) ?? 0)
  if (count >= MOST_REFUSALS) return
  await learnParent(asker, id).catch((error) => {
    unlessRefused(error)
    refusals.set(asker.local, id, String(count + 1))
  })
}

export const listLoaded = async ({ request }: Asker): Promise<Array<string>> =>
  (await listAll(request, "thread/loaded/list", {})).filter((id) => typeof id === "string")

/** Those of `ids` that descend from `top`, and the threads between. A thread is read only while its parent is unknown. */
export async function descendantsAmong(asker: Asker, top: string, ids: ReadonlyArray<string>): Promise<Array<string>> {
  const lines = await mapFew(ids, async (start) => {
    const line = new Set<string>()
    let id: string | undefined = start
    for (; id && id !== top && !line.has(id); id = asker.local.get(`parent:${id}`)) {
      line.add(id)
      if (asker.local.get(`parent:${id}`) === undefined) await learnParentUnlessRefused(asker, id)
    }
    return id === top ? [...line].reverse() : []
  })
  return [...new Set(lines.flat())]
}

/** It needs no experimental API, and shows ephemeral threads too. Whatever is at work is loaded. */
export const loadedUnder = async (asker: Asker, top: string): Promise<Array<string>> =>
  descendantsAmong(asker, top, await listLoaded(asker))

/** The saved descendants, loaded, archived or neither. Empty without the experimental API. */
export async function savedUnder(asker: Asker, top: string): Promise<Array<Thread>> {
  const list = async (filter: Fields) =>
    (await listAll(asker.request, "thread/list", { ancestorThreadId: top, ...filter }).catch(unlessRefused)) ?? []
  // In this order, so that one which is archived meanwhile is in the second.
  const threads = threadsIn([...(await list({})), ...(await list({ archived: true }))])
  for (const thread of threads) noteParent(asker, thread)
  return threads
}
