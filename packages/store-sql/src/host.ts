// A store, put together. Both the plain API and the Effect 3 Layers are thin faces of this.

import type {
  Rollcall,
  StopOptions,
  StopRefused,
  StopResult,
  Subagent,
  SubagentEvent,
  UnknownId,
  View,
} from "@agent-rollcall/core"
import * as Effect from "effect/Effect"
import type * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import type * as Stream from "effect/Stream"
import type {
  Db,
  LogOptions,
  QueryOptions,
  QueryPage,
  ReaderOptions,
  RootFilter,
  SqlPool,
  StoredRoot,
  StoreOptions,
} from "./api.ts"
import { type Database, type DatabaseAccess, DEFAULT_LEASE_MS, openDatabase, wholeNumber } from "./database.ts"
import { type Edits, editsOf } from "./edits.ts"
import type { StoreError } from "./errors.ts"
import { asStoreError, Health } from "./health.ts"
import { holdLease } from "./lease.ts"
import { DEFAULT_LISTED_ROOTS, listStoredRoots } from "./listing.ts"
import { type Cursor, followCursor, logCursor, LogNews } from "./log.ts"
import { type Overview, overviewOf } from "./overview.ts"
import { serveMailbox, stopEverywhere } from "./stop.ts"
import type { Query } from "./tables.ts"
import { startWriting } from "./writing.ts"

/** The Effect face of the plain `StoreReader`, whose methods say what each of these does. */
export interface StoreReaderService {
  readonly get: (id: string) => Effect.Effect<Option.Option<Subagent>, StoreError>
  readonly query: (options?: QueryOptions) => Effect.Effect<QueryPage, StoreError>
  readonly roots: (filter?: RootFilter) => Effect.Effect<ReadonlyArray<StoredRoot>, StoreError>
  readonly view: (rootId?: string) => Effect.Effect<View, StoreError>
  readonly log: (options?: LogOptions) => Stream.Stream<SubagentEvent, StoreError>
  readonly follow: (options?: LogOptions) => Stream.Stream<SubagentEvent, StoreError>
}

/** The Effect face of the plain `Store`, and of its Rollcall's `flush`. */
export interface StoreService extends StoreReaderService {
  readonly recovered: ReadonlyArray<Subagent>
  readonly recover: Effect.Effect<ReadonlyArray<Subagent>, StoreError>
  readonly prune: (options: { readonly olderThanMs: number }) => Effect.Effect<ReadonlyArray<string>, StoreError>
  readonly digests: Effect.Effect<ReadonlyArray<string>, StoreError>
  readonly hasReplayed: (digest: string) => Effect.Effect<boolean, StoreError>
  readonly markReplayed: (digest: string, rootIds: ReadonlyArray<string>) => Effect.Effect<void, StoreError>
  readonly flush: Effect.Effect<void, StoreError>
}

export interface Reading extends Pick<StoreReaderService, "query" | "roots" | "view"> {
  readonly get: (id: string) => Query<Subagent | undefined>
  readonly log: (options?: LogOptions) => Cursor
  readonly follow: (options?: LogOptions) => Cursor
  readonly overview: Overview
}

type Upkeep = Omit<StoreService, keyof StoreReaderService>

export interface Host {
  readonly rollcall: Rollcall
  readonly reading: Reading
  readonly upkeep: Upkeep
  readonly edits: Edits
  readonly stop: (id: string, options?: StopOptions) => Effect.Effect<StopResult, UnknownId | StopRefused>
}

const readingOf = (database: Database, news: LogNews, options: ReaderOptions<Db | SqlPool>): Reading => ({
  get: (id) => database.patiently((tables) => tables.get(id)),
  query: (selection = {}) => database.patiently((tables) => tables.page(selection)),
  roots: (filter = {}) => database.patiently((tables) => tables.roots(filter)),
  view: (rootId) => database.patiently((tables) => tables.view(rootId)),
  log: (part) => logCursor(database, part),
  follow: (part) => followCursor(database, news, part),
  overview: overviewOf(database, options),
})

export const openReading = (options: ReaderOptions<Db | SqlPool>): Effect.Effect<Reading, StoreError, Scope.Scope> =>
  Effect.map(openDatabase(options, { readOnly: true }), (database) => readingOf(database, new LogNews(), options))

/** Closing the scope stops the writing and gives up the lease. Whoever closes it flushes first. */
export function openHost(
  options: StoreOptions<Db | SqlPool>,
  through?: DatabaseAccess["through"],
): Effect.Effect<Host, StoreError, Scope.Scope> {
  return Effect.gen(function* () {
    const { limits, clock, transcripts, transcriptSources, prices, guard } = options
    const { leaseMs = DEFAULT_LEASE_MS, recovers = true, listedRoots = DEFAULT_LISTED_ROOTS } = options
    wholeNumber("listedRoots", listedRoots, 0)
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
    const writing = yield* startWriting(database, health, {
      limits,
      clock,
      transcripts,
      transcriptSources,
      prices,
      guard,
      writerId: writer.id,
      listedRoots,
      onCommitted: news.announce,
    })
    const { rollcall, journal } = writing
    const isMounted = (rootId: string): boolean => journal.isMounted(rootId)
    const tasks = () => journal.storedRoots.tasks()
    yield* listStoredRoots(database, health, journal.storedRoots, { writerId: writer.id, limit: listedRoots })
    yield* serveMailbox(database, health, writer.id, rollcall)

    // It also keeps a host that has failed, or was fenced off, from writing.
    const flush = Effect.tryPromise({ try: rollcall.flush, catch: asStoreError })
    const afterFlush = <A>(query: Query<A>): Query<A> => Effect.zipRight(flush, query)
    return {
      rollcall,
      reading: readingOf(database, news, options),
      edits: editsOf(database, writer.id, writing, flush),
      stop: (id, stopOptions) => stopEverywhere({ database, writer, rollcall, isMounted, tasks }, id, stopOptions),
      upkeep: {
        recovered,
        recover: afterFlush(recover),
        prune: ({ olderThanMs }) =>
          Effect.flatMap(
            Effect.sync(() => wholeNumber("olderThanMs", olderThanMs, 0)),
            (age) => afterFlush(database.patiently((tables) => tables.prune(Date.now() - age))),
          ).pipe(Effect.tap((rootIds) => journal.storedRoots.remove(rootIds))),
        digests: database.patiently((tables) => tables.digests),
        hasReplayed: (digest) => database.patiently((tables) => tables.hasDigest(digest)),
        markReplayed: (digest, rootIds) =>
          afterFlush(database.patiently((tables) => tables.addDigest(digest, rootIds))),
        flush,
      },
    }
  })
}
