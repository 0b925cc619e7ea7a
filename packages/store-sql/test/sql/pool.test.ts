import { inspect } from "node:util"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Scope from "effect/Scope"
import Libsql from "libsql"
import { describe, expect, it, onTestFinished } from "vitest"
import { openTables } from "../../src/sql/open.ts"
import { postgres, postgresUrl, sqlite } from "../databases.ts"
import { eventually } from "../hosts.ts"
import { behind, lendPostgres, lendSqlite, sqlitePool } from "../pools.ts"
import { batchOf, child, failure, open, openAs, refusal, run, writer } from "./support.ts"

/** The pool, with `around(text, run)` in the way of each statement. */
const through = (pool, around) => ({
  dialect: pool.dialect,
  withConnection: (work) =>
    pool.withConnection((query) => work((text, params) => around(text, () => query(text, params), query))),
})

function gate() {
  let open
  return Object.assign(new Promise((resolve) => (open = resolve)), { open })
}

const batch = batchOf(child("a"))
const ofOne = postgresUrl ? [behind(postgres, "Postgres", (url) => lendPostgres(url, { max: 1 }))] : []

describe.each([sqlitePool, ...ofOne])("one lent connection of $name", ({ fresh, query }) => {
  it("neither joins nor ends a transaction that the app left open on it", async () => {
    const where = fresh()
    const tables = await openAs("w", where)
    await where.db.query("BEGIN")
    await where.db.query(`CREATE TABLE ${where.tablePrefix}notes (n INTEGER)`)
    const errors = await Promise.all([failure(tables.commit("w", 1, batch)), failure(tables.latestSeq)])
    for (const error of errors) {
      expect(error).toMatchObject({ reason: "locked", message: expect.stringContaining("has a transaction open") })
    }
    expect(await where.db.query(`SELECT n FROM ${where.tablePrefix}notes`)).toEqual([])
    await where.db.query("ROLLBACK")
    await expect(query(where, `SELECT n FROM ${where.tablePrefix}notes`)).rejects.toThrow("notes")
    expect(await run(tables.commit("w", 1, batch))).toBe(1)
  })

  it("rolls back a commit that was given up, before the store has closed", async () => {
    const where = fresh()
    const [reached, resume] = [gate(), gate()]
    const sent = []
    const db = through(where.db, async (text, send) => {
      const rows = await send()
      if (text.includes("events (seq, root_id, body) VALUES")) await (reached.open(), resume)
      sent.push(text)
      return rows
    })
    const scope = await run(Scope.make())
    const tables = await run(Scope.extend(openTables({ ...where, db }), scope))
    await run(tables.join(writer("w"), 60_000))
    const commit = Effect.runFork(tables.commit("w", 1, batch))
    await reached
    await run(Fiber.interruptFork(commit))
    sent.length = 0
    const closed = run(Scope.close(scope, Exit.void))
    resume.open()
    await closed
    expect(sent[1]).toBe("ROLLBACK")
    expect(await where.db.query(`SELECT seq FROM ${where.tablePrefix}events`)).toEqual([])
  })

  it("leaves no rejection unhandled when a read is given up as it asks for a connection", async () => {
    const where = fresh()
    let onAsked = () => {}
    const db = { ...where.db, withConnection: (work) => (onAsked(), where.db.withConnection(work)) }
    const tables = await openAs("w", { ...where, db })
    const unhandled = []
    const note = (error) => unhandled.push(error)
    process.on("unhandledRejection", note)
    onTestFinished(() => void process.off("unhandledRejection", note))
    const read = Effect.runFork(Effect.andThen(Effect.yieldNow(), tables.latestSeq))
    onAsked = () => read.unsafeInterruptAsFork(read.id())
    expect(Exit.isInterrupted(await run(Fiber.await(read)))).toBe(true)
    expect(await run(tables.latestSeq)).toBe(0)
    expect(unhandled).toEqual([])
  })

  it("runs nothing on a connection that comes after the wait was given up", async () => {
    const where = fresh()
    const tables = await openAs("w", where)
    const [reserved, resume] = [gate(), gate()]
    const app = where.db.withConnection(() => (reserved.open(), resume))
    await reserved
    await run(Effect.timeoutOption(tables.commit("w", 1, batch), 1))
    resume.open()
    await app
    expect(await run(tables.latestSeq)).toBe(0)
  })

  it("stores a commit once when its reply is lost, and finds the cause in a wrapped error", async () => {
    const where = fresh()
    let isArmed = false
    const db = through(where.db, async (text, send) => {
      const rows = await send()
      isArmed ||= text.includes("events (seq, root_id, body) VALUES")
      if (!isArmed || text !== "COMMIT") return rows
      isArmed = false
      const code = db.dialect === "sqlite" ? "SQLITE_BUSY" : "55P03"
      throw new Error("Failed query", { cause: Object.assign(new Error("wait"), { code }) })
    })
    const tables = await openAs("w", { ...where, db })
    expect(await run(Effect.retry(tables.commit("w", 1, batch), { times: 1, while: (error) => error.isPassing }))).toBe(
      1,
    )
    expect(await run((await open(where.direct)).view(undefined))).toEqual({ seq: 1, subagents: [child("a")] })
  })
})

describe("a lent pool", () => {
  const pool = () => lendSqlite(":memory:")
  const camel = (row) =>
    Object.fromEntries(Object.entries(row).map(([name, value]) => [name.replace("_s", "S"), value]))

  it.each([
    ["another dialect", () => ({ ...pool(), dialect: "mysql" }), "its dialect is mysql"],
    ["renamed columns", () => through(pool(), async (_, send) => (await send()).map(camel)), "names unchanged"],
    ["a result in place of rows", () => through(pool(), async (_, send) => ({ rows: await send() })), "array of rows"],
    ["work that is never called", () => ({ ...pool(), withConnection: async () => {} }), "must call its work"],
    [
      "work that is not awaited",
      () => ({ ...pool(), withConnection: async (work) => void work(pool().query) }),
      "await it",
    ],
  ])("is refused for %s", async (_, make, cause) => {
    expect(await refusal({ db: make() })).toMatchObject({
      reason: "cannot_open",
      message: expect.stringContaining(cause),
    })
  })

  it.each(["sqlite", "postgres"])("of %s has no password repeated from its errors", async (dialect) => {
    const withConnection = () => {
      throw new Error("No route to postgres://app:hunter2secret@127.0.0.1/app")
    }
    const error = await refusal({ db: { dialect, withConnection } })
    expect(error.message).toContain("No route")
    expect(inspect(error)).not.toContain("hunter2")
  })

  it("is told to discard a connection that could not be rolled back", async () => {
    const inner = pool()
    let isBroken = false
    const broken = through(inner, (text, send) =>
      isBroken && /INSERT|ROLLBACK/.test(text) ? Promise.reject(new Error("timed out")) : send(),
    )
    const discarded = []
    const db = {
      ...broken,
      withConnection: (work) => broken.withConnection(work).catch((error) => discarded.push(error)),
    }
    const tables = await openAs("w", { db })
    isBroken = true
    await failure(tables.commit("w", 1, batch))
    expect(discarded).toHaveLength(1)
  })
})

describe("a lent pool of SQLite", () => {
  it("waits for another's lock without blocking, commits durably, and leaves the app's settings as they were", async () => {
    const where = sqlitePool.fresh()
    const app = where.db
    for (const setting of ["journal_mode = WAL", "busy_timeout = 600000", "synchronous = OFF"])
      await app.query(`PRAGMA ${setting}`)
    const [refused, levels] = [gate(), []]
    const db = through(app, async (text, send) => {
      if (text.includes("events (seq, root_id, body) VALUES")) levels.push(...(await app.query("PRAGMA synchronous")))
      return send().catch((error) => (refused.open(), Promise.reject(error)))
    })
    const tables = await openAs("w", { db })
    const other = new Libsql(where.direct.db)
    other.exec("BEGIN IMMEDIATE")
    const commit = run(tables.commit("w", 1, batch))
    await refused
    other.exec("ROLLBACK")
    expect(await commit).toBe(1)
    expect(levels).toEqual([{ synchronous: "2" }])
    expect(await app.query("SELECT * FROM pragma_busy_timeout, pragma_synchronous")).toEqual([
      { timeout: "600000", synchronous: "0" },
    ])
  })

  it("refuses a file whose journal would not outlive a crash", async () => {
    const db = lendSqlite(sqlite.fresh().db)
    await db.query("PRAGMA journal_mode = OFF")
    expect((await refusal({ db })).message).toContain("journal_mode = off")
  })
})

describe.runIf(postgresUrl)("a lent pool of Postgres", () => {
  const SETTINGS = `SELECT current_setting('lock_timeout') AS lock, current_setting('synchronous_commit') AS sync,
    current_setting('application_name') AS name`

  // A pooler would keep the app's own SET for the next test.
  it.runIf(process.env["ROLLCALL_POSTGRES_CA"])(
    "commits durably, and leaves the app's settings as they were",
    async () => {
      const app = lendPostgres(postgresUrl, { max: 1, options: "-c synchronous_commit=off -c application_name=app" })
      const inside = []
      const db = through(app, async (text, send, query) => {
        if (text.includes("events (seq, root_id, body) VALUES")) inside.push(...(await query(SETTINGS, [])))
        return send()
      })
      await run((await openAs("w", { ...postgres.fresh(), db })).commit("w", 1, batch))
      expect(inside).toEqual([{ lock: "7s", sync: "on", name: "rollcall" }])
      expect(await app.query(SETTINGS)).toEqual([{ lock: "0", sync: "off", name: "app" }])
    },
  )

  it("names a terminated backend, and carries on with another", async () => {
    const where = postgres.fresh()
    const app = lendPostgres(where.db, { max: 1 })
    let isArmed = true
    const db = through(app, (text, send, query) => {
      if (!isArmed || !text.includes("events (seq, root_id, body) VALUES")) return send()
      isArmed = false
      return query("SELECT pg_terminate_backend(pg_backend_pid())", [])
    })
    const tables = await openAs("w", { ...where, db })
    expect(await failure(tables.commit("w", 1, batch))).toMatchObject({ reason: "connection_lost" })
    expect(await run(tables.commit("w", 1, batch))).toBe(1)
    await eventually(() => app.pool.idleCount).toBe(1)
  })

  it("fails for good once the app has ended it", async () => {
    const [where, db] = [postgres.fresh(), lendPostgres(postgresUrl)]
    const tables = await openAs("w", { ...where, db })
    await db.pool.end()
    expect(await failure(tables.latestSeq)).toMatchObject({ reason: "closed" })
  })
})
