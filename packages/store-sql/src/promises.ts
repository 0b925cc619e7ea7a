// A host and a reader behind promises.

import type { Rollcall, SubagentEvent } from "@agent-rollcall/core"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import type { DurableRollcall, StoreReader } from "./api.ts"
import type { StoreError } from "./errors.ts"
import type { Host, Reading } from "./host.ts"
import type { Cursor } from "./log.ts"
import { run } from "./timing.ts"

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

export const plainReading = (reading: Reading): Omit<StoreReader, "close"> => ({
  get: (id) => run(reading.get(id)),
  query: (selection) => run(reading.query(selection)),
  roots: (filter) => run(reading.roots(filter)),
  ...reading.overview,
  view: (rootId) => run(reading.view(rootId)),
  log: (options) => ({ [Symbol.asyncIterator]: () => iterate(reading.log(options), options?.signal) }),
  follow: (options) => ({ [Symbol.asyncIterator]: () => iterate(reading.follow(options), options?.signal) }),
})

/** Its `close` leaves the store open, which its owner closes. */
export const plainRollcall = ({
  rollcall,
  reading,
  upkeep,
  edits,
  stop,
}: Host): Rollcall & Pick<DurableRollcall, "store"> => ({
  ...rollcall,
  stop: (id, options) => run(stop(id, options)),
  store: {
    ...plainReading(reading),
    recovered: upkeep.recovered,
    recover: () => run(upkeep.recover),
    prune: async (options) => run(upkeep.prune(options)),
    delete: (rootId) => run(edits.delete(rootId)),
    setAppData: (id, data) => run(edits.setAppData(id, data)),
    digests: () => run(upkeep.digests),
    hasReplayed: (digest) => run(upkeep.hasReplayed(digest)),
    markReplayed: (digest, rootIds) => run(upkeep.markReplayed(digest, rootIds)),
  },
})

export async function acquire<A>(open: Effect.Effect<A, StoreError, Scope.Scope>): Promise<[A, () => Promise<void>]> {
  const scope = Effect.runSync(Scope.make())
  const release = Scope.close(scope, Exit.void)
  const value = await run(Effect.onError(Scope.extend(open, scope), () => release))
  return [value, () => run(release)]
}

export async function durableRollcall(open: Effect.Effect<Host, StoreError, Scope.Scope>): Promise<DurableRollcall> {
  const [host, release] = await acquire(open)
  const { rollcall } = host
  let closing: Promise<void> | undefined
  const close: DurableRollcall["close"] = async ({ keepOpen = false } = {}) => {
    if (!keepOpen) rollcall.close()
    await rollcall.flush().finally(release)
  }
  return { ...plainRollcall(host), close: (closeOptions) => (closing ??= close(closeOptions)) }
}
