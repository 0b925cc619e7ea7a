// What the app does to a stored root that need not be loaded: delete it, or put its own data on it or on a child.

import { type Json, UnknownId } from "@agent-rollcall/core"
import * as Effect from "effect/Effect"
import type { Database } from "./database.ts"
import { DeleteRefused, type StoreError } from "./errors.ts"
import type { Query } from "./tables.ts"
import type { Writing } from "./writing.ts"

export interface Edits {
  readonly delete: (rootId: string) => Effect.Effect<void, StoreError | UnknownId | DeleteRefused>
  readonly setAppData: (id: string, data: Json) => Effect.Effect<void, StoreError | UnknownId>
}

const REFUSALS = {
  at_work: "it is at work. Stop it and its background tasks first",
  held: "another host has it open",
  child: "it is a subagent, and only a whole root can be",
}

const refuse = (id: string, reason: keyof typeof REFUSALS) =>
  Effect.fail(new DeleteRefused(`${JSON.stringify(id)} cannot be deleted: ${REFUSALS[reason]}.`))

export function editsOf(database: Database, writerId: string, writing: Writing, flush: Query<void>): Edits {
  const { rollcall, journal, betweenBatches } = writing
  const known = (id: string): Effect.Effect<void, StoreError | UnknownId> =>
    typeof id === "string" ? flush : Effect.fail(new UnknownId(id))

  const deleteRoot = (rootId: string) =>
    Effect.gen(function* () {
      const missing = yield* database.patiently((tables) => tables.missingRoots([rootId]))
      if (missing.length > 0 && rollcall.root(rootId) === undefined) {
        const child = yield* database.patiently((tables) => tables.get(rootId))
        return yield* child === undefined ? Effect.fail(new UnknownId(rootId)) : refuse(rootId, "child")
      }
      if (!journal.mayDelete(rootId)) return yield* refuse(rootId, "at_work")
      const outcome = yield* database.patiently((tables) => tables.deleteRoot(writerId, rootId))
      if (outcome !== "deleted") return yield* refuse(rootId, outcome)
      journal.deleted(rootId)
    })

  const loadRootOf = (id: string) =>
    Effect.gen(function* () {
      const rootId = rollcall.get(id)?.rootId ?? (yield* database.patiently((tables) => tables.get(id)))?.rootId ?? id
      const summary = yield* database.patiently((tables) => tables.summary(rootId))
      if (summary === undefined && rollcall.root(rootId) === undefined) return yield* Effect.fail(new UnknownId(id))
      if (summary !== undefined) journal.storedRoots.load(summary)
      yield* flush
    })

  return {
    delete: (rootId) =>
      known(rootId).pipe(
        Effect.zipRight(betweenBatches(deleteRoot(rootId))),
        // A root that stays was held back meanwhile, and has not settled until it is loaded again.
        Effect.tapErrorTag("DeleteRefused", () => flush),
      ),
    setAppData: (id, data) =>
      known(id).pipe(
        Effect.zipRight(loadRootOf(id)),
        Effect.map(() => rollcall.setAppData(id, data)),
        Effect.zipRight(flush),
      ),
  }
}
