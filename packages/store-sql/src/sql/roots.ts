// Roots' records, their tasks and their totals. A record follows from all the rows of its tree, which may be many. So the
// host that commits writes a summary beside them, if it has seen all that others wrote there. If it has not, and after
// recovery, the summary is null, and whoever reads works it out.

import { type Batch, type ListedRoot, type RootSummary, storedTasks, StoredTree } from "@agent-rollcall/core/internal"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type { Tables } from "../tables.ts"
import { selectIn, type SqlContext, type SqlWork } from "./context.ts"
import { formerMountOf, hasRootsTable, IS_HOSTED, LISTED_ROOT } from "./migrations.ts"
import { DEFAULT_PAGE, problemWith } from "./reads.ts"
import { escaped, keyOf, textsOf, TextWriter } from "./texts.ts"
import { FORMER_THREAD, inOrder, STORED_THREAD, type StoredThread, threadsOf } from "./threads.ts"

const encode = ({ record, thread }: RootSummary, texts: TextWriter): string =>
  texts.shorten(JSON.stringify({ record, thread }), keyOf(record.id))

/** The latest `version` that another than the present writer wrote. */
const OTHERS_VERSION =
  "CASE WHEN stored.writer_id = excluded.writer_id THEN stored.others_version ELSE stored.version END"

/** An empty `writerId` is recovery's. */
export function touchRoots(
  { sql, prefix, roots, insert }: SqlContext,
  { rows, summaries = [] }: Batch,
  texts: TextWriter,
  { firstOrdinal, writerId }: { readonly firstOrdinal: number; readonly writerId: string },
): SqlWork<void> {
  const ordinals = new Map<string, number>()
  for (const [index, { rootId, mount }] of rows.entries()) {
    if (!ordinals.has(mount?.rootId ?? rootId)) ordinals.set(mount?.rootId ?? rootId, firstOrdinal + index)
  }
  // It adds no root, since an earlier version's row does not say whether it is of one that is listed.
  if (writerId === "") {
    const outdate = ([rootId, version]: [string, number]) =>
      sql`UPDATE ${roots} SET version = ${version}, writer_id = '', summary = NULL WHERE root_id = ${keyOf(rootId)}`
    return Effect.forEach(ordinals, outdate, { discard: true })
  }
  const known = new Map(summaries.map((summary) => [summary.record.id, summary]))
  return insert(
    (values) => `
      INSERT INTO ${prefix}roots AS stored (ordinal, root_id, version, writer_id, others_version, summary) VALUES ${values}
      ON CONFLICT (root_id) DO UPDATE SET
        version = excluded.version,
        writer_id = excluded.writer_id,
        others_version = ${OTHERS_VERSION},
        summary = CASE WHEN ${OTHERS_VERSION} <= excluded.others_version THEN excluded.summary END`,
    Array.from(ordinals, ([rootId, ordinal]) => {
      const summary = known.get(rootId)
      return [ordinal, keyOf(rootId), ordinal, writerId, summary?.seen ?? 0, summary ? encode(summary, texts) : null]
    }),
  )
}

interface RootRow {
  readonly ordinal: number
  readonly root_id: string
  /** Changes when any of its rows does. */
  readonly version: number
  readonly summary: string | null
}

const ROOT_ROW = "ordinal, root_id, version, summary"

/** How many summaries a reader remembers having worked out, since it cannot store them. */
const REMEMBERED = 2000

type Roots = Pick<
  Tables,
  "summary" | "rootPage" | "tasks" | "treeOf" | "changedRoots" | "listRoots" | "keepSummaries" | "missingRoots"
>

export function makeRoots(context: SqlContext): Roots {
  const { sql, prefix, meta, threads, roots, holds, run, transaction, decode, fail } = context
  const inSnapshot = <A>(work: (isCurrent: boolean) => SqlWork<A>) =>
    transaction("snapshot", Effect.flatMap(hasRootsTable(context), work))
  const remembered = new Map<string, { readonly version: number; readonly summary: RootSummary | undefined }>()

  const formerRoots = sql.literal(`(
    SELECT min(ordinal) AS ordinal, root_id, max(changed_at) + sum(busy) AS version, NULL AS summary
    FROM ${prefix}threads AS own WHERE ${formerMountOf(prefix)} IS NULL GROUP BY root_id) AS former`)
  const selectRoots = (isCurrent: boolean) =>
    sql`SELECT ${sql.literal(ROOT_ROW)} FROM ${isCurrent ? roots : formerRoots}`

  /** A mounted thread counts only while it is at work, since its host then forgets it. */
  const treeAt = (key: string, isCurrent: boolean) =>
    Effect.gen(function* () {
      const select = sql`SELECT ${sql.literal(isCurrent ? STORED_THREAD : FORMER_THREAD)} FROM ${threads}`
      const own = yield* sql<StoredThread>`${select} WHERE root_id = ${key}`
      const mounted = isCurrent
        ? yield* sql<StoredThread>`${select} WHERE listed_in = ${key} AND busy + tended > 0`
        : []
      const rows = yield* threadsOf(context, inOrder([...own, ...mounted]))
      return { tree: yield* decode(() => new StoredTree(rows)), size: rows.length }
    })

  /** Gives those that it got to, before it had read `budget` rows of trees. */
  const summarize = (rows: ReadonlyArray<RootRow>, isCurrent: boolean, budget = Infinity) =>
    Effect.gen(function* () {
      const whole = yield* textsOf(
        context,
        rows.map(({ summary }) => summary),
      )
      const found = new Map<RootRow, RootSummary | undefined>()
      let spent = 0
      for (const row of rows) {
        const { root_id: key, version, summary: json } = row
        const known = remembered.get(key)
        if (json !== null) found.set(row, yield* decode((): RootSummary => JSON.parse(whole(json))))
        else if (known?.version === version) found.set(row, known.summary)
        else if (spent < budget) {
          const { tree, size } = yield* treeAt(key, isCurrent)
          const { summary } = tree
          spent += size
          if (remembered.size >= REMEMBERED) remembered.clear()
          remembered.set(key, { version, summary })
          found.set(row, summary)
        }
      }
      return found
    })

  const tasksIn = (stored: ReadonlyArray<StoredThread>) =>
    Effect.flatMap(threadsOf(context, inOrder(stored)), (rows) => decode(() => storedTasks(rows)))
  const tasksUnder = (keys: Iterable<string>) =>
    Effect.flatMap(selectIn<StoredThread>(context, STORED_THREAD, "threads", LISTED_ROOT, keys, "tasks > 0"), tasksIn)

  return {
    summary: (rootId) =>
      inSnapshot((isCurrent) =>
        sql<RootRow>`${selectRoots(isCurrent)} WHERE root_id = ${keyOf(rootId)}`.pipe(
          Effect.flatMap((rows) => summarize(rows, isCurrent)),
          Effect.map((found) => [...found.values()][0]),
        ),
      ),

    rootPage: ({ limit = DEFAULT_PAGE, cursor }) =>
      inSnapshot((isCurrent) =>
        Effect.gen(function* () {
          const problem = problemWith({ limit, cursor })
          if (problem !== null) return yield* fail("query_failed", problem)
          const rows = yield* sql<RootRow>`
            ${selectRoots(isCurrent)} WHERE ordinal < ${Number(cursor ?? Number.MAX_SAFE_INTEGER)}
            ORDER BY ordinal DESC LIMIT ${limit + 1}`
          const found = yield* summarize(rows.slice(0, limit), isCurrent)
          const next = rows.length > limit ? String(rows[limit - 1]?.ordinal) : null
          return { roots: [...found.values()].flatMap((summary) => summary?.record ?? []), next }
        }),
      ),

    tasks: (rootId, onlyOpen = false) =>
      inSnapshot((isCurrent) => {
        if (!isCurrent) return Effect.succeed([])
        if (rootId !== undefined) return tasksUnder([keyOf(rootId)])
        const condition = sql.literal(onlyOpen ? `${IS_HOSTED} AND tended = 1` : "tasks > 0")
        const select = sql<StoredThread>`SELECT ${sql.literal(STORED_THREAD)} FROM ${threads} WHERE ${condition}`
        return Effect.flatMap(select, tasksIn)
      }),

    treeOf: (id) =>
      inSnapshot((isCurrent) =>
        sql<{ root_id: string }>`
          SELECT root_id FROM ${threads} WHERE subagent_id = ${keyOf(id)} ORDER BY changed_at DESC LIMIT 1`.pipe(
          Effect.flatMap(([child]) => treeAt(child?.root_id ?? keyOf(id), isCurrent)),
          Effect.map(({ tree }) => tree),
        ),
      ),

    changedRoots: (writerId, { version, limit }) =>
      run(
        Effect.gen(function* () {
          // Read first: all up to it is committed by now.
          const [latest] = yield* sql<{ version: number; removals: number }>`
            SELECT last_ordinal AS version, removals FROM ${meta}`
          if (latest === undefined) return yield* fail("corrupt", `its table ${prefix}meta is empty`)
          if (latest.version <= version) return { ...latest, roots: [] }
          const self = escaped(writerId)
          const changed = yield* sql<{ root_id: string }>`
            SELECT root_id FROM ${roots}
            WHERE version > ${version} AND writer_id <> ${self}
              AND root_id NOT IN (SELECT root_id FROM ${holds} WHERE writer_id = ${self})
            ORDER BY version DESC LIMIT ${limit}`
          return { ...latest, roots: changed.map(({ root_id }) => root_id) }
        }),
      ),

    listRoots: (keys, budget) =>
      transaction(
        "snapshot",
        Effect.gen(function* () {
          const rows = yield* selectIn<RootRow>(context, ROOT_ROW, "roots", "root_id", keys)
          rows.sort((a, b) => b.version - a.version)
          const found = yield* summarize(rows, true, budget)
          // With a sign before it, no id is a name that every object has.
          const tasks = Arr.groupBy(
            yield* tasksUnder(Array.from(found.keys(), (row) => row.root_id)),
            ({ rootId }) => `:${rootId}`,
          )
          const listed = (row: RootRow): Array<ListedRoot> => {
            const summary = found.get(row)
            const { ordinal, version } = row
            return summary ? [{ ...summary, ordinal, version, tasks: tasks[`:${summary.record.id}`] ?? [] }] : []
          }
          return {
            roots: rows.flatMap(listed),
            made: rows.filter(({ summary }) => summary === null).flatMap(listed),
            left: rows.filter((row) => !found.has(row)).map((row) => row.root_id),
          }
        }),
      ),

    keepSummaries: (made) =>
      transaction(
        "exclusive",
        Effect.gen(function* () {
          for (const root of made) {
            const texts = new TextWriter()
            const kept = yield* sql`
              UPDATE ${roots} SET summary = ${encode(root, texts)}
              WHERE root_id = ${keyOf(root.record.id)} AND version = ${root.version} RETURNING ordinal`
            if (kept.length > 0) yield* texts.write(context)
          }
        }),
      ),

    missingRoots: (rootIds) =>
      run(selectIn<{ root_id: string }>(context, "root_id", "roots", "root_id", rootIds.map(keyOf))).pipe(
        Effect.map((rows) => new Set(rows.map(({ root_id }) => root_id))),
        Effect.map((stored) => rootIds.filter((id) => !stored.has(keyOf(id)))),
      ),
  }
}
