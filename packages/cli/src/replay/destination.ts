import { createRollcall, type Rollcall, type Subagent } from "@agent-rollcall/core"
import type { Flags } from "../usage/flags.ts"
import type { Reading } from "./input.ts"

/** What recordings are replayed into. */
export interface Destination {
  readonly rollcall: Rollcall
  /** The store, if they go into one. */
  readonly db?: string
  /** The trees of the recordings taken so far. */
  readonly subagents: () => Promise<ReadonlyArray<Subagent>>
  readonly close: () => Promise<void>
}

function inMemory(): Destination {
  const rollcall = createRollcall()
  return {
    rollcall,
    subagents: async () => rollcall.list(),
    close: async () => {},
  }
}

/** A store is opened only for input that may be read, so that a mistyped path leaves no new store behind. */
export async function openDestination(
  paths: ReadonlyArray<string>,
  options: Reading & Flags<"db" | "follow">,
): Promise<Destination> {
  if (options.db === undefined) return inMemory()
  const [{ mayBeRead }, { inStore }] = await Promise.all([import("./probe.ts"), import("./stored.ts")])
  for (const path of paths) if (await mayBeRead(path, options)) return inStore(options.db, options.keepOpen)
  return inMemory()
}
