import type { Subagent } from "@agent-rollcall/core"
import { type Batch, recoverRow } from "@agent-rollcall/core/internal"
import * as Effect from "effect/Effect"
import { LeaseLost } from "../errors.ts"
import type { Tables } from "../tables.ts"
import type { Database, Work } from "./database.ts"
import { escaped, keyOf } from "./text.ts"
import { STORED_THREAD, type StoredThread, threadOf, upsertThreads, valuesOf } from "./threads.ts"

export function makeWrites(database: Database): Pick<Tables, "commit" | "recover"> {
  const { sql, prefix, meta, threads, writers, now, transaction, insert, fail } = database

  /** Needs the exclusive lock. Returns the first `seq`. */
  const append = (writerId: string, { events, rows }: Batch): Work<number> =>
    Effect.gen(function* () {
      const [counters] = yield* sql<{ last_seq: number; last_ordinal: number; now: number }>`
        UPDATE ${meta} SET last_seq = last_seq + ${events.length}, last_ordinal = last_ordinal + ${rows.length}
        RETURNING last_seq, last_ordinal, ${now} AS now`
      if (counters === undefined) return yield* fail("corrupt", `its table ${prefix}meta is empty`)
      const firstSeq = counters.last_seq - events.length + 1
      const firstOrdinal = counters.last_ordinal - rows.length + 1

      const logged = new Map<string, { record: Subagent; json: string }>()
      const eventValues = events.map(({ type, at, subagent, abandoned }, index) => {
        // The event and the row share one encoding of the record.
        const json = JSON.stringify(subagent)
        logged.set(subagent.id, { record: subagent, json })
        const tail = abandoned === undefined ? "" : `,"abandoned":${JSON.stringify(abandoned)}`
        const body = `{"type":"${type}","at":${JSON.stringify(at)},"subagent":${json}${tail}}`
        return [firstSeq + index, keyOf(subagent.rootId), body]
      })
      const threadValues = rows.map((row, index) =>
        valuesOf(row, row.record ? logged.get(row.record.id) : undefined, {
          ordinal: firstOrdinal + index,
          now: counters.now,
          writerId,
        }),
      )
      yield* insert((values) => `INSERT INTO ${prefix}events (seq, root_id, body) VALUES ${values}`, eventValues)
      yield* insert(upsertThreads(prefix), threadValues)
      return firstSeq
    })

  const commit: Tables["commit"] = (writerId, batchNumber, batch) =>
    transaction(
      "exclusive",
      Effect.gen(function* () {
        const id = escaped(writerId)
        const [last] = yield* sql<{ batch_number: number | null; batch_seq: number }>`
          SELECT batch_number, batch_seq FROM ${writers} WHERE id = ${id}`
        if (last === undefined) return yield* Effect.fail(new LeaseLost())
        if (last.batch_number === batchNumber) return last.batch_seq
        if (last.batch_number !== null && batchNumber < last.batch_number) {
          return yield* fail("query_failed", `batch ${batchNumber} came after batch ${last.batch_number}`)
        }
        const firstSeq = yield* append(id, batch)
        yield* sql`UPDATE ${writers} SET batch_number = ${batchNumber}, batch_seq = ${firstSeq} WHERE id = ${id}`
        return firstSeq
      }),
    )

  const recover: Tables["recover"] = ({ dead, except, at }) => {
    const isGone = sql.and([
      sql.or([sql`expires_at < ${now}`, ...dead.map((id) => sql`id = ${escaped(id)}`)]),
      ...(except === undefined ? [] : [sql`id <> ${escaped(except)}`]),
    ])
    const isOrphan = sql`busy = 1 AND writer_id NOT IN (SELECT id FROM ${writers})`
    const close = Effect.gen(function* () {
      yield* sql`DELETE FROM ${writers} WHERE ${isGone}`
      const orphans = yield* sql<StoredThread>`SELECT ${sql.literal(STORED_THREAD)} FROM ${threads} WHERE ${isOrphan}`
      const ended = yield* database.decode(() =>
        orphans.toSorted((a, b) => a.ordinal - b.ordinal).map((stored) => recoverRow(threadOf(stored), at)),
      )
      const events = ended.flatMap(({ event }) => event ?? [])
      yield* append("", { events, rows: ended.map(({ row }) => row) })
      return events.map(({ subagent }) => subagent)
    })
    // Hosts look often and mostly find nothing, which needs no lock.
    const findWork = sql<{ count: number }>`
      SELECT (SELECT count(*) FROM ${writers} WHERE ${isGone}) + (SELECT count(*) FROM ${threads} WHERE ${isOrphan}) AS count`
    return Effect.flatMap(database.run(findWork), ([work]) =>
      work?.count === 0 ? Effect.succeed([]) : transaction("exclusive", close),
    )
  }

  return { commit, recover }
}
