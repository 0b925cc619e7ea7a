// The store behind promises.

import type { SubagentEvent } from "@agent-rollcall/core"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import type { DatabaseOptions, DurableRollcall, StoreOptions, StoreReader } from "./api.ts"
import type { StoreError } from "./errors.ts"
import { openHost, openReading, type Reading } from "./host.ts"
import type { Cursor } from "./log.ts"
import { run } from "./run.ts"

async function* iterate(cursor: Cursor, signal: AbortSignal | undefined): AsyncGenerator<SubagentEvent> {
  const unlessAborted = (error: unknown): null => {
    if (signal?.aborted) return null
    throw error
  }
  while (!signal?.aborted) {
    const events = await run(cursor, signal).catch(unlessAborted)
    if (events === null) return
    for (const event of events) {
      if (signal?.aborted) return
      yield event
    }
  }
}

const plainReading = (reading: Reading): Omit<StoreReader, "close"> => ({
  get: (id) => run(reading.get(id)),
  query: (selection) => run(reading.query(selection)),
  roots: (filter) => run(reading.roots(filter)),
  view: (rootId) => run(reading.view(rootId)),
  log: (options) => ({ [Symbol.asyncIterator]: () => iterate(reading.log(options), options?.signal) }),
  follow: (options) => ({ [Symbol.asyncIterator]: () => iterate(reading.follow(options), options?.signal) }),
})

async function acquire<A>(open: Effect.Effect<A, StoreError, Scope.Scope>): Promise<[A, () => Promise<void>]> {
  const scope = Effect.runSync(Scope.make())
  const release = Scope.close(scope, Exit.void)
  const value = await run(Effect.onError(Scope.extend(open, scope), () => release))
  return [value, () => run(release)]
}

/** Opens the store, or creates it, and closes the children that dead hosts left open. Rejects with a `StoreError`. */
export async function openRollcall(options: StoreOptions): Promise<DurableRollcall> {
  const [{ rollcall, reading, upkeep, stop }, release] = await acquire(openHost(options))
  let closing: Promise<void> | undefined
  const close: DurableRollcall["close"] = async ({ keepOpen = false } = {}) => {
    if (!keepOpen) rollcall.close()
    await rollcall.flush().finally(release)
  }
  return {
    ...rollcall,
    stop: (id, stopOptions) => run(stop(id, stopOptions)),
    close: (closeOptions) => (closing ??= close(closeOptions)),
    store: {
      ...plainReading(reading),
      recovered: upkeep.recovered,
      recover: () => run(upkeep.recover),
      prune: async (pruneOptions) => run(upkeep.prune(pruneOptions)),
      hasReplayed: (digest) => run(upkeep.hasReplayed(digest)),
      markReplayed: (digest, rootIds) => run(upkeep.markReplayed(digest, rootIds)),
    },
  }
}

/** Never writes, and never creates the database. Rejects with a `StoreError`. */
export async function openReader(options: DatabaseOptions): Promise<StoreReader> {
  const [reading, close] = await acquire(openReading(options))
  return { ...plainReading(reading), close }
}
