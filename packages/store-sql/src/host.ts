// A store, put together. Both the plain API and the Layers are thin faces of this.

import type { Rollcall, StopOptions, StopRefused, StopResult, Subagent, UnknownId } from "@agent-rollcall/core"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { DatabaseOptions, Db, LogOptions, StoreOptions } from "./api.ts"
import { type Access, type Database, openDatabase, type Query } from "./database.ts"
import type { StoreError } from "./errors.ts"
import { asStoreError, Health } from "./health.ts"
import { holdLease } from "./lease.ts"
import { type Cursor, followCursor, logCursor, LogNews } from "./log.ts"
import { serveMailbox } from "./mailbox.ts"
import { DEFAULT_LEASE_MS, wholeNumber } from "./options.ts"
import type { StoreReaderService, StoreService } from "./service.ts"
import { stopEverywhere } from "./stop.ts"
import { startWriter } from "./writer.ts"

export interface Reading extends Pick<StoreReaderService, "query" | "roots" | "view"> {
  readonly get: (id: string) => Query<Subagent | undefined>
  readonly log: (options?: LogOptions) => Cursor
  readonly follow: (options?: LogOptions) => Cursor
}

type Upkeep = Omit<StoreService, keyof StoreReaderService>

export interface Host {
  readonly rollcall: Rollcall
  readonly reading: Reading
  readonly upkeep: Upkeep
  readonly stop: (id: string, options?: StopOptions) => Effect.Effect<StopResult, UnknownId | StopRefused>
}

const readingOf = (database: Database, news: LogNews): Reading => ({
  get: (id) => database.patiently((tables) => tables.get(id)),
  query: (selection = {}) => database.patiently((tables) => tables.page(selection)),
  roots: (filter = {}) => database.patiently((tables) => tables.roots(filter)),
  view: (rootId) => database.patiently((tables) => tables.view(rootId)),
  log: (options) => logCursor(database, options),
  follow: (options) => followCursor(database, news, options),
})

export const openReading = (options: DatabaseOptions<Db>): Effect.Effect<Reading, StoreError, Scope.Scope> =>
  Effect.map(openDatabase(options, { readOnly: true }), (database) => readingOf(database, new LogNews()))

/** Closing the scope stops the writing and gives up the lease. Whoever closes it flushes first. */
export function openHost(
  options: StoreOptions<Db>,
  through?: Access["through"],
): Effect.Effect<Host, StoreError, Scope.Scope> {
  return Effect.gen(function* () {
    const { limits, clock, leaseMs = DEFAULT_LEASE_MS, recovers = true } = options
    wholeNumber("leaseMs", leaseMs, 1)
    const health = new Health(options.onError)
    const news = new LogNews()
    const database = yield* openDatabase(options, { readOnly: false, onRetry: health.tell, through })
    const now = () => clock?.now() ?? Date.now()
    const { writer, recover } = yield* holdLease(database, health, {
      leaseMs,
      now,
      recovers,
      onRecovered: news.announce,
    })
    const recovered = recovers ? yield* recover : []
    const writing = { limits, clock, writerId: writer.id, onCommitted: news.announce }
    const { rollcall, isMounted } = yield* startWriter(database, health, writing)
    yield* serveMailbox(database, health, writer.id, rollcall)

    // It also keeps a host that has failed, or was fenced off, from writing.
    const flush = Effect.tryPromise({ try: rollcall.flush, catch: asStoreError })
    const afterFlush = <A>(query: Query<A>): Query<A> => Effect.zipRight(flush, query)
    return {
      rollcall,
      reading: readingOf(database, news),
      stop: (id, stopOptions) => stopEverywhere({ database, writer, rollcall, isMounted }, id, stopOptions),
      upkeep: {
        recovered,
        recover: afterFlush(recover),
        prune: ({ olderThanMs }) =>
          Effect.flatMap(
            Effect.sync(() => wholeNumber("olderThanMs", olderThanMs, 0)),
            (age) => afterFlush(database.patiently((tables) => tables.prune(Date.now() - age))),
          ),
        digests: database.patiently((tables) => tables.digests),
        hasReplayed: (digest) => database.patiently((tables) => tables.hasDigest(digest)),
        markReplayed: (digest, rootIds) =>
          afterFlush(database.patiently((tables) => tables.addDigest(digest, rootIds))),
        flush,
      },
    }
  })
}
