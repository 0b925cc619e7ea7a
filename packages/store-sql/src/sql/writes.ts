// All that adds to the log: a host's commit, once it is compared with what is stored, and recovery.

import type { Status } from "@agent-rollcall/core"
import { type Batch, inTurn, recoverRow, type Taken, type ThreadRow } from "@agent-rollcall/core/internal"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { LeaseLost } from "../errors.ts"
import type { Tables } from "../tables.ts"
import { selectIn, type SqlContext, type SqlWork } from "./context.ts"
import { addItems } from "./items.ts"
import { IS_HOSTED } from "./migrations.ts"
import { touchRoots } from "./roots.ts"
import { type Encoded, escaped, jsonOf, keyOf, TextWriter } from "./texts.ts"
import {
  addMarks,
  STORED_THREAD,
  type StoredThread,
  threadKeyOf,
  threadsOf,
  upsertThreads,
  valuesOf,
} from "./threads.ts"

interface Occupant {
  readonly thread_key: string
  readonly root_id: string
  readonly subagent_id: string | null
  readonly status: Status | null
  readonly writer_id: string
  readonly version: number
}

const OCCUPANT = "thread_key, root_id, subagent_id, status, writer_id, version"

interface Keyed {
  readonly row: ThreadRow
  readonly index: number
  readonly key: string
}

/** Gives the rows that must not be written as they are, the stored status of each child, and the rows that are due. */
export function compare(
  context: SqlContext,
  writerId: string,
  rows: ReadonlyArray<ThreadRow>,
): SqlWork<{ taken: Array<Taken>; statuses: Map<string, Status>; due: Array<ThreadRow> }> {
  const threadsBy = <Row extends object>(column: string, columns: string, keys: Iterable<string>) =>
    selectIn<Row>(context, columns, "threads", column, keys)
  return Effect.gen(function* () {
    const keyed = rows.map((row, index): Keyed => ({ row, index, key: threadKeyOf(row) }))
    const found = yield* threadsBy<Occupant>(
      "thread_key",
      OCCUPANT,
      keyed.map(({ key }) => key),
    )
    const occupants = new Map(found.map((occupant) => [occupant.thread_key, occupant]))
    const statuses = new Map<string, Status>()
    const strangers: Array<Keyed> = []
    const contested = new Map<string, number>()
    const needless = new Set<ThreadRow>()
    for (const each of keyed) {
      const { rootId, record, version = -1 } = each.row
      const occupant = occupants.get(each.key)
      if (occupant?.root_id !== keyOf(rootId) || occupant.subagent_id !== (record && keyOf(record.id))) {
        strangers.push(each)
        continue
      }
      if (record !== null && occupant.status !== null) statuses.set(record.id, occupant.status)
      if (each.row.isStandIn) needless.add(each.row)
      else if (occupant.writer_id !== writerId && occupant.version > version) contested.set(each.key, each.index)
    }

    const ids = strangers.flatMap(({ row }) => (row.record === null ? [] : keyOf(row.record.id)))
    const used = yield* threadsBy<Pick<Occupant, "subagent_id">>("subagent_id", "subagent_id", ids)
    const usedIds = new Set(used.map(({ subagent_id }) => subagent_id))
    const taken: Array<Taken> = strangers
      .map(({ row: { record }, index, key }) => ({
        index,
        isKeyTaken: occupants.has(key),
        isIdTaken: record !== null && usedIds.has(keyOf(record.id)),
      }))
      .filter(({ isKeyTaken, isIdTaken }) => isKeyTaken || isIdTaken)

    const stored = yield* threadsBy<StoredThread>("thread_key", STORED_THREAD, contested.keys())
    for (const newer of yield* threadsOf(context, stored, writerId)) {
      const index = contested.get(threadKeyOf(newer))
      if (index !== undefined) taken.push({ index, isKeyTaken: false, isIdTaken: false, newer })
    }
    return { taken, statuses, due: rows.filter((row) => !needless.has(row)) }
  })
}

/** How long a child that was only watched waits, unchanged, for a new host to watch it. */
export const WATCHED_MS = 15 * 60 * 1000
const KEYS_PER_DELETE = 500

export function makeWrites(context: SqlContext): Pick<Tables, "commit" | "recover"> {
  const { sql, prefix, meta, threads, writers, holds, now, transaction, insertEach, fail } = context

  /** Needs the exclusive lock. Returns the first `seq`. */
  const append = (writerId: string, batch: Batch): SqlWork<number> =>
    Effect.gen(function* () {
      const { events, rows } = batch
      const [counters] = yield* sql<{ last_seq: number; last_ordinal: number; now: number }>`
        UPDATE ${meta} SET last_seq = last_seq + ${events.length}, last_ordinal = last_ordinal + ${rows.length}
        RETURNING last_seq, last_ordinal, ${now} AS now`
      if (counters === undefined) return yield* fail("corrupt", `its table ${prefix}meta is empty`)
      const firstSeq = counters.last_seq - events.length + 1
      const firstOrdinal = counters.last_ordinal - rows.length + 1

      const texts = new TextWriter()
      const logged = new Map<string, Encoded>()
      yield* insertEach(
        (values) => `INSERT INTO ${prefix}events (seq, root_id, body) VALUES ${values}`,
        events,
        ({ type, at, subagent, abandoned }, index) => {
          // The event and the row share one encoding of the record.
          const encoded = texts.record(subagent, logged.get(subagent.id))
          logged.set(subagent.id, encoded)
          const { json, rootKey } = encoded
          const tail = abandoned === undefined ? "" : `,"abandoned":${JSON.stringify(abandoned)}`
          return [firstSeq + index, rootKey, `{"type":"${type}","at":${jsonOf(at)},"subagent":${json}${tail}}`]
        },
      )
      yield* insertEach(upsertThreads(prefix), rows, (row, index) =>
        valuesOf(row, row.record ? logged.get(row.record.id) : undefined, texts, {
          ordinal: firstOrdinal + index,
          now: counters.now,
          writerId,
        }),
      )
      yield* touchRoots(context, batch, texts, { firstOrdinal, writerId })
      yield* texts.write(context)
      yield* addMarks(context, rows)
      yield* addItems(context, batch)
      return firstSeq
    })

  const commit: Tables["commit"] = (writerId, batchNumber, batch) =>
    transaction(
      "exclusive",
      Effect.gen(function* () {
        const { events, rows, closedRootIds = [] } = batch
        const id = escaped(writerId)
        const [last] = yield* sql<{ batch_number: number | null; batch_seq: number }>`
          SELECT batch_number, batch_seq FROM ${writers} WHERE id = ${id}`
        if (last === undefined) return yield* Effect.fail(new LeaseLost())
        if (last.batch_number === batchNumber) return last.batch_seq
        if (last.batch_number !== null && batchNumber < last.batch_number) {
          return yield* fail("query_failed", `batch ${batchNumber} came after batch ${last.batch_number}`)
        }
        const { taken, statuses, due } = yield* compare(context, id, rows)
        if (taken.length > 0) return taken
        const alternating = events.map((event) => {
          const before = statuses.get(event.subagent.id)
          statuses.delete(event.subagent.id)
          return inTurn(event, before)
        })
        const firstSeq = yield* append(id, { ...batch, events: alternating, rows: due })
        for (const chunk of Arr.chunksOf(closedRootIds.map(keyOf), KEYS_PER_DELETE)) {
          yield* sql`DELETE FROM ${holds} WHERE writer_id = ${id} AND ${sql.in("root_id", chunk)}`
        }
        // A host that commits is alive, whatever has become of its renewals.
        yield* sql`
          UPDATE ${writers} SET batch_number = ${batchNumber}, batch_seq = ${firstSeq}, expires_at = ${now} + lease_ms
          WHERE id = ${id}`
        return firstSeq
      }),
    )

  const recover: Tables["recover"] = ({ dead, silent = [], at }) => {
    const isGone = sql.or([
      sql`1 = 0`,
      ...dead.map((id) => sql`id = ${escaped(id)}`),
      ...silent.map((id) => sql`(id = ${escaped(id)} AND expires_at < ${now})`),
    ])
    const isOrphan = sql`
      ${sql.literal(IS_HOSTED)} AND writer_id NOT IN (SELECT id FROM ${writers}) AND (watched = 0 OR changed_at < ${now} - ${WATCHED_MS})`
    const close = Effect.gen(function* () {
      yield* sql`DELETE FROM ${writers} WHERE ${isGone}`
      yield* sql`DELETE FROM ${holds} WHERE writer_id NOT IN (SELECT id FROM ${writers})`
      const stored = yield* sql<StoredThread>`SELECT ${sql.literal(STORED_THREAD)} FROM ${threads} WHERE ${isOrphan}`
      const orphans = yield* threadsOf(
        context,
        stored.toSorted((a, b) => a.ordinal - b.ordinal),
      )
      const ended = yield* context.decode(() => orphans.map((row) => recoverRow(row, at)))
      const events = ended.flatMap(({ event }) => event ?? [])
      yield* append("", { events, rows: ended.map(({ row }) => row) })
      return events.flatMap(({ type, subagent }) => (type === "ended" ? subagent : []))
    })
    // Hosts look often and mostly find nothing, which needs no lock.
    const findWork = sql<{ count: number }>`
      SELECT (SELECT count(*) FROM ${writers} WHERE ${isGone}) + (SELECT count(*) FROM ${threads} WHERE ${isOrphan}) AS count`
    return Effect.flatMap(context.run(findWork), ([work]) =>
      work?.count === 0 ? Effect.succeed([]) : transaction("exclusive", close),
    )
  }

  return { commit, recover }
}
