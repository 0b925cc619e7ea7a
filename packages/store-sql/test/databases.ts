// The databases that a suite runs on: SQLite, and Postgres too when ROLLCALL_POSTGRES_URL is set.

import { randomBytes } from "node:crypto"
import { mkdtempSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import Libsql from "libsql"
import pg from "pg"
import { onTestFinished } from "vitest"
import { removeDatabases } from "../../../checks/systems.ts"

export interface TestDatabase {
  readonly db: string
  readonly tablePrefix: string
}

export interface DatabaseKind {
  readonly name: "SQLite" | "Postgres"
  /** Call it inside a test. What it makes is removed when the test ends. */
  readonly fresh: () => TestDatabase
  /** Runs one statement behind the store's back. */
  readonly query: (database: TestDatabase, text: string) => Promise<Array<Record<string, unknown>>>
}

export const postgresUrl = process.env["ROLLCALL_POSTGRES_URL"] || undefined

export const sqlite: DatabaseKind = {
  name: "SQLite",
  fresh: () => {
    const folder = mkdtempSync(join(tmpdir(), "rollcall-store-"))
    onTestFinished(() => removeDatabases(folder))
    return { db: join(folder, "store.db"), tablePrefix: "rollcall_" }
  },
  query: async ({ db }, text) => {
    const connection = new Libsql(db, { timeout: 2000 })
    try {
      if (/^\s*(SELECT|EXPLAIN)/i.test(text)) return connection.prepare(text).all().map(Object)
      connection.exec(text)
      return []
    } finally {
      connection.close()
    }
  },
}

export const postgres: DatabaseKind = {
  name: "Postgres",
  fresh: () => {
    if (postgresUrl === undefined) throw new Error("ROLLCALL_POSTGRES_URL is not set.")
    const database = { db: postgresUrl, tablePrefix: `test_${randomBytes(6).toString("hex")}_` }
    onTestFinished(async () => {
      const tables = await postgres.query(
        database,
        `SELECT tablename FROM pg_tables WHERE starts_with(tablename, '${database.tablePrefix}')`,
      )
      if (tables.length > 0)
        await postgres.query(database, `DROP TABLE ${tables.map((row) => row["tablename"]).join()}`)
    })
    return database
  },
  query: async ({ db }, text) => {
    const client = new pg.Client(db)
    await client.connect()
    try {
      return (await client.query(text)).rows
    } finally {
      await client.end()
    }
  },
}

/** For `describe.each(databases)("$name", ({ fresh }) => ...)`. */
export const databases: ReadonlyArray<DatabaseKind> = postgresUrl === undefined ? [sqlite] : [sqlite, postgres]
