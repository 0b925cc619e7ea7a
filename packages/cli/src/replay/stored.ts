// Replaying into a store. It is imported only for a command with --db.

import { createRollcall, type RollcallOptions, type Subagent } from "@agent-rollcall/core"
import { subagentCount } from "@agent-rollcall/feed/internal/display"
import { replayPath } from "@agent-rollcall/node"
import { isSavedPath } from "@agent-rollcall/node/internal"
import { stat } from "node:fs/promises"
import { listingOf } from "../listing.ts"
import { openStore } from "../store.ts"
import { warn } from "../terminal/output.ts"
import { type Destination, type InputOptions, STDIN } from "./input.ts"

/** Whether a replay would get anything from `path`. It reads in silence, and only as far as the first subagent. */
export async function mayBeRead(path: string, reading: InputOptions & { readonly follow: boolean }): Promise<boolean> {
  if (path === STDIN) return true
  if (reading.follow) return isSavedPath(path, reading)
  const stats = await stat(path).catch(() => null)
  // A pipe can be read only once.
  if (stats !== null && !stats.isFile() && !stats.isDirectory()) return true

  const { adapters, provider, filters } = reading
  const aside = createRollcall()
  const found = new AbortController()
  aside.subscribe(() => found.abort())
  try {
    await replayPath(aside, path, { ...filters, adapters, provider, signal: found.signal })
    return true
  } catch {
    return found.signal.aborted
  } finally {
    aside.close()
  }
}

export async function inStore(db: string, keepOpen: boolean, settings: RollcallOptions): Promise<Destination> {
  // A recovery would end what the last replay was told to keep open.
  const rollcall = await openStore(db, warn, { ...settings, recovers: !keepOpen })
  const { length: closed } = rollcall.store.recovered
  if (closed > 0) warn(`rollcall: closed ${subagentCount(closed)} whose host is gone.`)
  return {
    rollcall,
    db,
    async listing() {
      const trees: Array<ReadonlyArray<Subagent>> = []
      for (const rootId of new Set(rollcall.list().map((subagent) => subagent.rootId))) {
        trees.push((await rollcall.store.view(rootId)).subagents)
      }
      return { ...listingOf(rollcall), subagents: trees.flat() }
    },
    close: () => rollcall.close({ keepOpen }),
  }
}
