// The same databases, behind pools that an app lends.

import { setImmediate as nextTurn } from "node:timers/promises"
import Libsql from "libsql"
import pg from "pg"
import { onTestFinished } from "vitest"
import { postgres, postgresUrl, sqlite } from "./databases.ts"

const asText = (row) =>
  Object.fromEntries(Object.entries(row).map(([name, value]) => [name, value?.toString() ?? null]))

/** One connection, taken in turns. It answers in a later turn of the event loop, and gives every number as text. */
export function lendSqlite(path) {
  const connection = new Libsql(path)
  const query = async (text, params = []) => {
    await nextTurn()
    const statement = connection.prepare(text)
    if (statement.columns().length > 0) return statement.all(...params).map(asText)
    if (params.length > 0) statement.run(...params)
    else connection.exec(text)
    return []
  }
  let last = Promise.resolve()
  return { dialect: "sqlite", withConnection: (work) => (last = last.catch(() => {}).then(() => work(query))), query }
}

/** As the manual has it, but that the pool gives every value as text. */
export function lendPostgres(url, options = {}) {
  const pool = new pg.Pool({ connectionString: url, types: { getTypeParser: () => String }, ...options })
  pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}))
  onTestFinished(() => (pool.ending ? undefined : pool.end()))
  return {
    dialect: "postgres",
    async withConnection(work) {
      const client = await pool.connect()
      await work(async (text, params) => (await client.query(text, params)).rows).then(
        () => client.release(),
        (error) => client.release(error),
      )
    },
    query: async (text) => (await pool.query(text)).rows,
    pool,
  }
}

/** `direct` is the same store by path or URL, which is also how another process gets it. */
export const behind = (kind, name, lend) => ({
  name,
  fresh() {
    const direct = kind.fresh()
    return { ...direct, db: Object.assign(lend(direct.db), { toJSON: () => direct.db }), direct }
  },
  query: ({ direct }, text) => kind.query(direct, text),
})

export const sqlitePool = behind(sqlite, "a pool of SQLite", lendSqlite)
export const postgresPools = postgresUrl === undefined ? [] : [behind(postgres, "a pool of Postgres", lendPostgres)]
