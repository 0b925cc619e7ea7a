// What must hold for the tables, whichever driver reaches them.

import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { batchOf, child, failure, fold, logOf, open, openAs, rowOf, run, writer } from "./support.ts"

const ids = (records: ReadonlyArray<{ id: string }>) => records.map(({ id }) => id)

export const describeTables = (databases) =>
  describe.each(databases)("the tables on $name", ({ fresh }) => {
    it("numbers a large batch, and stores it once when it is retried", async () => {
      const tables = await openAs("w", fresh())
      const records = Array.from({ length: 1203 }, (_, index) => child(`c${index}`))
      expect(await run(tables.commit("w", 0, batchOf(...records)))).toBe(1)
      expect(await run(tables.commit("w", 0, batchOf(...records)))).toBe(1)
      expect(await run(tables.commit("w", 1, batchOf(child("last"))))).toBe(1204)
      expect(await failure(tables.commit("w", 0, batchOf(...records)))).toMatchObject({ reason: "query_failed" })
      expect(await run(tables.view(undefined))).toEqual({ seq: 1204, subagents: [...records, child("last")] })
      expect(fold(await logOf(tables))).toEqual([...records, child("last")])
    })

    it("changes a record only with an event, and keeps an open one recoverable", async () => {
      const tables = await openAs("w", fresh())
      await run(tables.commit("w", 1, batchOf(child("a"))))
      const rows = [rowOf(child("a", { status: "completed" })), rowOf(child("unlogged", { status: "completed" }))]
      await run(tables.commit("w", 2, { events: [], rows }))
      expect((await run(tables.view(undefined))).subagents).toEqual([child("a")])
      expect(ids(await run(tables.recover({ dead: ["w"], at: 5 })))).toEqual(["a"])
    })

    it("lets a follower miss nothing while three hosts write", async () => {
      const database = fresh()
      const hosts = await Promise.all(["x", "y", "z"].map(async (id) => ({ id, tables: await openAs(id, database) })))
      const reader = await open({ ...database, readOnly: true })
      const writing = Promise.all(
        hosts.map(async ({ id, tables }) => {
          for (let n = 0; n < 20; n++) await run(tables.commit(id, n, batchOf(child(id + n))))
        }),
      )
      const seen = []
      for (let after = 0; after < 60; await run(Effect.sleep(1))) {
        const { events, through } = await run(reader.eventsAfter(after, { limit: 7 }))
        seen.push(...events.map(({ seq }) => seq))
        after = through
      }
      await writing
      expect(seen).toEqual(Array.from({ length: 60 }, (_, index) => index + 1))
    })

    it("filters and pages", async () => {
      const tables = await openAs("w", fresh())
      const b = child("b", { status: "failed", startedAt: 2000.5 })
      await run(
        tables.commit("w", 1, batchOf(child("a"), b, child("c", { rootId: "r2", provider: "acp", startedAt: null }))),
      )
      const found = async (selection) => ids((await run(tables.page(selection))).subagents).join("")
      expect(await found({ status: "running" })).toBe("ac")
      expect(await found({ status: ["failed", "running"], rootId: "root" })).toBe("ab")
      expect(await found({ status: [] })).toBe("")
      expect(await found({ provider: "acp" })).toBe("c")
      expect(await found({ since: 2000.5, until: Infinity })).toBe("b")
      expect(await found({ until: 2000.5 })).toBe("a")
      const { next } = await run(tables.page({ limit: 2 }))
      expect(await run(tables.page({ limit: 1, cursor: next ?? "" }))).toMatchObject({
        subagents: [{ id: "c" }],
        next: null,
      })
      expect(await run(tables.eventsAfter(0, { rootId: "root", limit: 5 }))).toMatchObject({
        events: [{}, {}],
        through: 3,
      })
      for (const bad of [{ limit: 0 }, { limit: 1.5 }, { cursor: "1; --" }, { since: NaN }]) {
        expect(await failure(tables.page(bad))).toMatchObject({ reason: "query_failed" })
      }
    })

    it("keeps any text apart and whole, in ids and filters too", async () => {
      const long = Array.from({ length: 3000 }, (_, index) => (index * 7919).toString(36)).join("")
      const texts = [
        "a\0b",
        "a\0c",
        "a",
        "\ud800",
        "\udc00",
        "\ufffd",
        "\\u0000",
        "😀",
        "'; DROP TABLE x; -- $1 ?",
        "1.0",
        "",
        long,
        `${long}!`,
      ]
      const tables = await openAs("w\0\ud800", fresh())
      const records = texts.map((text) => child(text, { rootId: text, provider: text, result: text }))
      await run(tables.commit("w\0\ud800", 1, batchOf(...records)))
      for (const record of records) {
        const text = record.id
        expect(await run(tables.get(text))).toEqual(record)
        expect((await run(tables.page({ rootId: text, provider: text }))).subagents).toEqual([record])
        expect(fold((await run(tables.eventsAfter(0, { rootId: text, limit: 9 }))).events)).toEqual([record])
        expect((await run(tables.trees("w\0\ud800", [rowOf(record)]))).rows).toMatchObject([rowOf(record)])
        expect(await run(tables.ownersOf(text))).toEqual(["w\0\ud800"])
      }
      await run(tables.recover({ dead: ["w\0\ud800"], at: 1 }))
      expect(await run(tables.prune(Infinity))).toEqual(texts)
    })

    it("finds a root's tree under the id that it had first", async () => {
      const tables = await openAs("w", fresh())
      const root = { ...rowOf(child("thread")), record: null }
      await run(tables.commit("w", 1, batchOf(child("a"))))
      await run(tables.commit("w", 2, { events: [], rows: [root] }))
      const wanted = [
        { ...root, rootId: "renamed" },
        { ...root, id: "new" },
      ]
      for (const roots of [wanted, wanted.slice(0, 1), wanted.slice(1)]) {
        expect((await run(tables.trees("w", roots))).rows).toMatchObject([root, rowOf(child("a"))])
      }
      expect(await run(Effect.forEach(["root", "a"], tables.ownersOf))).toEqual([["w"], ["w"]])
      expect(await run(tables.ownersOf("nobody"))).toBeUndefined()
    })

    it("recovers the children of the dead and the expired, and fences those off", async () => {
      const tables = await open(fresh())
      for (const [id, leaseMs] of Object.entries({ dead: 60_000, expired: -1, live: 60_000, self: -1, left: 60_000 })) {
        await run(tables.join(writer(id), leaseMs))
        await run(tables.commit(id, 1, batchOf(child(id))))
      }
      await run(tables.leave("left"))
      expect(ids((await run(tables.writers)).filter(({ hasExpired }) => hasExpired))).toEqual(["expired", "self"])
      const recover = tables.recover({ dead: ["dead"], silent: ["expired", "live"], at: 9000 })
      const ended = { status: "cancelled", cause: "host_restarted", inferred: true }
      expect(await run(recover)).toMatchObject(["dead", "expired", "left"].map((id) => ({ id, ...ended })))
      expect(await run(recover)).toEqual([])
      expect(await run(tables.view(undefined))).toEqual({ seq: 8, subagents: fold(await logOf(tables)) })
      expect(await failure(tables.renew("expired", 1))).toMatchObject({ _tag: "LeaseLost" })
      expect(await failure(tables.commit("dead", 2, batchOf(child("late"))))).toMatchObject({ _tag: "LeaseLost" })
      await run(tables.renew("self", 60_000))
      expect(await run(tables.recover({ dead: [], at: 9000 }))).toEqual([])
    })

    it("prunes only old, finished roots, and never reuses a seq", async () => {
      const tables = await openAs("w", fresh())
      await run(tables.commit("w", 1, batchOf(child("open"), child("done", { rootId: "old", status: "completed" }))))
      await run(Effect.all([tables.addDigest("gone", ["old"]), tables.addDigest("kept", [])]))
      expect(await run(tables.prune(Date.now() - 60_000))).toEqual([])
      expect(await run(tables.prune(Date.now() + 60_000))).toEqual(["old"])
      expect(await run(Effect.forEach(["gone", "kept"], tables.hasDigest))).toEqual([false, true])
      expect(fold(await logOf(tables))).toEqual([child("open")])
      expect(await run(tables.commit("w", 2, batchOf(child("next"))))).toBe(3)
    })

    it("carries a message and its answer", async () => {
      const tables = await open(fresh())
      for (const id of ["m", "m", "n"]) await run(tables.post("w", { id, body: '"stop"' }))
      expect(await run(tables.takeAnswer("m", false))).toBeUndefined()
      expect(await run(tables.takeAnswer("n", true))).toBeUndefined()
      expect(await run(tables.inbox("w"))).toEqual([{ id: "m", body: '"stop"' }])
      await run(tables.answer({ id: "m", body: '"done"' }))
      expect(await run(tables.inbox("w"))).toEqual([])
      expect(await run(tables.takeAnswer("m", false))).toBe('"done"')
      expect(await run(tables.takeAnswer("m", false))).toBeUndefined()
    })
  })
