// A thread as a row of its table, and back. Beside it are the marks by which a replay knows the frames that it has
// taken: one row for each batch that added some.

import { isOpen, type Subagent } from "@agent-rollcall/core"
import {
  MARK_BYTES,
  type StoredRow,
  type ThreadKey,
  type ThreadRow,
  withNewFields,
} from "@agent-rollcall/core/internal"
import * as Effect from "effect/Effect"
import { selectIn, type SqlContext, type SqlWork, type Values } from "./context.ts"
import { keyOf, textsOf, type TextWriter, withBlanks } from "./texts.ts"

export interface StoredThread {
  readonly ordinal: number
  readonly version: number
  readonly busy: number
  readonly watched: number
  readonly able: number
  readonly tended: number
  readonly tasks: number
  readonly writer_id: string
  readonly names: string
  readonly record: string | null
  readonly state: string
}

export const STORED_THREAD = "ordinal, version, busy, watched, able, tended, tasks, writer_id, names, record, state"

/** The same for a reader of an earlier version. */
export const FORMER_THREAD =
  "ordinal, 0 AS version, busy, 0 AS watched, 0 AS able, 0 AS tended, 0 AS tasks, writer_id, names, record, state"

const TASKS = [undefined, "listed", "stoppable"] as const

export function threadKeyOf({ provider, prefix, id, variant }: ThreadKey): string {
  const key = `${provider.length}:${prefix.length}:${provider}:${prefix}:${id}`
  return keyOf(variant === undefined ? key : `v${variant.length}:${variant}:${key}`)
}

type Names = [
  provider: string,
  prefix: string,
  id: string,
  rootId: string,
  variant?: string | null,
  mount?: ThreadRow["mount"],
]

export function namesOf(stored: string): ThreadKey & Pick<ThreadRow, "rootId" | "mount"> {
  const [provider, prefix, id, rootId, variant, mount]: Names = JSON.parse(stored)
  return { provider, prefix, id, rootId, variant: variant ?? undefined, mount }
}

function namesIn({ provider, prefix, id, rootId, variant, mount }: ThreadRow): Names {
  if (mount !== undefined) return [provider, prefix, id, rootId, variant ?? null, mount]
  return variant === undefined ? [provider, prefix, id, rootId] : [provider, prefix, id, rootId, variant]
}

/** Parents first. */
export function inOrder(stored: ReadonlyArray<StoredThread>): Array<StoredThread> {
  const rank = ({ record, ordinal }: StoredThread) => (record === null ? 0 : ordinal)
  return stored.toSorted((a, b) => rank(a) - rank(b) || a.ordinal - b.ordinal)
}

/** `self` is the `writer_id` of the host that asks. */
export const threadsOf = (
  context: SqlContext,
  stored: ReadonlyArray<StoredThread>,
  self?: string,
): SqlWork<Array<StoredRow>> =>
  Effect.flatMap(
    textsOf(
      context,
      stored.flatMap(({ record, state }) => [record, state]),
    ),
    (whole) =>
      context.decode(() =>
        stored.map(({ names, record, version, busy, watched, able, tended, tasks, writer_id, state }) => ({
          ...namesOf(names),
          record: record === null ? null : withNewFields(JSON.parse(withBlanks(whole(record)))),
          isBusy: busy === 1,
          isWatched: watched === 1 || undefined,
          isElsewhere: (busy === 1 && writer_id !== self) || undefined,
          isTended: tended === 1 || undefined,
          isTendedElsewhere: (tended === 1 && writer_id !== self) || undefined,
          isAbleElsewhere: (able === 1 && writer_id !== self) || undefined,
          tasks: TASKS[tasks],
          version,
          state: whole(state),
        })),
      ),
  )

/** `logged` is the record in the thread's last event of this batch, if it has one. */
export function valuesOf(
  row: ThreadRow,
  logged: { readonly record: Subagent; readonly json: string } | undefined,
  texts: TextWriter,
  stamp: { readonly ordinal: number; readonly now: number; readonly writerId: string },
): Values {
  const rootKey = keyOf(row.rootId)
  return [
    stamp.ordinal,
    stamp.ordinal,
    threadKeyOf(row),
    rootKey,
    row.record && keyOf(row.record.id),
    keyOf(row.provider),
    logged?.record.status ?? null,
    logged?.record.startedAt ?? null,
    stamp.now,
    row.isBusy || (logged !== undefined && isOpen(logged.record.status)) ? 1 : 0,
    row.isWatched ? 1 : 0,
    logged?.record.can.stop || logged?.record.can.send ? 1 : 0,
    row.isTended ? 1 : 0,
    TASKS.indexOf(row.tasks),
    row.mount === undefined ? null : keyOf(row.mount.rootId),
    stamp.writerId,
    JSON.stringify(namesIn(row)),
    logged?.json ?? (row.record && texts.record(row.record).json),
    texts.shorten(row.state, rootKey),
  ]
}

/** Only an event changes a record, so the records are the folded log. An open record is always busy. */
export const upsertThreads = (prefix: string) => (values: string) =>
  `
  INSERT INTO ${prefix}threads AS stored (
    ordinal, version, thread_key, root_id, subagent_id, provider, status, started_at, changed_at, busy, watched, able, tended,
    tasks, listed_in, writer_id, names, record, state
  ) VALUES ${values}
  ON CONFLICT (thread_key) DO UPDATE SET
    version = excluded.version,
    watched = excluded.watched,
    tended = excluded.tended,
    tasks = excluded.tasks,
    changed_at = excluded.changed_at,
    writer_id = excluded.writer_id,
    state = excluded.state,
    status = coalesce(excluded.status, stored.status),
    ${["started_at", "record", "able"].map(followingLog).join()},
    busy = CASE
      WHEN coalesce(excluded.status, stored.status) IN ('pending', 'running', 'waiting') THEN 1 ELSE excluded.busy
    END`

const followingLog = (column: string): string =>
  `${column} = CASE WHEN excluded.status IS NULL AND stored.status IS NOT NULL THEN stored.${column} ELSE excluded.${column} END`

function encodeMarks(marks: ReadonlyArray<number>): string {
  const bytes = Buffer.alloc(marks.length * MARK_BYTES)
  for (const [index, mark] of marks.entries()) bytes.writeUIntBE(mark, index * MARK_BYTES, MARK_BYTES)
  return bytes.toString("base64")
}

function decodeMarks(text: string): Array<number> {
  const bytes = Buffer.from(text, "base64")
  return Array.from({ length: bytes.length / MARK_BYTES }, (_, index) =>
    bytes.readUIntBE(index * MARK_BYTES, MARK_BYTES),
  )
}

export const addMarks = ({ prefix, insert }: SqlContext, rows: ReadonlyArray<ThreadRow>) =>
  insert(
    (values) => `INSERT INTO ${prefix}marks (thread_key, marks) VALUES ${values}`,
    rows.flatMap((row) => (row.marks?.length ? [[threadKeyOf(row), encodeMarks(row.marks)]] : [])),
  )

export const withMarks = (context: SqlContext, rows: ReadonlyArray<StoredRow>): SqlWork<Array<StoredRow>> =>
  Effect.gen(function* () {
    type MarkRow = { thread_key: string; marks: string }
    const found = yield* selectIn<MarkRow>(context, "thread_key, marks", "marks", "thread_key", rows.map(threadKeyOf))
    const texts = new Map<string, string>()
    // A mark is a whole number of base64 groups, so the texts can be joined.
    for (const { thread_key: key, marks } of found) texts.set(key, (texts.get(key) ?? "") + marks)
    return rows.map((row) => {
      const text = texts.get(threadKeyOf(row))
      return text === undefined ? row : { ...row, marks: decodeMarks(text) }
    })
  })
