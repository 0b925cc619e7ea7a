// Children's transcripts. Each item's row says how many bytes came before it, so the oldest are dropped with no sum.

import type { Batch, KeptItem, ThreadRow } from "@agent-rollcall/core/internal"
import * as Effect from "effect/Effect"
import type { Tables } from "../tables.ts"
import { selectIn, type SqlContext, type SqlWork, type Values } from "./context.ts"
import { hasRootsTable } from "./migrations.ts"
import { keyOf } from "./texts.ts"
import { FORMER_THREAD, type StoredThread, threadKeyOf, threadsOf } from "./threads.ts"

/** Where a child's stored transcript ends. */
interface Tail {
  readonly thread_key: string
  readonly thread: number
  readonly last_item: number | null
  readonly stored_bytes: number | null
}

function tailsOf(context: SqlContext, keys: Iterable<string>): SqlWork<Array<Tail>> {
  const { prefix } = context
  const last = (column: string) =>
    `(SELECT ${column} FROM ${prefix}items AS item WHERE item.thread = ${prefix}threads.ordinal ORDER BY start DESC LIMIT 1)`
  const columns = `thread_key, ordinal AS thread, ${last("item.ordinal")} AS last_item, ${last("start + bytes")} AS stored_bytes`
  return selectIn<Tail>(context, columns, "threads", "thread_key", keys)
}

/**
 * For items whose places are taken, as when two hosts hear one child. Those that are stored as they are stay, and the
 * first that differs replaces all from there on. Gives what is left to add, and where.
 */
function makeRoom(context: SqlContext, tail: Tail, given: ReadonlyArray<KeptItem>) {
  const { sql, items } = context
  return Effect.gen(function* () {
    const stored = yield* sql<{ ordinal: number; body: string }>`
      SELECT ordinal, body FROM ${items} WHERE thread = ${tail.thread} AND ordinal >= ${given[0]?.ordinal ?? 0}`
    const bodies = new Map(stored.map(({ ordinal, body }) => [ordinal, body]))
    const index = given.findIndex(({ ordinal, json }) => bodies.get(ordinal) !== json)
    const first = given[index]
    if (first === undefined) return { fresh: [], start: 0 }
    yield* sql`DELETE FROM ${items} WHERE thread = ${tail.thread} AND ordinal >= ${first.ordinal}`
    const [left] = yield* tailsOf(context, [tail.thread_key])
    return { fresh: given.slice(index), start: left?.stored_bytes ?? 0 }
  })
}

/** Needs the batch's rows to be written. */
export function addItems(context: SqlContext, { rows, transcriptBytes = Infinity }: Batch): SqlWork<void> {
  const { sql, prefix, items, insert } = context
  const given = new Map(rows.flatMap((row) => (row.items?.length ? [[threadKeyOf(row), row.items] as const] : [])))
  if (given.size === 0) return Effect.void
  return Effect.gen(function* () {
    const values: Array<Values> = []
    for (const tail of yield* tailsOf(context, given.keys())) {
      const all = given.get(tail.thread_key) ?? []
      const isAfter = (all[0]?.ordinal ?? 0) > (tail.last_item ?? 0)
      const { fresh, start } = isAfter
        ? { fresh: all, start: tail.stored_bytes ?? 0 }
        : yield* makeRoom(context, tail, all)
      const floor = fresh.reduce((sum, { bytes }) => sum + bytes, start) - transcriptBytes
      if (floor > 0 && start > 0) yield* sql`DELETE FROM ${items} WHERE thread = ${tail.thread} AND start < ${floor}`
      let offset = start
      for (const { ordinal, json, bytes, isCut } of fresh) {
        if (offset >= floor) values.push([tail.thread, offset, bytes, ordinal, isCut ? 1 : 0, json])
        offset += bytes
      }
    }
    yield* insert(
      (list) => `INSERT INTO ${prefix}items (thread, start, bytes, ordinal, cut, body) VALUES ${list}`,
      values,
    )
  })
}

export function makeChildRows(context: SqlContext): Tables["childRows"] {
  const { sql, threads, items, transaction } = context
  const childNamed = (id: string) => sql<StoredThread>`
    SELECT ${sql.literal(FORMER_THREAD)} FROM ${threads} WHERE subagent_id = ${keyOf(id)} ORDER BY changed_at DESC LIMIT 1`

  const lineFrom = (stored: StoredThread) =>
    Effect.gen(function* () {
      const line: Array<ThreadRow> = yield* threadsOf(context, [stored])
      const seen = new Set<string>()
      for (const { record } of line) {
        const parentId = record?.parentId ?? null
        if (parentId === null || seen.has(parentId)) break
        seen.add(parentId)
        line.push(...(yield* threadsOf(context, yield* childNamed(parentId))))
      }
      return line
    })

  return (id) =>
    transaction(
      "snapshot",
      Effect.gen(function* () {
        const [stored] = yield* childNamed(id)
        if (stored === undefined) {
          const ofRoot = yield* sql`SELECT ordinal FROM ${threads} WHERE root_id = ${keyOf(id)} LIMIT 1`
          return ofRoot.length === 0 ? undefined : { line: [], items: [] }
        }
        const kept = (yield* hasRootsTable(context))
          ? yield* sql<{ ordinal: number; cut: number; body: string }>`
              SELECT ordinal, cut, body FROM ${items} WHERE thread = ${stored.ordinal} ORDER BY start`
          : []
        const itemOf = ({ ordinal, cut, body }: (typeof kept)[number]): KeptItem => {
          // Damage is the store's fault, and is told as one.
          JSON.parse(body)
          return { ordinal, json: body, bytes: Buffer.byteLength(body), isCut: cut === 1 }
        }
        return { line: yield* lineFrom(stored), items: yield* context.decode(() => kept.map(itemOf)) }
      }),
    )
}
