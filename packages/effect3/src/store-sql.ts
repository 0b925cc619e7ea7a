// The Effect face.

import type { SubagentEvent } from "@agent-rollcall/core"
import { Subagents } from "./index.ts"
import * as Chunk from "effect/Chunk"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import type { DatabaseOptions, Db, StoreError, StoreOptions } from "@agent-rollcall/store-sql"
import {
  type Cursor,
  openHost,
  openReading,
  plainRollcall,
  type Reading,
  type StoreReaderService,
  type StoreService,
} from "@agent-rollcall/store-sql/internal"

export type { StoreReaderService, StoreService }

const streamOf = (open: () => Cursor): Stream.Stream<SubagentEvent, StoreError> =>
  Stream.suspend(() =>
    open().pipe(
      Effect.mapError(Option.some),
      Effect.flatMap((events) => (events ? Effect.succeed(Chunk.unsafeFromArray(events)) : Effect.fail(Option.none()))),
      Stream.repeatEffectChunkOption,
    ),
  )

const readerOf = ({ get, query, roots, view, log, follow }: Reading): StoreReaderService => ({
  get: (id) => Effect.map(get(id), Option.fromNullable),
  query,
  roots,
  view,
  log: (options) => streamOf(() => log(options)),
  follow: (options) => streamOf(() => follow(options)),
})

/** The whole tree, whichever host wrote it. */
export class StoreReader extends Context.Tag("agent-rollcall/StoreReader")<StoreReader, StoreReaderService>() {
  /** Never writes, and never creates the database. */
  static readonly layer = (options: DatabaseOptions<Db>): Layer.Layer<StoreReader, StoreError> =>
    Layer.scoped(StoreReader, Effect.map(openReading(options), readerOf))
}

/** This host's store: the reader's queries, and recovery, pruning and `flush`. */
export class Store extends Context.Tag("agent-rollcall/Store")<Store, StoreService>() {
  /** Takes the place of `Subagents.layer`. At its end it ends every connection as lost, and flushes. */
  static readonly layer = (options: StoreOptions<Db>): Layer.Layer<Subagents | Store | StoreReader, StoreError> =>
    Layer.unwrapScoped(
      Effect.gen(function* () {
        const host = yield* openHost(options)
        const { rollcall, reading, upkeep } = host
        yield* Effect.addFinalizer(() =>
          Effect.sync(rollcall.close).pipe(
            Effect.zipRight(upkeep.flush),
            Effect.catchAll((error) => Effect.logError(`Not every event was stored. ${error.message}`)),
          ),
        )
        const reader = readerOf(reading)
        return Layer.mergeAll(
          Subagents.layerFromPlain(plainRollcall(host)),
          Layer.succeed(Store, { ...reader, ...upkeep }),
          Layer.succeed(StoreReader, reader),
        )
      }),
    )
}
