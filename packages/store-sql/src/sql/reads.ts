import { isOpen, type Subagent, type SubagentEvent } from "@agent-rollcall/core"
import { APP } from "@agent-rollcall/core/internal"
import * as Effect from "effect/Effect"
import type { QueryOptions } from "../selection.ts"
import type { Tables } from "../tables.ts"
import type { Database, Work } from "./database.ts"
import { keyOf, unescaped } from "./text.ts"
import { textsOf } from "./texts.ts"
import { namesOf } from "./threads.ts"

type Reads = Pick<Tables, "latestSeq" | "get" | "page" | "roots" | "view" | "eventsAfter" | "ownersOf">

const DEFAULT_PAGE = 100

const isCount = (value: number, least: number): boolean => Number.isSafeInteger(value) && value >= least

function problemWith({ limit, cursor, since, until }: QueryOptions): string | null {
  if (limit !== undefined && !isCount(limit, 1)) return `limit must be a whole number from 1, not ${limit}`
  if (cursor !== undefined && !/^\d{1,15}$/.test(cursor)) return "cursor must be the `next` of a page"
  if ([since, until].some(Number.isNaN)) return "since and until must be times in epoch milliseconds"
  return null
}

export interface StoredEvent {
  readonly seq: number
  readonly body: string
}

export const eventsOf = (database: Database, rows: ReadonlyArray<StoredEvent>): Work<Array<SubagentEvent>> =>
  Effect.flatMap(
    textsOf(
      database,
      rows.map(({ body }) => body),
    ),
    (whole) => database.decode(() => rows.map(({ seq, body }): SubagentEvent => ({ seq, ...JSON.parse(whole(body)) }))),
  )

export function makeReads(database: Database): Reads {
  const { sql, meta, events, threads, run, transaction, decode, fail } = database
  const inSnapshot = <A>(work: Work<A>) => transaction("snapshot", work)
  const records = (rows: ReadonlyArray<{ record: string }>) =>
    Effect.flatMap(
      textsOf(
        database,
        rows.map(({ record }) => record),
      ),
      (whole) => decode(() => rows.map(({ record }): Subagent => JSON.parse(whole(record)))),
    )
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
      inSnapshot,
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
    }).pipe(inSnapshot)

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
    Effect.all({
      seq: latestSeq,
      subagents: sql<{ record: string }>`
        SELECT record FROM ${threads} WHERE status IS NOT NULL AND ${inRoot(rootId)} ORDER BY ordinal`.pipe(
        Effect.flatMap(records),
      ),
    }).pipe(inSnapshot)

  const eventsAfter: Reads["eventsAfter"] = (after, { rootId, limit }) =>
    Effect.gen(function* () {
      if (!isCount(after, 0)) return yield* fail("query_failed", `seq must be a whole number from 0, not ${after}`)
      const problem = problemWith({ limit })
      if (problem !== null) return yield* fail("query_failed", problem)
      // Read first: every event up to it is committed by now.
      const latest = yield* run(latestSeq)
      if (latest <= after) return { events: [], through: after }
      return yield* sql<StoredEvent>`
        SELECT seq, body FROM ${events} WHERE seq > ${after} AND seq <= ${latest} AND ${inRoot(rootId)}
        ORDER BY seq LIMIT ${limit}`.pipe(
        Effect.flatMap((rows) => eventsOf(database, rows)),
        Effect.map((found) => ({ events: found, through: found[limit - 1]?.seq ?? latest })),
        inSnapshot,
      )
    })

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

  return { latestSeq: run(latestSeq), get, page, roots, view, eventsAfter, ownersOf }
}
