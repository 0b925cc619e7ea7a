// Before a commit: what the store already has under the keys and ids of a batch's rows.

import type { Status } from "@agent-rollcall/core"
import type { Taken, ThreadRow } from "@agent-rollcall/core/internal"
import * as Effect from "effect/Effect"
import type { Database, Work } from "./database.ts"
import { selectIn } from "./select-in.ts"
import { keyOf } from "./text.ts"
import { STORED_THREAD, type StoredThread, threadKeyOf, threadsOf } from "./threads.ts"

interface Holder {
  readonly thread_key: string
  readonly root_id: string
  readonly subagent_id: string | null
  readonly status: Status | null
  readonly writer_id: string
  readonly version: number
}

const HOLDER = "thread_key, root_id, subagent_id, status, writer_id, version"

interface Keyed {
  readonly row: ThreadRow
  readonly index: number
  readonly key: string
}

/** Gives the rows that must not be written as they are, and the stored status of each child. */
export function compare(
  database: Database,
  writerId: string,
  rows: ReadonlyArray<ThreadRow>,
): Work<{ taken: Array<Taken>; statuses: Map<string, Status> }> {
  const threadsBy = <Row extends object>(column: string, columns: string, keys: Iterable<string>) =>
    selectIn<Row>(database, columns, "threads", column, keys)
  return Effect.gen(function* () {
    const keyed = rows.map((row, index): Keyed => ({ row, index, key: threadKeyOf(row) }))
    const found = yield* threadsBy<Holder>(
      "thread_key",
      HOLDER,
      keyed.map(({ key }) => key),
    )
    const holders = new Map(found.map((holder) => [holder.thread_key, holder]))
    const statuses = new Map<string, Status>()
    const strangers: Array<Keyed> = []
    const contested = new Map<string, number>()
    for (const each of keyed) {
      const { rootId, record, version = -1 } = each.row
      const holder = holders.get(each.key)
      if (holder?.root_id !== keyOf(rootId) || holder.subagent_id !== (record && keyOf(record.id))) {
        strangers.push(each)
        continue
      }
      if (record !== null && holder.status !== null) statuses.set(record.id, holder.status)
      if (holder.writer_id !== writerId && holder.version > version) contested.set(each.key, each.index)
    }

    const ids = strangers.flatMap(({ row }) => (row.record === null ? [] : keyOf(row.record.id)))
    const used = yield* threadsBy<Pick<Holder, "subagent_id">>("subagent_id", "subagent_id", ids)
    const usedIds = new Set(used.map(({ subagent_id }) => subagent_id))
    const taken: Array<Taken> = strangers
      .map(({ row: { record }, index, key }) => ({
        index,
        isKeyTaken: holders.has(key),
        isIdTaken: record !== null && usedIds.has(keyOf(record.id)),
      }))
      .filter(({ isKeyTaken, isIdTaken }) => isKeyTaken || isIdTaken)

    const stored = yield* threadsBy<StoredThread>("thread_key", STORED_THREAD, contested.keys())
    for (const newer of yield* threadsOf(database, stored, writerId)) {
      const index = contested.get(threadKeyOf(newer))
      if (index !== undefined) taken.push({ index, isKeyTaken: false, isIdTaken: false, newer })
    }
    return { taken, statuses }
  })
}
