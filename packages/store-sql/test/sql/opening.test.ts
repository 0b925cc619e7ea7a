import { copyFileSync, existsSync, readFileSync, writeFileSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { databases, sqlite } from "../databases.ts"
import { batchOf, child, failure, fold, logOf, open, openAs, refusal, run, writer } from "./support.ts"

describe.each(databases)("opening $name", ({ name, fresh, query }) => {
  it("migrates once when several hosts open at once", async () => {
    const database = fresh()
    await Promise.all([1, 2, 3, 4].map(() => open(database)))
    expect(await query(database, `SELECT version FROM ${database.tablePrefix}meta`)).toEqual([{ version: 3 }])
  })

  it("lives beside an app's tables, and beside a store with a longer prefix", async () => {
    const { db, tablePrefix } = fresh()
    await query({ db, tablePrefix }, `CREATE TABLE ${tablePrefix}users AS SELECT 7 AS id`)
    const longer = await openAs("w", { db, tablePrefix: `${tablePrefix}a_b_` })
    await run(longer.commit("w", 1, batchOf(child("a"))))
    const shorter = await open({ db, tablePrefix: `${tablePrefix}a_` })
    expect(await run(shorter.latestSeq)).toBe(0)
    expect(await query({ db, tablePrefix }, `SELECT id FROM ${tablePrefix}users`)).toEqual([{ id: 7 }])
  })

  it.each(["meta", "events", "other"])("refuses a foreign table %s under its prefix, untouched", async (table) => {
    const database = fresh()
    await query(database, `CREATE TABLE ${database.tablePrefix}${table} AS SELECT 1 AS version`)
    const state = () =>
      name === "SQLite"
        ? readFileSync(database.db, "hex")
        : query(database, `SELECT tablename FROM pg_tables WHERE starts_with(tablename, '${database.tablePrefix}')`)
    const before = await state()
    expect(await refusal(database)).toMatchObject({
      reason: "foreign_database",
      message: expect.stringContaining(table),
    })
    expect(await state()).toEqual(before)
  })

  it("refuses a newer database", async () => {
    const database = fresh()
    await open(database)
    await query(database, `UPDATE ${database.tablePrefix}meta SET version = 99`)
    const bytes = () => (name === "SQLite" ? ["", "-wal"].map((end) => readFileSync(database.db + end, "hex")) : [])
    const before = bytes()
    for (const readOnly of [false, true]) {
      expect(await refusal({ ...database, readOnly })).toMatchObject({ reason: "newer_version" })
    }
    expect(bytes()).toEqual(before)
  })

  it("neither creates nor writes when read-only", async () => {
    const database = fresh()
    expect(await refusal({ ...database, readOnly: true })).toMatchObject({ reason: "cannot_open" })
    expect(existsSync(database.db)).toBe(false)
    await open(database)
    const reader = await open({ ...database, readOnly: true })
    expect((await failure(reader.join(writer("w"), 1))).message).toMatch(/read-?only/)
    expect(await run(reader.writers)).toEqual([])
  })
})

describe("opening a file", () => {
  it.each(["x", "not a database\n".repeat(500)])("refuses one that is no database, untouched (%#)", async (text) => {
    const { db } = sqlite.fresh()
    writeFileSync(db, text)
    expect(await refusal({ db })).toMatchObject({ reason: "foreign_database", message: expect.stringContaining(db) })
    expect(readFileSync(db, "utf8")).toBe(text)
  })

  it("takes its name literally", async () => {
    const db = `${sqlite.fresh().db} é?mode=ro#%41`
    await openAs("w", { db })
    expect(existsSync(db)).toBe(true)
  })

  it.each(["", "1a", "Upper", "a; DROP TABLE b", "sqlite_", "a".repeat(41)])(
    "refuses the prefix %j",
    async (tablePrefix) => {
      const { db } = sqlite.fresh()
      expect((await refusal({ db, tablePrefix })).message).toContain("table prefix")
      expect(existsSync(db)).toBe(false)
    },
  )

  it("reads, recovers and carries on with a saved version-1 database", async () => {
    const { db } = sqlite.fresh()
    copyFileSync(new URL("../fixtures/version-1.db", import.meta.url), db)
    const tables = await openAs("new", { db })
    expect(await run(tables.get("done"))).toMatchObject({ status: "completed", result: "a\0b\ud800" })
    expect(await run(tables.hasDigest("digest"))).toBe(true)
    expect(
      await run(
        tables.recover({
          dead: (await run(tables.writers)).map(({ id }) => id).filter((id) => id !== "new"),
          at: 2000,
        }),
      ),
    ).toMatchObject([{ id: "open", cause: "host_restarted" }])
    expect(await run(tables.commit("new", 1, batchOf(child("next"))))).toBe(4)
    expect((await run(tables.view(undefined))).subagents).toEqual(fold(await logOf(tables)))
  })
})
