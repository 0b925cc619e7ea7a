// One id, in the trees of several roots.

import { describe, expect, it } from "vitest"
import { databases } from "./databases.ts"
import { collect, ids, testHost } from "./hosts.ts"
import { postgresPools } from "./pools.ts"
import { adapter, call, report, root, spawn } from "./provider.ts"
import "./quick-sqlite.ts"

const family = (rootId, tokens) => [
  root(rootId),
  spawn("a", rootId),
  spawn(`under ${rootId}`, "a"),
  call("a", "m", tokens),
]
const places = (subagents) => subagents.map(({ id, parentId, usage }) => [id, parentId, usage.inputTokens])

describe.each([...databases, ...postgresPools])("an id that another root has in $name", ({ fresh }) => {
  async function withFirst() {
    const where = fresh()
    const first = await testHost(where)
    await first.write(...family("one", 1000))
    await first.rollcall.close()
    const host = await testHost(where)
    return { where, before: (await host.store.view("one")).subagents, ...host }
  }

  it("gives the later child another, in memory, in the log and after a restart", async () => {
    const { where, before, rollcall, store, events, diagnostics, write } = await withFirst()
    const renames = []
    rollcall.onChange(({ id }, formerId) => formerId && renames.push([formerId, id]))
    await write(...family("two", 7))
    await write(report("a"))
    expect([renames, diagnostics]).toEqual([[["a", "two:a"]], ["id_collision"]])
    expect((await store.view("one")).subagents).toEqual(before)
    expect((await store.view("two")).subagents).toEqual(rollcall.list())
    expect(places(rollcall.list())).toEqual([
      ["two:a", null, 7],
      ["under two", "two:a", 0],
    ])
    expect(events).toEqual(await collect(store.log({ rootId: "two" })))
    await rollcall.close()

    const later = await testHost(where)
    await later.write(...family("two", 7), call("a", "more", 1))
    expect(ids((await later.store.view()).subagents)).toEqual(["a", "under one", "two:a", "under two"])
    expect((await later.store.get("two:a")).usage.inputTokens).toBe(8)
  })

  it.each(["before", "after"])("lists both when the first root is loaded just %s the second", async (order) => {
    const { before, rollcall, store, push, write } = await withFirst()
    if (order === "before") push(root("one"))
    await write(...family("two", 7), root("one"))
    expect([rollcall.list({ rootId: "one" }), (await store.view("one")).subagents]).toEqual([before, before])
    expect(places((await store.view("two")).subagents)).toEqual([
      ["two:a", null, 7],
      ["under two", "two:a", 0],
    ])
  })

  it("is not taken over by another provider's child, or by a root", async () => {
    const { where, before, rollcall, write } = await withFirst()
    const other = rollcall.attach({ ...adapter, name: "other" })
    for (const frame of [root("two"), spawn("under one", "two")]) other.push(frame)
    await write(root("a"), spawn("b", "a"))
    await rollcall.close()
    const later = await testHost(where)
    await later.write(root("one"), root("a"))
    expect(later.rollcall.list({ rootId: "one" })).toEqual(before)
    expect(ids(later.rollcall.list({ rootId: "a" }))).toEqual(["b"])
    expect(ids((await later.store.view("two")).subagents)).toEqual(["two:under one"])
  })

  it.each(["before", "after"])("stops this host's own child by its first id, %s the commit", async (when) => {
    const where = fresh()
    const [other, own] = [await testHost(where), await testHost(where)]
    await other.write(root("one"), spawn("a", "one"))
    own.push(root("two"), spawn("a", "two"))
    if (when === "after") await own.rollcall.flush()
    await own.rollcall.stop("a")
    await own.rollcall.flush()
    expect(own.rollcall.get("a")).toMatchObject({ id: "two:a", status: "interrupted" })
    expect(other.asked).toEqual([])
  })

  it("goes to one of two hosts that use it at once", async () => {
    const where = fresh()
    const hosts = [await testHost(where), await testHost(where)]
    await Promise.all(hosts.map(({ write }, index) => write(root(`r${index}`), spawn("a", `r${index}`))))
    const { subagents } = await hosts[0].store.view()
    expect(ids(subagents)).toEqual(["a", `${subagents[1].rootId}:a`])
    expect(subagents).toEqual(expect.arrayContaining(hosts.flatMap(({ rollcall }) => rollcall.list())))
  })
})
