// Finds the descendants of a thread, announced or not.

import { noteParent } from "../threads.ts"
import type { Thread } from "../wire.ts"
import { type Asker, fetchThread, listAll, mapFew, threadsIn, unlessRefused } from "./ask.ts"

export const listLoaded = async ({ request }: Asker): Promise<Array<string>> =>
  (await listAll(request, "thread/loaded/list", {})).filter((id) => typeof id === "string")

/** Those of `ids` that descend from `top`, and the threads between. A thread is read only while its parent is unknown. */
export async function descendantsAmong(asker: Asker, top: string, ids: ReadonlyArray<string>): Promise<Array<string>> {
  const lines = await mapFew(ids, async (start) => {
    const line = new Set<string>()
    let id: string | undefined = start
    for (; id && id !== top && !line.has(id); id = asker.local.get(`parent:${id}`)) {
      line.add(id)
      if (asker.local.get(`parent:${id}`) !== undefined) continue
      const thread = await fetchThread(asker.request, id).catch(unlessRefused)
      if (thread !== undefined) noteParent(asker, thread)
    }
    return id === top ? [...line].reverse() : []
  })
  return [...new Set(lines.flat())]
}

/** It needs no experimental API, and shows ephemeral threads too. Whatever is at work is loaded. */
export const loadedUnder = async (asker: Asker, top: string): Promise<Array<string>> =>
  descendantsAmong(asker, top, await listLoaded(asker))

/** The saved descendants, loaded or not. Empty without the experimental API. */
export async function savedUnder(asker: Asker, top: string): Promise<Array<Thread>> {
  const listed = await listAll(asker.request, "thread/list", { ancestorThreadId: top }).catch(unlessRefused)
  const threads = threadsIn(listed ?? [])
  for (const thread of threads) noteParent(asker, thread)
  return threads
}
