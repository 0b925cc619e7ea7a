import { InvalidCursor, UnknownId } from "@agent-rollcall/core"
import { describe, expect, it, onTestFinished } from "vitest"
import { openReader } from "../src/index.ts"
import { databases } from "./databases.ts"
import { ids, outage, testHost, upTo } from "./hosts.ts"
import { adapter, report, root, say, spawn } from "./provider.ts"
import "./quick-sqlite.ts"

async function pagesOf(source, id, limit = 3) {
  const pages = [await source.transcript(id, { limit })]
  while (pages.at(-1).next !== null) pages.push(await source.transcript(id, { limit, after: pages.at(-1).next }))
  return pages
}

async function readerOf(where, options = {}) {
  const reader = await openReader({ ...where, ...options })
  onTestFinished(reader.close)
  return reader
}

const keeping = { transcripts: true }

describe.each(databases)("transcripts on $name", ({ fresh, query }) => {
  const rowsIn = (where) => query(where, `SELECT body FROM ${where.tablePrefix}items`)

  it("gives the same pages and cursors after a restart, loaded or not, and to a reader", async () => {
    const where = fresh()
    const first = await testHost(where, keeping)
    const odd = say("a", "odd", `\0\ud800{"#":"x"}'; --${"é".repeat(500)}`)
    await first.write(root(), spawn("a"), odd, ...upTo(3).map((n) => say("a", `m${n}`)))
    await first.write(say("a", "m3"), ...upTo(7, 4).map((n) => say("a", `m${n}`)), report("a"))
    const pages = await pagesOf(first.rollcall, "a")
    expect(pages.map(({ items, complete }) => [items.length, complete])).toEqual([3, 3, 2].map((n) => [n, true]))
    await first.rollcall.close()

    const { rollcall, store, write } = await testHost(where)
    for (const source of [rollcall, store, await readerOf(where)]) {
      expect(await pagesOf(source, "a")).toEqual(pages)
      await expect(source.transcript("nobody")).rejects.toThrow(UnknownId)
      await expect(source.transcript("root")).rejects.toThrow(/is a root/)
      await expect(source.transcript("a", { after: "elsewhere" })).rejects.toThrow(InvalidCursor)
    }
    await write(root())
    expect(await pagesOf(rollcall, "a")).toEqual(pages)
  })

  it("drops the oldest items past the limit, as memory does", async () => {
    const where = fresh()
    const { rollcall, store, write } = await testHost(where, { ...keeping, limits: { transcriptBytes: 1000 } })
    await write(root(), spawn("a"), ...upTo(30).map((n) => say("a", `m${n}`)))
    for (const n of upTo(36, 31)) await write(say("a", `m${n}`, "x".repeat(n * 3)))
    await write(report("a"))
    const page = await store.transcript("a")
    expect(page).toEqual(await rollcall.transcript("a"))
    expect([page.items.at(-1).id, page.incompleteReason]).toEqual(["m36", "partly_kept"])
    const bytes = (await rowsIn(where)).reduce((sum, { body }) => sum + body.length, 0)
    expect(bytes).toBeGreaterThan(800)
    expect(bytes).toBeLessThanOrEqual(1000)
  })

  it("puts what comes while its root loads after what was stored, and a repeat nowhere", async () => {
    const where = fresh()
    const first = await testHost(where, keeping)
    await first.write(root(), spawn("a"), say("a", "m1"), say("a", "m2"))
    await first.rollcall.close()

    const { rollcall, store, push, write } = await testHost(where, keeping)
    push(root(), spawn("a"), say("a", "m2"), say("a", "m3"))
    expect(ids((await rollcall.transcript("a")).items)).toEqual(["m1", "m2", "m3"])
    await write(report("a"))
    expect(ids((await store.transcript("a")).items)).toEqual(["m1", "m2", "m3"])
    expect(await rowsIn(where)).toHaveLength(3)
  })

  it("keeps a renamed child's items apart from its namesake's", async () => {
    const where = fresh()
    const first = await testHost(where, keeping)
    await first.write(root("one"), spawn("a", "one"), say("a", "first"), report("a"))
    const { rollcall, store, push, write } = await testHost(where, keeping)
    await write(root("two"))
    push(spawn("a", "two"), say("a", "second"))
    expect(ids((await rollcall.transcript("a")).items)).toEqual(["second"])
    await write(report("a"))
    expect(ids((await store.transcript("a")).items)).toEqual(["first"])
    expect(ids((await store.transcript("two:a")).items)).toEqual(["second"])
  })

  it("stores an item once when two hosts hear it", async () => {
    const where = fresh()
    const [one, two] = [await testHost(where, keeping), await testHost(where, keeping)]
    await one.write(root(), spawn("a"), say("a", "m1"))
    await two.write(root())
    await one.write(say("a", "m2"), say("a", "m3"))
    await two.write(say("a", "m2"))
    await one.write(say("a", "m4"), report("a"))
    expect(await two.store.transcript("a")).toMatchObject({
      items: upTo(4).map((n) => ({ id: `m${n}` })),
      complete: true,
    })
  })

  it("counts items that wait for the database, by their size", async () => {
    const { rollcall, store, faults, push, write } = await testHost(fresh(), {
      ...keeping,
      limits: { uncommitted: 100 },
    })
    await write(root(), spawn("a"))
    const comeBack = outage(faults)
    push(...upTo(12).map((n) => say("a", `m${n}`, "x".repeat(40_000))))
    expect(rollcall.isFull()).toBe(true)
    comeBack()
    await rollcall.flush()
    expect([rollcall.isFull(), (await store.transcript("a")).items.length]).toEqual([false, 12])
  })

  it("prunes items with their root, and stores them again if it goes on", async () => {
    const where = fresh()
    const { rollcall, store, connection, write } = await testHost(where, keeping)
    await write(root(), spawn("a"), say("a", "m1"), report("a"))
    connection.end()
    expect([await store.prune({ olderThanMs: 0 }), await rowsIn(where)]).toEqual([["root"], []])
    rollcall.attach(adapter).push(root())
    await rollcall.flush()
    expect(await store.transcript("a")).toMatchObject({ items: [{ id: "m1" }], complete: true })
  })

  it("stores none unless asked, and a reader then asks its sources", async () => {
    const where = fresh()
    const { store, write } = await testHost(where)
    await write(root(), spawn("a"), spawn("b", "a"), say("b", "m1"), report("b"))
    expect(await store.transcript("b")).toEqual({
      items: [],
      next: null,
      complete: false,
      incompleteReason: "not_kept",
    })
    const [asked, told] = [[], []]
    const items = [{ ...say("b", "m1").item, run: 1 }]
    const reader = await readerOf(where, {
      transcriptSources: [
        () => Promise.reject(new Error("no folder")),
        async (ref) => (asked.push(ref), { items, isWhole: true }),
      ],
      onDiagnostic: ({ message }) => told.push(message),
    })
    expect(await reader.transcript("b")).toMatchObject({ items, complete: true })
    expect(asked).toEqual([{ provider: "test", threadId: "b", rootThreadId: "root" }])
    expect(told).toEqual([expect.stringContaining("no folder")])
  })
})
