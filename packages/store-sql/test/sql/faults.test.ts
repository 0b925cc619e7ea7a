import { once } from "node:events"
import { readFileSync, writeFileSync } from "node:fs"
import { connect, createServer } from "node:net"
import { inspect } from "node:util"
import * as Effect from "effect/Effect"
import Libsql from "libsql"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { inHolder } from "../../src/holder/held-file.ts"
import { makeContext } from "../../src/sql/context.ts"
import { openTables } from "../../src/sql/open.ts"
import { openSqlite } from "../../src/drivers/sqlite-file.ts"
import { makeWrites } from "../../src/sql/writes.ts"
import { databases, postgres, postgresUrl, sqlite } from "../databases.ts"
import { batchOf, child, failure, openAs, refusal, run } from "./support.ts"

const large = batchOf(child("large", { result: "x".repeat(300_000) }))

it.each(databases)("names a damaged row on $name", async ({ fresh, query }) => {
  const database = fresh()
  const tables = await openAs("w", database)
  await run(tables.commit("w", 1, batchOf(child("a"))))
  await query(database, `UPDATE ${database.tablePrefix}threads SET record = '{'`)
  expect(await failure(tables.get("a"))).toMatchObject({ reason: "corrupt" })
  expect(await failure(tables.recover({ dead: ["w"], at: 1 }))).toMatchObject({ reason: "corrupt" })
})

it.each(["mysql://u:hunter2@127.0.0.1/x", "postgres://u:hunter2/x@127.0.0.1/x", "postgres:u:hunter2@127.0.0.1"])(
  "does not repeat the password of %s",
  async (db) => {
    const error = await refusal({ db })
    expect(error).toMatchObject({ reason: "cannot_open" })
    expect(inspect(error)).not.toContain("hunter2")
  },
)

describe("faults of SQLite", () => {
  it("names a lock, lets timers and reads go on meanwhile, and works afterwards", async () => {
    const { db } = sqlite.fresh()
    const tables = await openAs("w", { db })
    const other = new Libsql(db)
    other.exec("BEGIN IMMEDIATE")
    const commit = failure(tables.commit("w", 1, large))
    expect(await Promise.race([commit, run(Effect.delay(tables.latestSeq, 20))])).toBe(0)
    expect(await commit).toMatchObject({ reason: "locked", message: expect.stringContaining(db) })
    other.exec("ROLLBACK")
    expect(await run(tables.commit("w", 1, large))).toBe(1)
  })

  it("names a full disk, stores nothing of the batch, and works once there is room", async () => {
    const { db, tablePrefix } = sqlite.fresh()
    await openAs("w", { db })
    await Effect.gen(function* () {
      const driver = yield* openSqlite(db, false, inHolder)
      const commit = makeWrites(makeContext(driver, tablePrefix)).commit("w", 1, large)
      yield* driver.sql`PRAGMA max_page_count = 60`
      expect(yield* Effect.flip(commit)).toMatchObject({ reason: "disk_full", isPassing: true })
      expect(yield* driver.sql`SELECT seq FROM rollcall_events`).toEqual([])
      yield* driver.sql`PRAGMA max_page_count = 10000`
      expect(yield* commit).toBe(1)
    }).pipe(Effect.scoped, run)
  })

  it("names a corrupt file", async () => {
    const [whole, damaged] = [sqlite.fresh(), sqlite.fresh()]
    await run(Effect.scoped(openTables(whole)))
    writeFileSync(damaged.db, readFileSync(whole.db).fill(0xff, 4096))
    expect(await refusal(damaged)).toMatchObject({ reason: "corrupt", message: expect.stringContaining(damaged.db) })
  })

  it("fails when it is used after close", async () => {
    const tables = await run(Effect.scoped(openTables(sqlite.fresh())))
    expect(await failure(tables.latestSeq)).toMatchObject({ reason: "closed" })
  })
})

describe.skipIf(postgresUrl === undefined)("faults of Postgres", () => {
  /** A relay to the server. At the first write that holds `text`, it passes on `bytes` of it, and then goes silent. */
  async function silentAt(db: string, text: string, bytes: number) {
    const target = new URL(db)
    let isArmed = true
    let onSilence = () => {}
    const silence = new Promise<void>((resolve) => (onSilence = resolve))
    const relay = createServer((client) => {
      const server = connect(Number(target.port || 5432), target.hostname)
      let isSilent = false
      server.on("error", () => client.destroy()).pipe(client)
      client.on("error", () => {}).on("close", () => server.destroy())
      client.on("data", (chunk) => {
        if (isSilent) return
        isSilent = isArmed && chunk.includes(text)
        server.write(isSilent ? chunk.subarray(0, bytes) : chunk)
        if (!isSilent) return
        isArmed = false
        onSilence()
      })
    }).listen(0, "127.0.0.1")
    await once(relay, "listening")
    onTestFinished(() => void relay.close())
    const url = new URL(db)
    url.host = `127.0.0.1:${Object(relay.address()).port}`
    return { db: url.href, silence }
  }

  it.each([
    ["between statements", 0],
    ["halfway through a statement", 5000],
  ])("takes the lock from a host that stalls %s", async (_, bytes) => {
    const database = postgres.fresh()
    const healthy = await openAs("healthy", database)
    const { db, silence } = await silentAt(database.db, "events (seq", bytes)
    const stalled = await openAs("stalled", { ...database, db })
    const lost = failure(stalled.commit("stalled", 1, large))
    await silence
    expect(await run(Effect.retry(healthy.commit("healthy", 1, batchOf(child("a"))), { times: 1 }))).toBe(1)
    expect(await lost).toMatchObject({ reason: "connection_lost" })
    expect(await run(stalled.commit("stalled", 1, large))).toBe(2)
  })

  it("names a terminated backend, and reconnects", async () => {
    const database = postgres.fresh()
    const name = database.tablePrefix
    const url = new URL(database.db)
    url.searchParams.set("application_name", name)
    const tables = await openAs("w", { ...database, db: url.href })
    await postgres.query(database, `CREATE RULE slow AS ON UPDATE TO ${name}writers DO ALSO SELECT pg_sleep(20)`)
    const lost = failure(tables.commit("w", 1, large))
    const terminate = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
      WHERE application_name = '${name}' AND wait_event = 'PgSleep'`
    await vi.waitFor(async () => expect(await postgres.query(database, terminate)).toHaveLength(1), 10_000)
    expect(await lost).toMatchObject({ reason: "connection_lost", message: expect.stringContaining(url.host) })
    await postgres.query(database, `DROP RULE slow ON ${name}writers`)
    expect(await run(tables.commit("w", 1, large))).toBe(1)
  })

  it("names a wrong password without repeating it", async ({ skip }) => {
    const database = postgres.fresh()
    const url = new URL(database.db)
    if (url.password === "") skip("The server asks for no password.")
    url.password = "wrong%2Fhunter2"
    const error = await refusal({ ...database, db: url.href })
    expect(error).toMatchObject({ reason: "cannot_open", message: expect.stringContaining("password authentication") })
    expect(inspect(error)).not.toContain("hunter2")
  })
})
