// Moves what the journal holds into the database, one batch at a time.

import type { Rollcall, RollcallOptions } from "@agent-rollcall/core"
import { type Batch, createJournaled, type Journal } from "@agent-rollcall/core/internal"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { closedFailure, type Database, isPassing } from "./database.ts"
import { type StoreError, StoreFailed } from "./errors.ts"
import type { Health } from "./health.ts"
import { idle, nextTurn, run } from "./timing.ts"

const CHECK_MS = 100
const NEWS_MS = 2000

export interface WritingOptions extends RollcallOptions {
  readonly writerId: string
  readonly listedRoots: number
  readonly onCommitted: () => void
}

export interface Writing {
  readonly rollcall: Rollcall
  readonly journal: Journal
  /** Runs while no batch is out, and nothing is being loaded. */
  readonly betweenBatches: <A, E>(work: Effect.Effect<A, E>) => Effect.Effect<A, E>
}

/** A Rollcall that is written to the database for as long as the scope lasts. */
export function startWriting(
  database: Database,
  health: Health,
  { writerId, listedRoots, onCommitted, ...options }: WritingOptions,
): Effect.Effect<Writing, StoreError, Scope.Scope> {
  return Effect.gen(function* () {
    const seq = yield* database.patiently((tables) => tables.latestSeq)
    const hasWork = yield* Effect.makeLatch()
    const betweenBatches = (yield* Effect.makeSemaphore(1)).withPermits(1)
    const childRows = (id: string) => run(database.patiently((tables) => tables.childRows(id)))
    const [rollcall, journal] = createJournaled(options, { seq, wake, childRows, listedRoots })
    let isCheckDue = false
    let batchNumber = 0

    function wake(): void {
      if (isCheckDue) return
      isCheckDue = true
      queueMicrotask(() => {
        isCheckDue = false
        checkSize()
        hasWork.unsafeOpen()
      })
    }

    function checkSize(): void {
      if (!journal.isOverflowing) return
      const message = `${journal.size} events and frames were waiting for the store. Await connection.room() before each frame.`
      health.fail(new StoreFailed("buffer_overflow", message))
    }

    const commit = (batch: Batch) =>
      Effect.gen(function* () {
        const number = ++batchNumber
        const firstSeq = yield* database.patiently((tables) => tables.commit(writerId, number, batch))
        if (typeof firstSeq !== "number") return void journal.refused(firstSeq)
        // Subscribers get the events of other hosts in their place among our own.
        const [followed, own] = [journal.followed(), { firstSeq, count: batch.events.length }]
        const news =
          followed.length === 0
            ? undefined
            : yield* database.patiently((tables) => tables.news(writerId, followed, own))
        journal.committed(firstSeq, news)
        onCommitted()
        return firstSeq
      })

    /** It loses nothing by failing, since it is asked again. */
    const listen = Effect.suspend(() => {
      const followed = journal.followed()
      if (followed.length === 0) return Effect.void
      return database
        .once((tables) => tables.news(writerId, followed), NEWS_MS)
        .pipe(
          Effect.map((news) => journal.heard(news)),
          Effect.catchIf(isPassing, () => Effect.void),
        )
    })

    /** Gives false if a part was refused. The app has a turn after each. */
    const commitAll = (first: Batch) =>
      Effect.gen(function* () {
        for (let batch: Batch | null = first; batch !== null; batch = journal.hasRest ? journal.take() : null) {
          if ((yield* commit(batch)) === undefined) return false
          if (journal.hasRest) yield* nextTurn
        }
        return true
      })

    const write = Effect.gen(function* () {
      yield* hasWork.close
      // Asked before the batch is taken, so that what is loaded includes all that came before the wish for it.
      const roots = journal.wanted()
      const batch = journal.take()
      if (batch === null) yield* listen
      else if (!(yield* commitAll(batch))) return
      if (roots.length > 0) journal.loaded(roots, yield* database.patiently((tables) => tables.trees(writerId, roots)))
    })

    // The frames that have already arrived join this batch, and a flood cannot starve the lease's timer.
    const round = hasWork.await.pipe(Effect.zipRight(nextTurn), Effect.zipRight(betweenBatches(write)))

    health.onFailure = (error) => journal.failed(error)
    if (health.failure !== null) return yield* Effect.fail(health.failure)
    yield* Effect.addFinalizer(() => Effect.sync(() => journal.closed(closedFailure())))
    yield* health.run(Effect.forever(round))
    // Neither a frame that changes nothing nor another host's commit wakes anybody.
    const check = (): void => (journal.followed().length > 0 ? wake() : checkSize())
    yield* health.run(Effect.forever(Effect.map(idle(CHECK_MS), check)))
    return { rollcall, journal, betweenBatches }
  })
}
