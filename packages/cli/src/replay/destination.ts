import { createRollcall, type Rollcall, type Subagent } from "@agent-rollcall/core"
import { readInput } from "../input.ts"

export type Play = (rollcall: Rollcall, chunks: AsyncIterable<Uint8Array>) => Promise<void>

/** What recordings are replayed into. */
export interface Destination {
  readonly rollcall: Rollcall
  readonly take: (path: string, play: Play) => Promise<void>
  /** For saved sessions, which find and read their own files. */
  readonly takeSaved: (play: (rollcall: Rollcall) => Promise<void>) => Promise<void>
  /** The trees of the recordings taken so far. */
  readonly subagents: () => Promise<ReadonlyArray<Subagent>>
  readonly close: () => Promise<void>
}

function inMemory(): Destination {
  const rollcall = createRollcall()
  return {
    rollcall,
    take: (path, play) => play(rollcall, readInput(path)),
    takeSaved: (play) => play(rollcall),
    subagents: async () => rollcall.list(),
    close: async () => {},
  }
}

export const openDestination = async (options: { readonly db: string | undefined; readonly keepOpen: boolean }) =>
  options.db === undefined ? inMemory() : (await import("./stored.ts")).inStore(options.db, options.keepOpen)
