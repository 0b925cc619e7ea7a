// The digests of recordings that were replayed whole, and the deletion and pruning of finished roots with all that is theirs.

import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type { Tables } from "../tables.ts"
import type { SqlContext, SqlWork } from "./context.ts"
import { escaped, keyOf, unescaped } from "./texts.ts"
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

/** Needs the exclusive lock. */
function removeRoots(context: SqlContext, rootKeys: ReadonlyArray<string>): SqlWork<void> {
  const { sql, meta, texts, threads, events, digests, marks, items, roots } = context
  const isRemoved = sql`root_id IN ${sql.in(rootKeys)}`
  return Effect.gen(function* () {
    yield* sql`DELETE FROM ${events} WHERE ${isRemoved}`
    yield* sql`DELETE FROM ${texts} WHERE ${isRemoved}`
    yield* sql`DELETE FROM ${marks} WHERE thread_key IN (SELECT thread_key FROM ${threads} WHERE ${isRemoved})`
    yield* sql`DELETE FROM ${items} WHERE thread IN (SELECT ordinal FROM ${threads} WHERE ${isRemoved})`
    yield* sql`DELETE FROM ${threads} WHERE ${isRemoved}`
    yield* sql`DELETE FROM ${roots} WHERE ${isRemoved}`
    yield* sql`DELETE FROM ${digests} WHERE digest IN (SELECT digest FROM ${digests} WHERE ${isRemoved})`
    yield* sql`UPDATE ${meta} SET removals = removals + 1`
  })
}

export function makeDelete(context: SqlContext): Tables["deleteRoot"] {
  const { sql, threads, holds, writers, transaction } = context
  return (writerId, rootId) =>
    transaction(
      "exclusive",
      Effect.gen(function* () {
        const [self, key] = [escaped(writerId), keyOf(rootId)]
        const mounted = yield* sql<{
          root_id: string
        }>`SELECT DISTINCT root_id FROM ${threads} WHERE listed_in = ${key}`
        const chunks = Arr.chunksOf([key, ...mounted.map(({ root_id }) => root_id)], ROOTS_PER_TRANSACTION)
        for (const chunk of chunks) {
          // This host's own tasks are left open in a row only if it has forgotten their root.
          const atWork = yield* sql`
            SELECT ordinal FROM ${threads}
            WHERE ${sql.in("root_id", chunk)} AND (busy = 1 OR (tended = 1 AND writer_id <> ${self})) LIMIT 1`
          if (atWork.length > 0) return "at_work"
        }
        const holders = yield* sql`
          SELECT writer_id FROM ${holds}
          WHERE root_id = ${key} AND writer_id <> ${self} AND writer_id IN (SELECT id FROM ${writers})`
        if (holders.length > 0) return "held"
        for (const chunk of chunks) yield* removeRoots(context, chunk)
        yield* sql`DELETE FROM ${holds} WHERE root_id = ${key}`
        return "deleted"
      }),
    )
}

/** By then, whoever asked has died without taking the answer. */
const MESSAGE_LIFE_MS = 24 * 60 * 60 * 1000

export function makePrune(context: SqlContext): Tables["prune"] {
  const { sql, threads, messages, holds, writers, now, run, write, transaction } = context
  return (before) =>
    Effect.gen(function* () {
      if (Number.isNaN(before)) return yield* context.fail("query_failed", "the age to prune at is not a number")
      const finished = sql`
        root_id NOT IN (SELECT root_id FROM ${holds} WHERE writer_id IN (SELECT id FROM ${writers}))
        GROUP BY root_id HAVING max(busy + tended) = 0 AND max(changed_at) <= ${before} ORDER BY min(ordinal)`
      const remove = (candidates: ReadonlyArray<string>) =>
        Effect.gen(function* () {
          // A root may have been resumed since it was found.
          const roots = yield* sql<{ root_id: string; names: string }>`
            SELECT root_id, min(names) AS names FROM ${threads} WHERE ${sql.in("root_id", candidates)} AND ${finished}`
          if (roots.length === 0) return []
          yield* removeRoots(
            context,
            roots.map((root) => root.root_id),
          )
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
