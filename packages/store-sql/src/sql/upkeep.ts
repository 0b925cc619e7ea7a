// The digests of recordings that were replayed whole, and the pruning of finished roots with all that is theirs.

import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type { Tables } from "../tables.ts"
import type { SqlContext } from "./context.ts"
import { keyOf, unescaped } from "./texts.ts"
import { namesOf } from "./threads.ts"

export const makeDigests = ({
  sql,
  prefix,
  digests,
  run,
  transaction,
  insert,
}: SqlContext): Pick<Tables, "digests" | "hasDigest" | "addDigest"> => ({
  digests: Effect.map(run(sql<{ digest: string }>`SELECT DISTINCT digest FROM ${digests}`), (rows) =>
    rows.map(({ digest }) => unescaped(digest)),
  ),

  hasDigest: (digest) =>
    Effect.map(
      run(sql`SELECT digest FROM ${digests} WHERE digest = ${keyOf(digest)} LIMIT 1`),
      (rows) => rows.length > 0,
    ),

  addDigest: (digest, rootIds) =>
    transaction(
      "exclusive",
      insert(
        (values) => `INSERT INTO ${prefix}digests (digest, root_id) VALUES ${values} ON CONFLICT DO NOTHING`,
        // A recording with no root is remembered too.
        (rootIds.length > 0 ? rootIds : [""]).map((rootId) => [keyOf(digest), keyOf(rootId)]),
      ),
    ),
})

/** Few, so that writers get the lock in between. */
const ROOTS_PER_TRANSACTION = 64
/** By then, whoever asked has died without taking the answer. */
const MESSAGE_LIFE_MS = 24 * 60 * 60 * 1000

export function makePrune(context: SqlContext): Tables["prune"] {
  const { sql, texts, threads, events, digests, marks, messages, holds, writers, now, run, write, transaction } =
    context
  return (before) =>
    Effect.gen(function* () {
      if (Number.isNaN(before)) return yield* context.fail("query_failed", "the age to prune at is not a number")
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
          return yield* context.decode(() => roots.map(({ names }) => namesOf(names).rootId))
        })
      const found = yield* run(sql<{ root_id: string }>`SELECT root_id FROM ${threads} WHERE ${finished}`)
      const pruned = yield* Effect.forEach(Arr.chunksOf(found, ROOTS_PER_TRANSACTION), (chunk) =>
        transaction("exclusive", remove(chunk.map((root) => root.root_id))).pipe(Effect.zipLeft(Effect.sleep(1))),
      )
      yield* write(sql`DELETE FROM ${messages} WHERE posted_at < ${now} - ${MESSAGE_LIFE_MS}`)
      return pruned.flat()
    })
}
