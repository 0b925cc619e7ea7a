// A recording with no timestamps cannot be told from new work by its frames, so the store remembers files by digest.

import { createRollcall, isOpen, type Subagent } from "@agent-rollcall/core"
import { createHash, type Hash } from "node:crypto"
import { stat } from "node:fs/promises"
import { readInput, STDIN } from "../input.ts"
import { subagentCount } from "../phrases.ts"
import { openStore } from "../store/open.ts"
import { warn } from "../terminal/output.ts"
import type { Destination, Play } from "./destination.ts"

/** A replay that left children open is remembered apart, so that a full one can still follow. */
const leftOpen = (digest: string) => `open:${digest}`

/** Null for a pipe, which can be read only once. */
async function digestOf(path: string): Promise<string | null> {
  if (path === STDIN || !(await stat(path).catch(() => null))?.isFile()) return null
  const hash = createHash("sha256")
  for await (const chunk of readInput(path)) hash.update(chunk)
  return hash.digest("hex")
}

async function* hashing(chunks: AsyncIterable<Uint8Array>, hash: Hash): AsyncGenerator<Uint8Array> {
  for await (const chunk of chunks) {
    hash.update(chunk)
    yield chunk
  }
}

export async function inStore(db: string, keepOpen: boolean): Promise<Destination> {
  const rollcall = await openStore(db)
  const { length: closed } = rollcall.store.recovered
  if (closed > 0) warn(`rollcall: closed ${subagentCount(closed)} whose host is gone.`)
  const { store } = rollcall
  const shownRoots = new Set<string>()

  async function isKnown(path: string): Promise<boolean> {
    const digest = await digestOf(path)
    if (digest === null) return false
    return (await store.hasReplayed(digest)) || (keepOpen && (await store.hasReplayed(leftOpen(digest))))
  }

  async function takeNew(path: string, play: Play): Promise<void> {
    // Hashed again, since the file may have grown.
    const hash = createHash("sha256")
    const changedRoots = new Set<string>()
    const unsubscribe = rollcall.subscribe(({ subagent }) => changedRoots.add(subagent.rootId))
    try {
      await play(rollcall, hashing(readInput(path), hash))
    } finally {
      unsubscribe()
      for (const { rootId } of rollcall.list()) shownRoots.add(rootId)
    }
    // One that changed nothing may have been read as the wrong provider's.
    if (changedRoots.size === 0) return
    const rootIds = [...changedRoots]
    const digest = hash.digest("hex")
    const isWhole = !rootIds.some((rootId) => rollcall.list({ rootId }).some(({ status }) => isOpen(status)))
    await store.markReplayed(isWhole ? digest : leftOpen(digest), rootIds)
  }

  /** Played aside, for its diagnostics and to learn which trees are its own. */
  async function takeKnown(path: string, play: Play): Promise<void> {
    const aside = createRollcall()
    await play(aside, readInput(path))
    const oneOfEachRoot = new Map(aside.list().map(({ rootId, id }) => [rootId, id]))
    // The store knows a resumed root by the id that it had first.
    for (const [rootId, id] of oneOfEachRoot) shownRoots.add((await store.get(id))?.rootId ?? rootId)
    aside.close()
  }

  return {
    rollcall,
    db,
    take: async (path, play) => ((await isKnown(path)) ? takeKnown(path, play) : takeNew(path, play)),
    takeSaved: (play) => play(rollcall).finally(() => rollcall.list().forEach(({ rootId }) => shownRoots.add(rootId))),
    async subagents() {
      const trees: Array<ReadonlyArray<Subagent>> = []
      for (const rootId of shownRoots) trees.push((await store.view(rootId)).subagents)
      return trees.flat()
    },
    close: () => rollcall.close({ keepOpen }),
  }
}
