import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type { Tables } from "../tables.ts"
import type { Database } from "./database.ts"
import { namesOf } from "./threads.ts"

/** Few, so that writers get the lock in between. */
const ROOTS_PER_TRANSACTION = 64
/** By then, whoever asked has died without taking the answer. */
const MESSAGE_LIFE_MS = 24 * 60 * 60 * 1000

export function makePrune(database: Database): Tables["prune"] {
  const { sql, texts, threads, events, digests, marks, messages, holds, writers, now, run, write, transaction } =
    database
  return (before) =>
    Effect.gen(function* () {
      if (Number.isNaN(before)) return yield* database.fail("query_failed", "the age to prune at is not a number")
      const finished = sql`
        root_id NOT IN (SELECT root_id FROM ${holds} WHERE writer_id IN (SELECT id FROM ${writers}))
        GROUP BY root_id HAVING max(busy) = 0 AND max(changed_at) <= ${before} ORDER BY min(ordinal)`
      const remove = (candidates: ReadonlyArray<string>) =>
        Effect.gen(function* () {
          // A root may have been resumed since it was found.
          const roots = yield* sql<{ root_id: string; names: string }>`
            SELECT root_id, min(names) AS names FROM ${threads} WHERE ${sql.in("root_id", candidates)} AND ${finished}`
          if (roots.length === 0) return []
          const isPruned = sql`root_id IN ${sql.in(roots.map((root) => root.root_id))}`
          yield* sql`DELETE FROM ${events} WHERE ${isPruned}`
          yield* sql`DELETE FROM ${texts} WHERE ${isPruned}`
          yield* sql`DELETE FROM ${marks} WHERE thread_key IN (SELECT thread_key FROM ${threads} WHERE ${isPruned})`
          yield* sql`DELETE FROM ${threads} WHERE ${isPruned}`
          yield* sql`DELETE FROM ${digests} WHERE digest IN (SELECT digest FROM ${digests} WHERE ${isPruned})`
          return yield* database.decode(() => roots.map(({ names }) => namesOf(names).rootId))
        })
      const found = yield* run(sql<{ root_id: string }>`SELECT root_id FROM ${threads} WHERE ${finished}`)
      const pruned = yield* Effect.forEach(Arr.chunksOf(found, ROOTS_PER_TRANSACTION), (chunk) =>
        transaction("exclusive", remove(chunk.map((root) => root.root_id))).pipe(Effect.zipLeft(Effect.sleep(1))),
      )
      yield* write(sql`DELETE FROM ${messages} WHERE posted_at < ${now} - ${MESSAGE_LIFE_MS}`)
      return pruned.flat()
    })
}
