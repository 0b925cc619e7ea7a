// Reading the log from any `seq`, a page at a time.

import type { SubagentEvent } from "@agent-rollcall/core"
import * as Effect from "effect/Effect"
import type { LogOptions } from "./api.ts"
import { type Database, wholeNumber } from "./database.ts"
import { hasFault } from "./errors.ts"
import type { Query } from "./tables.ts"

const PAGE_SIZE = 1000
const POLL_MS = 100

/** Each run gives the next events, which may be none, or null at the end. */
export type Cursor = Query<ReadonlyArray<SubagentEvent> | null>

/** Tells followers of this process's own commits, which they need not poll for. */
export class LogNews {
  count = 0
  readonly #waiters = new Set<() => void>()

  readonly announce = (): void => {
    this.count++
    for (const wake of this.#waiters) wake()
  }

  /** Waits for news since `count` was `seen`, or until it is time to poll. */
  since(seen: number): Effect.Effect<void> {
    return Effect.async((resume) => {
      const cancel = (): void => {
        clearTimeout(timer)
        this.#waiters.delete(wake)
      }
      const wake = (): void => {
        cancel()
        resume(Effect.void)
      }
      const timer = setTimeout(wake, this.count === seen ? POLL_MS : 0)
      this.#waiters.add(wake)
      return Effect.sync(cancel)
    })
  }
}

/** Ends where the log ended when it was first read. */
export function logCursor(database: Database, { after = 0, rootId }: LogOptions = {}): Cursor {
  let position = wholeNumber("after", after, 0)
  let knownEnd: number | undefined
  return Effect.gen(function* () {
    const end = (knownEnd ??= yield* database.patiently((tables) => tables.latestSeq))
    if (position >= end) return null
    const page = yield* database.patiently((tables) => tables.eventsAfter(position, { rootId, limit: PAGE_SIZE }))
    // The last events may have been pruned.
    position = page.through > position ? page.through : end
    return page.events.filter(({ seq }) => seq <= end)
  })
}

/** Ends when the store is closed. */
export function followCursor(database: Database, news: LogNews, { after = 0, rootId }: LogOptions = {}): Cursor {
  let position = wholeNumber("after", after, 0)
  return Effect.gen(function* () {
    const seen = news.count
    const page = yield* database.patiently((tables) => tables.eventsAfter(position, { rootId, limit: PAGE_SIZE }))
    if (page.through > position) position = page.through
    else yield* news.since(seen)
    return page.events
  }).pipe(
    Effect.catchIf(
      (error) => hasFault(error, "closed"),
      () => Effect.succeed(null),
    ),
  )
}
