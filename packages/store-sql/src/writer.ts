// Moves what the journal holds into the database, one batch at a time.

import type { Rollcall, RollcallOptions } from "@agent-rollcall/core"
import { createJournaled } from "@agent-rollcall/core/internal"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { closedFailure, type Database } from "./database.ts"
import { type StoreError, StoreFailed } from "./errors.ts"
import type { Health } from "./health.ts"
import { idle, nextTurn } from "./timing.ts"

const OVERFLOW_FACTOR = 10
const OVERFLOW_CHECK_MS = 100

export interface WriterOptions extends RollcallOptions {
  readonly writerId: string
  readonly onCommitted: () => void
}

/** A Rollcall that is written to the database for as long as the scope lasts. */
export function startWriter(
  database: Database,
  health: Health,
  { writerId, onCommitted, ...options }: WriterOptions,
): Effect.Effect<Rollcall, StoreError, Scope.Scope> {
  return Effect.gen(function* () {
    const seq = yield* database.patiently((tables) => tables.latestSeq)
    const hasWork = yield* Effect.makeLatch()
    const [rollcall, journal] = createJournaled(options, { seq, wake })
    const capacity = rollcall.limits.uncommitted * OVERFLOW_FACTOR
    let isCheckDue = false
    let isClosed = false
    let batchNumber = 0

    function wake(): void {
      if (isCheckDue) return
      isCheckDue = true
      queueMicrotask(() => {
        isCheckDue = false
        if (isClosed) return journal.failed(closedFailure())
        checkSize()
        hasWork.unsafeOpen()
      })
    }

    function checkSize(): void {
      if (journal.size <= capacity) return
      const message = `More than ${capacity} events and frames were waiting for the store. Await flush() whenever isFull().`
      health.fail(new StoreFailed("buffer_overflow", message))
    }

    const round = Effect.gen(function* () {
      yield* hasWork.await
      // The frames that have already arrived join this batch, and a flood cannot starve the lease's timer.
      yield* nextTurn
      yield* hasWork.close
      // Asked before the batch is taken, so that what is loaded includes all that came before the wish for it.
      const roots = journal.wanted()
      const batch = journal.take()
      if (batch !== null) {
        const number = ++batchNumber
        journal.committed(yield* database.patiently((tables) => tables.commit(writerId, number, batch)))
        onCommitted()
      }
      if (roots.length > 0) journal.loaded(roots, yield* database.patiently((tables) => tables.trees(roots)))
    })

    health.onFailure = (error) => journal.failed(error)
    if (health.failure !== null) return yield* Effect.fail(health.failure)
    yield* Effect.addFinalizer(() =>
      Effect.sync(() => {
        isClosed = true
        // Only a change that is too late to be stored is worth a diagnostic.
        if (journal.size > 0 || journal.take() !== null || journal.wanted().length > 0) journal.failed(closedFailure())
      }),
    )
    yield* health.run(Effect.forever(round))
    // Frames that wait for a tree to load wake nobody.
    yield* health.run(Effect.forever(Effect.map(idle(OVERFLOW_CHECK_MS), checkSize)))
    return rollcall
  })
}
