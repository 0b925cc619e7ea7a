// The queries of any reader, and then those of a writing host: the stored trees of the roots that it opens, and what
// other hosts write to them since.

import { isOpen, type Subagent, type SubagentEvent } from "@agent-rollcall/core"
import { APP, type Position, type StoredRow, type WantedRoot, withNewFields } from "@agent-rollcall/core/internal"
import * as Effect from "effect/Effect"
import type { QueryOptions } from "../api.ts"
import type { Tables } from "../tables.ts"
import { selectIn, type SqlContext, type SqlWork } from "./context.ts"
import { IS_HOSTED } from "./migrations.ts"
import { escaped, keyOf, textsOf, unescaped, withBlanks } from "./texts.ts"
import { inOrder, namesOf, STORED_THREAD, type StoredThread, threadKeyOf, threadsOf, withMarks } from "./threads.ts"

type Reads = Pick<Tables, "latestSeq" | "get" | "page" | "roots" | "view" | "eventsAfter" | "ownersOf">

export const DEFAULT_PAGE = 100

const isCount = (value: number, least: number): boolean => Number.isSafeInteger(value) && value >= least

export function problemWith({ limit, cursor, since, until }: QueryOptions): string | null {
  if (limit !== undefined && !isCount(limit, 1)) return `limit must be a whole number from 1, not ${limit}`
  if (cursor !== undefined && !/^\d{1,15}$/.test(cursor)) return "cursor must be the `next` of a page"
  if ([since, until].some(Number.isNaN)) return "since and until must be times in epoch milliseconds"
  return null
}

export interface StoredEvent {
  readonly seq: number
  readonly body: string
}

export const eventsOf = (context: SqlContext, rows: ReadonlyArray<StoredEvent>): SqlWork<Array<SubagentEvent>> =>
  Effect.flatMap(
    textsOf(
      context,
      rows.map(({ body }) => body),
    ),
    (whole) =>
      context.decode(() =>
        rows.map(({ seq, body }) => {
          const event: SubagentEvent = { seq, ...JSON.parse(withBlanks(whole(body))) }
          return { ...event, subagent: withNewFields(event.subagent) }
        }),
      ),
  )

export function makeReads(context: SqlContext): Reads {
  const { sql, meta, events, threads, run, transaction, decode, fail } = context
  const inSnapshot = <A>(work: SqlWork<A>) => transaction("snapshot", work)
  const records = (rows: ReadonlyArray<{ record: string }>) =>
    Effect.flatMap(
      textsOf(
        context,
        rows.map(({ record }) => record),
      ),
      (whole) => decode(() => rows.map(({ record }): Subagent => withNewFields(JSON.parse(withBlanks(whole(record)))))),
    )
  const inRoot = (rootId: string | undefined) => (rootId === undefined ? sql`1 = 1` : sql`root_id = ${keyOf(rootId)}`)

  const latestSeq = Effect.flatMap(sql<{ last_seq: number }>`SELECT last_seq FROM ${meta}`, ([row]) =>
    row === undefined ? fail("corrupt", `its table ${context.prefix}meta is empty`) : Effect.succeed(row.last_seq),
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
        Effect.flatMap((rows) => eventsOf(context, rows)),
        Effect.map((found) => ({ events: found, through: found[limit - 1]?.seq ?? latest })),
        inSnapshot,
      )
    })

  const ownersOf: Reads["ownersOf"] = (id) =>
    sql<{ writer_id: string; busy: number }>`
      SELECT DISTINCT writer_id, CASE WHEN ${keyOf(id)} IN (root_id, subagent_id) AND tended = 1 THEN 1 ELSE busy END AS busy
      FROM ${threads} WHERE root_id = coalesce(
        (SELECT root_id FROM ${threads} WHERE subagent_id = ${keyOf(id)} ORDER BY changed_at DESC LIMIT 1), ${keyOf(id)}
      ) ORDER BY writer_id`.pipe(
      Effect.map((rows) =>
        rows.length === 0 ? undefined : rows.flatMap((row) => (row.busy === 1 ? unescaped(row.writer_id) : [])),
      ),
      run,
    )

  return { latestSeq: run(latestSeq), get, page, roots, view, eventsAfter, ownersOf }
}

const keysOf = (root: WantedRoot): Array<string> => [threadKeyOf({ ...root, variant: root.rootId }), threadKeyOf(root)]

export function makeTrees(context: SqlContext): Pick<Tables, "trees" | "news"> {
  const { sql, prefix, meta, transaction, insert, fail } = context

  const position: SqlWork<Position> = Effect.flatMap(
    sql<Position>`SELECT last_seq AS seq, last_ordinal AS version FROM ${meta}`,
    ([row]) => (row === undefined ? fail("corrupt", `its table ${prefix}meta is empty`) : Effect.succeed(row)),
  )

  const rowsOf = (stored: Array<StoredThread>, writerId: string): SqlWork<Array<StoredRow>> =>
    threadsOf(context, inOrder(stored), escaped(writerId))

  const trees: Tables["trees"] = (writerId, roots) =>
    transaction(
      "exclusive",
      Effect.gen(function* () {
        type Home = { thread_key: string; root_id: string }
        const keys = roots.flatMap(keysOf)
        const homes = yield* selectIn<Home>(
          context,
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
        const stored = yield* selectIn<StoredThread>(context, STORED_THREAD, "threads", "root_id", rootKeys)
        return { position: yield* position, rows: yield* withMarks(context, yield* rowsOf(stored, writerId)) }
      }),
    )

  const news: Tables["news"] = (writerId, followed, own) =>
    transaction(
      "snapshot",
      Effect.gen(function* () {
        const rootIds = new Map(followed.map(({ rootId }) => [keyOf(rootId), rootId]))
        const inRoots = <Row extends object>(columns: string, table: "threads" | "events", condition: string) =>
          selectIn<Row>(context, columns, table, "root_id", rootIds.keys(), condition)
        const least = (part: keyof Position) => followed.reduce((low, { after }) => Math.min(low, after[part]), 2 ** 53)
        const isOthers = ({ writer_id }: { writer_id: string }) => writer_id !== escaped(writerId)

        const hosted = yield* inRoots<{ root_id: string; writer_id: string; busy: number }>(
          "DISTINCT root_id, writer_id, busy + tended AS busy",
          "threads",
          IS_HOSTED,
        )
        const rootIdsOf = (rows: typeof hosted) =>
          rows.filter(isOthers).flatMap(({ root_id }) => rootIds.get(root_id) ?? [])
        const changed = yield* inRoots<StoredThread>(STORED_THREAD, "threads", `version > ${least("version")}`)
        const isNotOwn = own === undefined ? "" : ` AND (seq < ${own.firstSeq} OR seq >= ${own.firstSeq + own.count})`
        const logged = yield* inRoots<StoredEvent>("seq, body", "events", `seq > ${least("seq")}${isNotOwn}`)
        const events: Array<SubagentEvent> = yield* eventsOf(context, logged)
        return {
          position: yield* position,
          rows: yield* rowsOf(changed.filter(isOthers), writerId),
          events: events.sort((a, b) => a.seq - b.seq),
          openRootIds: rootIdsOf(hosted.filter(({ busy }) => busy > 0)),
          ableRootIds: rootIdsOf(hosted),
        }
      }),
    )

  return { trees, news }
}
