import { isOpen, type Subagent, type SubagentEvent } from "@agent-rollcall/core"
import { APP } from "@agent-rollcall/core/internal"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type { QueryOptions } from "../selection.ts"
import type { Tables } from "../tables.ts"
import type { Database } from "./database.ts"
import { keyOf, unescaped } from "./text.ts"
import { namesOf, STORED_THREAD, type StoredThread, threadKeyOf, threadOf } from "./threads.ts"

type Reads = Pick<Tables, "latestSeq" | "get" | "page" | "roots" | "view" | "eventsAfter" | "trees" | "ownersOf">

const DEFAULT_PAGE = 100
const KEYS_PER_QUERY = 500

const isCount = (value: number, least: number): boolean => Number.isSafeInteger(value) && value >= least

function problemWith({ limit, cursor, since, until }: QueryOptions): string | null {
  if (limit !== undefined && !isCount(limit, 1)) return `limit must be a whole number from 1, not ${limit}`
  if (cursor !== undefined && !/^\d{1,15}$/.test(cursor)) return "cursor must be the `next` of a page"
  if ([since, until].some(Number.isNaN)) return "since and until must be times in epoch milliseconds"
  return null
}

export function makeReads(database: Database): Reads {
  const { sql, meta, events, threads, run, transaction, decode, fail } = database
  const records = (rows: ReadonlyArray<{ record: string }>) =>
    decode(() => rows.map(({ record }): Subagent => JSON.parse(record)))
  const inRoot = (rootId: string | undefined) => (rootId === undefined ? sql`1 = 1` : sql`root_id = ${keyOf(rootId)}`)

  const latestSeq = Effect.flatMap(sql<{ last_seq: number }>`SELECT last_seq FROM ${meta}`, ([row]) =>
    row === undefined ? fail("corrupt", `its table ${database.prefix}meta is empty`) : Effect.succeed(row.last_seq),
  )

  const get: Reads["get"] = (id) =>
    sql<{ record: string }>`
      SELECT record FROM ${threads} WHERE subagent_id = ${keyOf(id)} AND status IS NOT NULL
      ORDER BY changed_at DESC LIMIT 1`.pipe(
      Effect.flatMap(records),
      Effect.map(([record]) => record),
      run,
    )

  const page: Reads["page"] = (selection) =>
    Effect.gen(function* () {
      const problem = problemWith(selection)
      if (problem !== null) return yield* fail("query_failed", problem)
      const { rootId, provider, status, since, until, limit = DEFAULT_PAGE, cursor = "0" } = selection
      const conditions = [sql`status IS NOT NULL`, sql`ordinal > ${Number(cursor)}`, inRoot(rootId)]
      if (provider !== undefined) conditions.push(sql`provider = ${keyOf(provider)}`)
      if (since !== undefined) conditions.push(sql`started_at >= ${since}`)
      if (until !== undefined) conditions.push(sql`started_at < ${until}`)
      if (status !== undefined) {
        const statuses = typeof status === "string" ? [status] : status
        if (statuses.length === 0) return { subagents: [], next: null }
        conditions.push(sql`status IN ${sql.in(statuses.map(keyOf))}`)
        // The index of busy rows then spares a scan of history.
        if (statuses.every(isOpen)) conditions.push(sql`busy = 1`)
      }
      const rows = yield* sql<{ ordinal: number; record: string }>`
        SELECT ordinal, record FROM ${threads} WHERE ${sql.and(conditions)} ORDER BY ordinal LIMIT ${limit + 1}`
      const next = rows.length > limit ? String(rows[limit - 1]?.ordinal) : null
      return { subagents: yield* records(rows.slice(0, limit)), next }
    }).pipe(run)

  const roots: Reads["roots"] = ({ rootId, provider }) => {
    // The root of the app's own children is no provider's thread.
    const conditions = [sql`record IS NULL`, sql`provider <> ${keyOf(APP)}`, inRoot(rootId)]
    if (provider !== undefined) conditions.push(sql`provider = ${keyOf(provider)}`)
    return sql<{ names: string }>`SELECT names FROM ${threads} WHERE ${sql.and(conditions)} ORDER BY ordinal`.pipe(
      Effect.flatMap((rows) => decode(() => rows.map(({ names }) => namesOf(names)))),
      Effect.map((found) => found.map(({ rootId, provider, id }) => ({ rootId, provider, threadId: id }))),
      run,
    )
  }

  const view: Reads["view"] = (rootId) =>
    transaction(
      "snapshot",
      Effect.all([
        latestSeq,
        sql<{ record: string }>`
          SELECT record FROM ${threads} WHERE status IS NOT NULL AND ${inRoot(rootId)} ORDER BY ordinal`,
      ]),
    ).pipe(Effect.flatMap(([seq, rows]) => Effect.map(records(rows), (subagents) => ({ seq, subagents }))))

  const eventsAfter: Reads["eventsAfter"] = (after, { rootId, limit }) =>
    Effect.gen(function* () {
      if (!isCount(after, 0)) return yield* fail("query_failed", `seq must be a whole number from 0, not ${after}`)
      const problem = problemWith({ limit })
      if (problem !== null) return yield* fail("query_failed", problem)
      // Read first: every event up to it is committed by now.
      const latest = yield* latestSeq
      if (latest <= after) return { events: [], through: after }
      const rows = yield* sql<{ seq: number; body: string }>`
        SELECT seq, body FROM ${events} WHERE seq > ${after} AND seq <= ${latest} AND ${inRoot(rootId)}
        ORDER BY seq LIMIT ${limit}`
      return {
        events: yield* decode(() => rows.map(({ seq, body }): SubagentEvent => ({ seq, ...JSON.parse(body) }))),
        through: rows[limit - 1]?.seq ?? latest,
      }
    }).pipe(run)

  const whereIn = <Row extends object>(columns: string, column: string, keys: Iterable<string>) =>
    Effect.forEach(
      Arr.chunksOf(keys, KEYS_PER_QUERY),
      (chunk) => sql<Row>`SELECT ${sql.literal(columns)} FROM ${threads} WHERE ${sql.in(column, chunk)}`,
    ).pipe(Effect.map((chunks) => chunks.flat()))

  const trees: Reads["trees"] = (roots) =>
    Effect.gen(function* () {
      type Home = { thread_key: string; root_id: string }
      const homes = yield* whereIn<Home>("thread_key, root_id", "thread_key", roots.map(threadKeyOf))
      const homeOf = new Map(homes.map((home) => [home.thread_key, home.root_id]))
      const rootKeys = new Set(roots.map((root) => homeOf.get(threadKeyOf(root)) ?? keyOf(root.rootId)))
      const rows = yield* whereIn<StoredThread>(STORED_THREAD, "root_id", rootKeys)
      const rank = ({ record, ordinal }: StoredThread) => (record === null ? 0 : ordinal)
      return yield* decode(() => rows.sort((a, b) => rank(a) - rank(b) || a.ordinal - b.ordinal).map(threadOf))
    }).pipe(run)

  const ownersOf: Reads["ownersOf"] = (id) =>
    sql<{ writer_id: string; busy: number }>`
      SELECT DISTINCT writer_id, busy FROM ${threads} WHERE root_id = coalesce(
        (SELECT root_id FROM ${threads} WHERE subagent_id = ${keyOf(id)} ORDER BY changed_at DESC LIMIT 1), ${keyOf(id)}
      ) ORDER BY writer_id`.pipe(
      Effect.map((rows) =>
        rows.length === 0 ? undefined : rows.flatMap((row) => (row.busy === 1 ? unescaped(row.writer_id) : [])),
      ),
      run,
    )

  return { latestSeq: run(latestSeq), get, page, roots, view, eventsAfter, trees, ownersOf }
}
