// The durable store: by path or URL, or over the app's own `SqlClient`.

import type {
  Filter,
  InvalidCursor,
  Json,
  RootRecord,
  Spending,
  Subagent,
  SubagentEvent,
  Task,
  TranscriptItem,
  TranscriptOptions,
  TranscriptPage,
  Usage,
  View,
} from "@agent-rollcall/core"
import { UnknownId } from "@agent-rollcall/core"
import type * as Plain from "@agent-rollcall/store-sql"
import {
  DeleteRefused,
  LeaseLost,
  openReader,
  openRollcall,
  type StoreError,
  StoreFailed,
} from "@agent-rollcall/store-sql"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import type { SqlClient } from "effect/sql/SqlClient"
import * as Stream from "effect/Stream"
import { failOn, plainClock } from "./bridge.ts"
import type { AppDataRefused } from "./errors.ts"
import { failOnAppData } from "./input.ts"
import { sqlClientPool } from "./sql-client.ts"
import { Subagents } from "./subagents.ts"
import { readItems, readPage } from "./transcripts.ts"

/** The Effect face of the plain `StoreReader`, whose methods say what each of these does. */
export interface StoreReaderService {
  readonly get: (id: string) => Effect.Effect<Option.Option<Subagent>, StoreError>
  readonly query: (options?: Plain.QueryOptions) => Effect.Effect<Plain.QueryPage, StoreError>
  readonly roots: (filter?: Plain.RootFilter) => Effect.Effect<ReadonlyArray<Plain.StoredRoot>, StoreError>
  readonly root: (id: string) => Effect.Effect<Option.Option<RootRecord>, StoreError>
  readonly queryRoots: (options?: Plain.RootQueryOptions) => Effect.Effect<Plain.RootPage, StoreError>
  readonly tasks: (filter?: Filter) => Effect.Effect<ReadonlyArray<Task>, StoreError>
  readonly transcript: (
    id: string,
    options?: TranscriptOptions,
  ) => Effect.Effect<TranscriptPage, UnknownId | InvalidCursor | StoreError>
  /** The items of every page, read as they are needed. */
  readonly transcriptItems: (id: string) => Stream.Stream<TranscriptItem, UnknownId | InvalidCursor | StoreError>
  readonly subtreeUsage: (id: string) => Effect.Effect<Usage, UnknownId | StoreError>
  readonly hostless: Effect.Effect<Awaited<ReturnType<Plain.StoreReader["hostless"]>>, StoreError>
  readonly spending: (id: string) => Effect.Effect<Spending, UnknownId | StoreError>
  readonly view: (rootId?: string) => Effect.Effect<View, StoreError>
  readonly log: (options?: Plain.LogOptions) => Stream.Stream<SubagentEvent, StoreError>
  readonly follow: (options?: Plain.LogOptions) => Stream.Stream<SubagentEvent, StoreError>
}

/** The Effect face of the plain `Store`, and of its Rollcall's `flush`. */
export interface StoreService extends StoreReaderService {
  readonly recovered: ReadonlyArray<Subagent>
  readonly recover: Effect.Effect<ReadonlyArray<Subagent>, StoreError>
  readonly prune: (options: { readonly olderThanMs: number }) => Effect.Effect<ReadonlyArray<string>, StoreError>
  readonly delete: (rootId: string) => Effect.Effect<void, UnknownId | DeleteRefused | StoreError>
  readonly setAppData: (id: string, data: Json) => Effect.Effect<void, UnknownId | AppDataRefused | StoreError>
  readonly digests: Effect.Effect<ReadonlyArray<string>, StoreError>
  readonly hasReplayed: (digest: string) => Effect.Effect<boolean, StoreError>
  readonly markReplayed: (digest: string, rootIds: ReadonlyArray<string>) => Effect.Effect<void, StoreError>
  readonly flush: Effect.Effect<void, StoreError>
}

const ask = <A>(query: (signal: AbortSignal) => Promise<A>): Effect.Effect<A, StoreError> =>
  Effect.promise(query).pipe(failOn(StoreFailed), failOn(LeaseLost))

/** The signal ends the iteration. Its `return` would wait for the next event first. */
const streamOf = <A>(iterate: (signal: AbortSignal) => AsyncIterable<A>): Stream.Stream<A, StoreError> =>
  Stream.unwrap(
    Effect.map(Effect.abortSignal, (signal) =>
      Stream.unfold(iterate(signal)[Symbol.asyncIterator](), (iterator) =>
        Effect.map(
          ask(() => iterator.next()),
          (next) => (next.done ? undefined : ([next.value, iterator] as const)),
        ),
      ),
    ),
  )

const readerOf = (plain: Omit<Plain.StoreReader, "close">): StoreReaderService => ({
  get: (id) => ask(() => plain.get(id).then(Option.fromUndefinedOr)),
  query: (options) => ask(() => plain.query(options)),
  roots: (filter) => ask(() => plain.roots(filter)),
  root: (id) => ask(() => plain.root(id).then(Option.fromUndefinedOr)),
  queryRoots: (options) => ask(() => plain.queryRoots(options)),
  tasks: (filter) => ask(() => plain.tasks(filter)),
  transcript: (id, options) => readPage(plain, id, options),
  transcriptItems: (id) => readItems(plain, id),
  subtreeUsage: (id) => ask(() => plain.subtreeUsage(id)).pipe(failOn(UnknownId)),
  hostless: ask(plain.hostless),
  spending: (id) => ask(() => plain.spending(id)).pipe(failOn(UnknownId)),
  view: (rootId) => ask(() => plain.view(rootId)),
  log: (options) => streamOf((signal) => plain.log({ ...options, signal })),
  follow: (options) => streamOf((signal) => plain.follow({ ...options, signal })),
})

const storeOf = ({ store, flush }: Plain.DurableRollcall): StoreService => ({
  ...readerOf(store),
  recovered: store.recovered,
  recover: ask(() => store.recover()),
  prune: (options) => ask(() => store.prune(options)),
  delete: (rootId) => ask(() => store.delete(rootId)).pipe(failOn(UnknownId), failOn(DeleteRefused)),
  setAppData: (id, data) => failOnAppData(ask(() => store.setAppData(id, data))),
  digests: ask(() => store.digests()),
  hasReplayed: (digest) => ask(() => store.hasReplayed(digest)),
  markReplayed: (digest, rootIds) => ask(() => store.markReplayed(digest, rootIds)),
  flush: ask(() => flush()),
})

/** Opening may wait long for a lock, so it can be interrupted. What opens after that is closed at once. */
const whileInScope = <A extends { readonly close: () => Promise<void> }>(
  open: () => Promise<A>,
): Effect.Effect<A, StoreError, Scope.Scope> =>
  Effect.acquireRelease(
    ask(async (signal) => {
      const opened = await open()
      if (signal.aborted) await opened.close()
      return opened
    }),
    (opened) =>
      Effect.catch(
        ask(() => opened.close()),
        (error) => Effect.logError(`Not every event was stored. ${error.message}`),
      ),
    { interruptible: true },
  )

/** The whole tree, whichever host wrote it. */
export class StoreReader extends Context.Service<StoreReader, StoreReaderService>()("agent-rollcall/StoreReader") {
  /** Never writes, and never creates the database. */
  static readonly layer = (
    options: Plain.ReaderOptions<Plain.Db | Plain.SqlPool>,
  ): Layer.Layer<StoreReader, StoreError> =>
    Layer.effect(StoreReader, whileInScope(() => openReader(options)).pipe(Effect.map(readerOf)))

  /** The same, over the app's own client of Postgres or SQLite. */
  static readonly layerSqlClient = (
    options: Omit<Plain.ReaderOptions, "db"> = {},
  ): Layer.Layer<StoreReader, StoreError, SqlClient> =>
    Layer.unwrap(Effect.map(sqlClientPool, (db) => StoreReader.layer({ ...options, db })))
}

/** This host's store: the reader's queries, and recovery, pruning, deleting and `flush`. */
export class Store extends Context.Service<Store, StoreService>()("agent-rollcall/Store") {
  /** Takes the place of `Subagents.layer`, on Effect's clock too. At its end it ends every connection as lost, and flushes. */
  static readonly layer = (
    options: Plain.StoreOptions<Plain.Db | Plain.SqlPool>,
  ): Layer.Layer<Subagents | Store | StoreReader, StoreError> =>
    plainClock.pipe(
      Effect.flatMap((clock) => whileInScope(() => openRollcall({ ...options, clock: options.clock ?? clock }))),
      Effect.map((rollcall) =>
        Layer.mergeAll(
          Subagents.layerFromPlain(rollcall),
          Layer.succeed(Store, storeOf(rollcall)),
          Layer.succeed(StoreReader, readerOf(rollcall.store)),
        ),
      ),
      Layer.unwrap,
    )

  /**
   * The same, over the app's own client of Postgres or SQLite. It joins no transaction of the app's. So what is pushed
   * inside one is stored even if that rolls back, and with a single connection, to await the store inside one fails
   * with `locked`. The client's transforms of names do not apply.
   */
  static readonly layerSqlClient = (
    options: Omit<Plain.StoreOptions, "db"> = {},
  ): Layer.Layer<Subagents | Store | StoreReader, StoreError, SqlClient> =>
    Layer.unwrap(Effect.map(sqlClientPool, (db) => Store.layer({ ...options, db })))
}
