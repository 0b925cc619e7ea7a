// What must hold for a lent connection, whichever library made it.

import { setTimeout as sleep } from "node:timers/promises"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { Store, StoreReader } from "@agent-rollcall/effect3/store-sql"
import { openReader, openRollcall } from "../../src/index.ts"
import { sqlite } from "../databases.ts"
import { batchOf, child, failure, openAs, refusal, run } from "../sql/support.ts"
import { flushChildren, keepWriting, notesOf, storedIds, valueOf } from "./app.ts"

/** `connect(path, { bigints })` opens a connection with the library. */
export const describeLending = (library, connect) =>
  describe(`a connection lent by ${library}`, () => {
    it.each(["wal", "delete"])("stores every child beside the app's transactions, in %s mode", async (mode) => {
      const { db } = sqlite.fresh()
      const app = connect(db)
      app.exec(`PRAGMA journal_mode = ${mode}`)
      const finish = keepWriting(app)
      const rollcall = await openRollcall({ db: app })
      const ids = await flushChildren(rollcall, 40)
      await rollcall.close()
      const notes = await finish()
      expect(notesOf(app)).toEqual(notes)
      expect(valueOf(app, "PRAGMA integrity_check")).toBe("ok")
      expect(valueOf(app, "PRAGMA journal_mode")).toBe(mode)
      const reader = await openReader({ db })
      expect(await storedIds(reader).finally(reader.close)).toEqual(ids)
    })

    it("waits for the app's transaction, and takes no lock inside it", async () => {
      const { db } = sqlite.fresh()
      const app = connect(db)
      const tables = await openAs("w", { db: app })
      app.exec("BEGIN")
      const work = Promise.all([run(tables.commit("w", 1, batchOf(child("a")))), run(tables.hasDigest("none"))])
      expect(await Promise.race([work, sleep(50, "waiting")])).toBe("waiting")
      connect(db).exec("BEGIN EXCLUSIVE; COMMIT")
      app.exec("ROLLBACK")
      expect(await work).toEqual([1, false])
      expect(await run(tables.get("a"))).toEqual(child("a"))
    })

    it("leaves alone a write whose rows the app is stepping through", async () => {
      const app = connect(":memory:")
      const tables = await openAs("w", { db: app })
      app.exec("CREATE TABLE notes (n)")
      const insert = app.prepare(`INSERT INTO notes
        WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 300) SELECT n FROM up RETURNING n`)
      const rows = insert.iterate()
      rows.next()
      const commit = run(tables.commit("w", 1, batchOf(child("a"))))
      await sleep(20)
      expect([...rows]).toHaveLength(299)
      expect(await commit).toBe(1)
      expect(notesOf(app)).toHaveLength(300)
    })

    it("names a transaction that the app never ends", async () => {
      const app = connect(":memory:")
      app.exec("BEGIN")
      expect(await refusal({ db: app })).toMatchObject({
        reason: "locked",
        message: expect.stringContaining("the app has a transaction open"),
      })
    })

    it("lets no statement of the app into a long commit", async () => {
      const app = connect(":memory:")
      const tables = await openAs("w", { db: app })
      const children = Array.from({ length: 20_000 }, (_, n) => child(`child-${n}`))
      let isOver = false
      const commit = run(tables.commit("w", 1, batchOf(...children))).finally(() => (isOver = true))
      // The app gets a turn after every microtask, and BEGIN throws inside a transaction.
      for (let turn = 0; !isOver; turn++) {
        app.exec("BEGIN; COMMIT")
        await (turn % 1000 === 999 ? sleep(0) : null)
      }
      expect(await commit).toBe(1)
    })

    it("waits for another's lock without blocking, and leaves the app's settings as they were", async () => {
      const { db } = sqlite.fresh()
      const [app, other] = [connect(db), connect(db)]
      app.exec("PRAGMA journal_mode = WAL; PRAGMA busy_timeout = 600000; PRAGMA synchronous = OFF")
      const tables = await openAs("w", { db: app })
      app.exec(`CREATE TABLE seen (level); CREATE TRIGGER watch AFTER INSERT ON rollcall_events
        BEGIN INSERT INTO seen SELECT * FROM pragma_synchronous; END`)
      other.exec("BEGIN IMMEDIATE")
      const commit = run(tables.commit("w", 1, batchOf(child("a"))))
      await sleep(20)
      other.exec("ROLLBACK")
      expect(await commit).toBe(1)
      expect(valueOf(app, "SELECT level FROM seen")).toBe(2)
      expect([valueOf(app, "PRAGMA busy_timeout"), valueOf(app, "PRAGMA synchronous")]).toEqual([600_000, 0])
    })

    it("reads numbers from a connection that gives bigints", async () => {
      const app = connect(":memory:", { bigints: true })
      expect(valueOf(app, "SELECT 1")).toBe(1n)
      const rollcall = await openRollcall({ db: app })
      await flushChildren(rollcall, 2)
      expect(await rollcall.store.view()).toEqual({ seq: 4, subagents: rollcall.list() })
      await rollcall.close()
    })

    it("names a full disk, and stores nothing of the batch", async () => {
      const app = connect(sqlite.fresh().db)
      const tables = await openAs("w", { db: app })
      const commit = tables.commit("w", 1, batchOf(child("a", { result: "x".repeat(900_000) })))
      app.exec("PRAGMA max_page_count = 120")
      expect(await failure(commit)).toMatchObject({ reason: "disk_full" })
      expect(await run(tables.latestSeq)).toBe(0)
      app.exec("PRAGMA max_page_count = 10000")
      expect(await run(commit)).toBe(1)
    })

    it("fails once the app has closed it", async () => {
      const app = connect(":memory:")
      const tables = await openAs("w", { db: app })
      app.close()
      expect(await failure(tables.latestSeq)).toMatchObject({ reason: "closed" })
    })

    it("refuses a file whose journal would not outlive a crash", async () => {
      const app = connect(sqlite.fresh().db)
      app.exec("PRAGMA journal_mode = MEMORY")
      expect((await refusal({ db: app })).message).toContain("journal_mode = memory")
      expect(valueOf(app, "SELECT count(*) FROM sqlite_master")).toBe(0)
    })

    it("serves a reader and the Layers", async () => {
      const db = connect(":memory:")
      await expect(openReader({ db })).rejects.toThrow("holds no store")
      await run(
        Effect.provide(
          Effect.flatMap(Store, (store) => store.markReplayed("digest", [])),
          Store.layer({ db }),
        ),
      )
      const view = Effect.flatMap(StoreReader, (reader) => reader.view())
      expect(await run(Effect.provide(view, StoreReader.layer({ db })))).toEqual({ seq: 0, subagents: [] })
      expect(valueOf(db, "SELECT digest FROM rollcall_digests")).toBe("digest")
    })
  })
