// Keeps a host's list of the stored roots that it has not loaded: first those from before it, then what others change.

import type { StoredRoots } from "@agent-rollcall/core/internal"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { type Database, isPassing } from "./database.ts"
import type { StoreError } from "./errors.ts"
import type { Health } from "./health.ts"

export const DEFAULT_LISTED_ROOTS = 1000

const POLL_MS = 1000
/** Of trees that have no summary, one round reads about so many rows. The rest wait for the next. */
const ROWS_PER_ROUND = 10_000
const KEEP_MS = 2000

export function listStoredRoots(
  database: Database,
  health: Health,
  shelf: StoredRoots,
  { writerId, limit }: { readonly writerId: string; readonly limit: number },
): Effect.Effect<void, StoreError, Scope.Scope> {
  let seen = { version: 0, removals: 0 }
  let left: ReadonlyArray<string> = []

  const round = (ask: Database["once"]) =>
    Effect.gen(function* () {
      const show = shelf.expect()
      const { roots: changed, ...latest } = yield* ask((tables) => tables.changedRoots(writerId, { ...seen, limit }))
      const keys = [...new Set([...changed, ...left])].slice(0, limit)
      if (keys.length > 0) {
        const listed = yield* ask((tables) => tables.listRoots(keys, ROWS_PER_ROUND))
        show(listed.roots)
        left = listed.left
        // It only saves the next reader the work.
        const keep = database.once((tables) => tables.keepSummaries(listed.made), KEEP_MS)
        if (listed.made.length > 0) yield* Effect.catchIf(keep, isPassing, () => Effect.void)
      }
      const ids = latest.removals === seen.removals ? [] : shelf.ids()
      if (ids.length > 0) shelf.remove(yield* ask((tables) => tables.missingRoots(ids)))
      seen = latest
    })

  return Effect.zipRight(round(database.patiently), health.every(POLL_MS, round(database.once)))
}
