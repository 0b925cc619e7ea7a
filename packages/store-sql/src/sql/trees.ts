// What a writing host reads: the stored trees of the roots that it opens, and what other hosts write to them since.

import type { SubagentEvent } from "@agent-rollcall/core"
import type { Position, StoredRow, WantedRoot } from "@agent-rollcall/core/internal"
import * as Effect from "effect/Effect"
import type { Tables } from "../tables.ts"
import type { Database, Work } from "./database.ts"
import { withMarks } from "./marks.ts"
import { eventsOf, type StoredEvent } from "./reads.ts"
import { selectIn } from "./select-in.ts"
import { escaped, keyOf } from "./text.ts"
import { STORED_THREAD, type StoredThread, threadKeyOf, threadsOf } from "./threads.ts"

const keysOf = (root: WantedRoot): Array<string> => [threadKeyOf({ ...root, variant: root.rootId }), threadKeyOf(root)]

export function makeTrees(database: Database): Pick<Tables, "trees" | "news"> {
  const { sql, prefix, meta, transaction, insert, fail } = database

  const position: Work<Position> = Effect.flatMap(
    sql<Position>`SELECT last_seq AS seq, last_ordinal AS version FROM ${meta}`,
    ([row]) => (row === undefined ? fail("corrupt", `its table ${prefix}meta is empty`) : Effect.succeed(row)),
  )

  const rowsOf = (stored: Array<StoredThread>, writerId: string): Work<Array<StoredRow>> => {
    const rank = ({ record, ordinal }: StoredThread) => (record === null ? 0 : ordinal)
    stored.sort((a, b) => rank(a) - rank(b) || a.ordinal - b.ordinal)
    return threadsOf(database, stored, escaped(writerId))
  }

  const trees: Tables["trees"] = (writerId, roots) =>
    transaction(
      "exclusive",
      Effect.gen(function* () {
        type Home = { thread_key: string; root_id: string }
        const keys = roots.flatMap(keysOf)
        const homes = yield* selectIn<Home>(
          database,
          "thread_key, root_id",
          "threads",
          "thread_key",
          keys,
          "record IS NULL",
        )
        const homeOf = new Map(homes.map((home) => [home.thread_key, home.root_id]))
        const rootKeys = new Set(
          roots.map((root) => keysOf(root).flatMap((key) => homeOf.get(key) ?? [])[0] ?? keyOf(root.rootId)),
        )
        yield* insert(
          (values) => `INSERT INTO ${prefix}holds (writer_id, root_id) VALUES ${values} ON CONFLICT DO NOTHING`,
          Array.from(rootKeys, (rootKey) => [escaped(writerId), rootKey]),
        )
        const stored = yield* selectIn<StoredThread>(database, STORED_THREAD, "threads", "root_id", rootKeys)
        return { position: yield* position, rows: yield* withMarks(database, yield* rowsOf(stored, writerId)) }
      }),
    )

  const news: Tables["news"] = (writerId, followed, own) =>
    transaction(
      "snapshot",
      Effect.gen(function* () {
        const rootIds = new Map(followed.map(({ rootId }) => [keyOf(rootId), rootId]))
        const inRoots = <Row extends object>(columns: string, table: "threads" | "events", condition: string) =>
          selectIn<Row>(database, columns, table, "root_id", rootIds.keys(), condition)
        const least = (part: keyof Position) => followed.reduce((low, { after }) => Math.min(low, after[part]), 2 ** 53)
        const isOthers = ({ writer_id }: { writer_id: string }) => writer_id !== escaped(writerId)

        const busy = yield* inRoots<{ root_id: string; writer_id: string }>(
          "DISTINCT root_id, writer_id",
          "threads",
          "busy = 1",
        )
        const changed = yield* inRoots<StoredThread>(STORED_THREAD, "threads", `version > ${least("version")}`)
        const isNotOwn = own === undefined ? "" : ` AND (seq < ${own.firstSeq} OR seq >= ${own.firstSeq + own.count})`
        const logged = yield* inRoots<StoredEvent>("seq, body", "events", `seq > ${least("seq")}${isNotOwn}`)
        const events: Array<SubagentEvent> = yield* eventsOf(database, logged)
        return {
          position: yield* position,
          rows: yield* rowsOf(changed.filter(isOthers), writerId),
          events: events.sort((a, b) => a.seq - b.seq),
          openRootIds: busy.filter(isOthers).flatMap(({ root_id }) => rootIds.get(root_id) ?? []),
        }
      }),
    )

  return { trees, news }
}
