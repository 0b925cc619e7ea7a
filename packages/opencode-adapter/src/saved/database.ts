// OpenCode's database. Version 2 has tables of its own, and copies version 1's sessions into them.

import {
  type DatabaseThread,
  type Fields,
  isRecord,
  parseJson,
  type QueryDatabase,
  type SavedDatabase,
  type SavedFrame,
  textOf,
} from "@agent-rollcall/core/adapter"
import { timeIn } from "../history.ts"
import { tellerOfV1, tellerOfV2, threadOf } from "./tellers.ts"

/** As a blob, text that is damaged still comes through. */
const text = (column: string, name = column): string => `CAST(${column} AS BLOB) AS ${name}`

const HEAD = `id, parent_id, ${text("title")}, ${text("directory")}, time_created, time_updated`

/** A prompt's summary holds the changes that followed it, which may be whole files. */
const MESSAGE = `CASE WHEN json_valid(m.data) THEN json_remove(m.data, '$.summary.diffs') END`

const MESSAGES_V1 = `
  SELECT m.id, ${text(MESSAGE, "data")}, p.id AS part_id, ${text("p.data", "part")}
  FROM message m LEFT JOIN part p ON p.message_id = m.id
  WHERE m.session_id = ? ORDER BY m.time_created, m.id, p.id`

const MESSAGES_V2 = `SELECT id, type, ${text("data")} FROM session_message WHERE session_id = ? ORDER BY seq`
const PARTS_V2 = `SELECT ${text("data")} FROM session_part WHERE message_id = ? ORDER BY ordinal`
const OPEN_STEPS_V2 = `SELECT DISTINCT message_id FROM session_part WHERE session_id = ?`
const INBOX_V2 = `
  SELECT id, type, time_created, ${text("payload")} FROM session_inbox WHERE session_id = ? ORDER BY enqueued_seq`

/** A column's JSON with the fields that have columns of their own. Undefined if it is damaged. */
function objectIn(column: unknown, more?: Fields): Fields | undefined {
  const value = parseJson(textOf(column) ?? "")
  return isRecord(value) ? { ...value, ...more } : undefined
}

async function all(rows: AsyncIterable<Fields>): Promise<Array<Fields>> {
  const found: Array<Fields> = []
  for await (const row of rows) found.push(row)
  return found
}

/** A session as either version exports it. An older database lacks some of these columns. */
function infoOf(row: Fields): Fields {
  const { id, title, directory, agent, cost, version } = row
  const cache = { read: row.tokens_cache_read, write: row.tokens_cache_write }
  return {
    id,
    parentID: row.parent_id,
    title,
    directory,
    location: { directory },
    agent,
    model: objectIn(row.model),
    fork: row.fork_session_id,
    cost,
    version,
    tokens: { input: row.tokens_input, output: row.tokens_output, reasoning: row.tokens_reasoning, cache },
    time: { created: row.time_created, updated: row.time_updated, busy: row.time_busy, idle: row.time_idle },
  }
}

async function* framesOfV1(query: QueryDatabase, sessionID: string, info: Fields): AsyncGenerator<SavedFrame> {
  const teller = tellerOfV1(sessionID, info)
  yield* teller.opening
  let message: { readonly id: unknown; readonly info: unknown; readonly parts: Array<unknown> } | undefined
  for await (const { id, data, part_id: partId, part } of query(MESSAGES_V1, sessionID)) {
    if (message === undefined || message.id !== id) {
      if (message !== undefined) yield* teller.take(message)
      message = { id, info: objectIn(data, { id, sessionID }), parts: [] }
    }
    if (partId !== null) message.parts.push(objectIn(part, { id: partId, sessionID, messageID: id }))
  }
  if (message !== undefined) yield* teller.take(message)
  yield* teller.end()
}

async function* framesOfV2(
  query: QueryDatabase,
  id: string,
  info: Fields,
  tables: ReadonlySet<string>,
): AsyncGenerator<SavedFrame> {
  const teller = tellerOfV2(id, info)
  yield* teller.opening
  const rowsOf = async (table: string, sql: string) => (tables.has(table) ? all(query(sql, id)) : [])
  // The content of a step is kept apart until the step is over.
  const open = new Set((await rowsOf("session_part", OPEN_STEPS_V2)).map((row) => row.message_id))
  for await (const { id: messageId, type, data } of query(MESSAGES_V2, id)) {
    const parts = open.has(messageId) ? await all(query(PARTS_V2, String(messageId))) : undefined
    const content = parts && { content: parts.map((part) => objectIn(part.data)) }
    yield* teller.take(objectIn(data, { id: messageId, type, ...content }))
  }
  yield* teller.end()
  for (const { time_created: created, payload, ...item } of await rowsOf("session_inbox", INBOX_V2)) {
    yield* teller.inbox({ ...item, time: { created }, payload: objectIn(payload) })
  }
}

/** A damaged time must still be a date. */
const LATEST_TIME = Date.UTC(9999, 0)

/** The columns that are read if they are there. */
const DETAIL = /^(?:agent|model|cost|version|fork_session_id|time_busy|time_idle|tokens_\w+)$/

async function* sessionsIn(query: QueryDatabase, table: string, id: string | undefined): AsyncGenerator<Fields> {
  const columns = await all(query(`SELECT name FROM pragma_table_info('${table}')`))
  const details = columns.map(({ name }) => String(name)).filter((name) => DETAIL.test(name))
  const select = `SELECT ${[HEAD, ...details].join(", ")} FROM ${table}`
  for await (const row of id === undefined ? query(select) : query(`${select} WHERE id = ?`, id)) yield infoOf(row)
}

async function* threadsIn(
  query: QueryDatabase,
  sessionTables: ReadonlyArray<string>,
  tables: ReadonlySet<string>,
  id: string | undefined,
): AsyncGenerator<DatabaseThread> {
  const threads = new Map<string, DatabaseThread>()
  for (const table of sessionTables) {
    for await (const info of sessionsIn(query, table, id)) {
      const thread = threadOf(info)
      if (thread === undefined) continue
      const updatedAt = Math.min(Math.max(timeIn(info, "updated") ?? 0, 0), LATEST_TIME)
      // The original tells more than its copy, unless the copy has gone on.
      if (updatedAt <= (threads.get(thread.id)?.updatedAt ?? -Infinity)) continue
      const frames = () => (table === "session" ? framesOfV1 : framesOfV2)(query, thread.id, info, tables)
      threads.set(thread.id, { ...thread, updatedAt, frames })
    }
  }
  yield* threads.values()
}

/** Each version's table of sessions, with the others that it needs. */
const VERSIONS = { session: ["message", "part"], session_v2: ["session_message"] }

export const database: SavedDatabase = {
  // A build of another channel has that in its name.
  fileName: /^opencode(?:-[\w.-]+)?\.db$/,
  foldersBeside: ["bin", "log", "project", "repos", "shell", "snapshot", "storage", "tool-output", "worktree"],
  fileIn: (env) => env.OPENCODE_DB,
  threads(query, tables, id) {
    const present = Object.entries(VERSIONS).flatMap(([table, others]) =>
      [table, ...others].every((name) => tables.has(name)) ? table : [],
    )
    return present.length === 0 ? undefined : threadsIn(query, present, tables, id)
  },
}
