// How much a store keeps, and that the stores of earlier releases open whole.

import { copyFileSync, readFileSync } from "node:fs"
import { createRollcall } from "@agent-rollcall/core"
import { BLANK_PANEL } from "@agent-rollcall/core/internal"
import { describe, expect, it, onTestFinished } from "vitest"
import { openReader } from "../src/index.ts"
import { TextWriter } from "../src/sql/texts.ts"
import { databases } from "./databases.ts"
import { collect, ids, testHost, upTo } from "./hosts.ts"
import { adapter, call, report, root, spawn } from "./provider.ts"
import "./quick-sqlite.ts"

const fixture = (extension) => new URL(`fixtures/version-1-host.${extension}`, import.meta.url)

it("encodes a record from a relative's as it does alone", () => {
  const rollcall = createRollcall()
  const records = []
  rollcall.subscribe(({ subagent }) => void records.push(subagent))
  const { push } = rollcall.attach(adapter)
  for (const id of ["a", "b"]) {
    push([root(`root-${id}`), ...spawn(id, `root-${id}`), { type: "describe", id, prompt: "Long. ".repeat(99) }])
    for (const data of [[], { "#": "x" }, 1e21, null]) rollcall.setAppData(id, data)
    push(report(id))
  }
  records.push(Object.fromEntries(Object.entries(records.at(-1)).toReversed()))
  const writer = new TextWriter()
  const stored = records.map((record) => writer.record(record).json)
  expect(stored).toEqual(records.map((record) => new TextWriter().record(record).json))
  expect(stored.map((json) => JSON.parse(json).appData ?? null)).toEqual(records.map(({ appData }) => appData))
})

describe.each(databases)("the format on $name", ({ name, fresh, query }) => {
  async function charactersIn(where, ...columns) {
    const sums = columns.map(
      ([table, column]) => `(SELECT coalesce(sum(length(${column})), 0) FROM ${where.tablePrefix}${table})`,
    )
    return Number((await query(where, `SELECT ${sums.join(" + ")} AS total`))[0].total)
  }

  async function versionOne() {
    const where = fresh()
    if (name === "SQLite") copyFileSync(fixture("db"), where.db)
    else await query(where, readFileSync(fixture("sql"), "utf8").replaceAll("rollcall_", where.tablePrefix))
    return where
  }

  it("tells a reader of a store of version 1 whose host is gone, as recovery then finds", async () => {
    const where = await versionOne()
    const reader = await openReader(where)
    onTestFinished(reader.close)
    const hostless = (await reader.hostless()).map(({ rootId }) => rootId)
    const { recovered } = (await testHost(where)).store
    expect(recovered).not.toEqual([])
    expect(hostless).toEqual([...new Set(recovered.map(({ rootId }) => rootId))])
  })

  it("holds a long text once, however many events and commits have it, until its root is pruned", async () => {
    const where = fresh()
    const { store, connection, events, write } = await testHost(where)
    const prompt = `${'"\\'.repeat(100)}{"#":"x"}$&\0\ud800${"p".repeat(50_000)}\\`
    await write(root(), spawn("a"), { type: "describe", id: "a", prompt })
    for (const n of upTo(20)) await write(call("a", `m${n}`, 1), call("a", `n${n}`, 1))
    await write(report("a", "completed", { result: prompt }))
    const all = [
      ["events", "body"],
      ["texts", "body"],
      ["threads", "record"],
      ["threads", "state"],
    ]
    expect(await charactersIn(where, ...all)).toBeLessThan(2 * prompt.length)
    expect(JSON.stringify(await collect(store.log()))).toBe(JSON.stringify(events))
    const { subagent } = events.at(-1)
    expect([await store.get("a"), (await store.query()).subagents]).toEqual([subagent, [subagent]])

    const next = await testHost(where)
    await next.write(root())
    expect(next.rollcall.get("a")).toMatchObject({ prompt, result: prompt })
    await next.rollcall.close()
    connection.end()
    await expect.poll(() => store.prune({ olderThanMs: 0 })).toEqual(["root"])
    expect(await charactersIn(where, ...all, ["holds", "root_id"])).toBe(0)
  })

  it("holds a child's earlier runs and app data once, however many events follow", async () => {
    const where = fresh()
    const { rollcall, store, events, write } = await testHost(where)
    const inRun = (n, signal) => ({ ...signal, run: { key: `t${String(n).padStart(2, "0")}`, sorts: true } })
    await write(root(), inRun(0, spawn("a")[0]), spawn("a")[1])
    for (const n of upTo(20)) await write(inRun(n, report("a", "completed", { result: `${n}`.padEnd(n * 20, "r") })))
    rollcall.setAppData("a", { "#": "x", list: upTo(2000), long: "l".repeat(300) })
    await write(inRun(21, spawn("a")[0]))
    const size = () => charactersIn(where, ["events", "body"], ["texts", "body"])
    const before = await size()
    for (const n of upTo(20)) await write(inRun(21, call("a", `m${n}`, 1)))
    expect(((await size()) - before) / 20).toBeLessThan(1200)
    expect(events.at(-1).subagent.earlierRuns).toHaveLength(20)
    expect(await collect(store.log())).toEqual(events)
  })

  it("takes a thread that an earlier version ran under a subagent for no root, and deletes it with its own", async () => {
    const where = await versionOne()
    const threads = `${where.tablePrefix}threads`
    await query(
      where,
      `INSERT INTO ${threads} SELECT 1000, 'inner', 'done/1', NULL, provider, NULL, NULL, changed_at, 0, writer_id,
        '["test","","inner","done/1"]', NULL, state FROM ${threads} WHERE record IS NULL`,
    )
    const reader = await openReader(where)
    onTestFinished(reader.close)
    expect(ids((await reader.queryRoots()).roots)).toEqual(["root"])
    const { rollcall, store } = await testHost(where)
    expect(ids(rollcall.roots())).toEqual(["root"])
    await store.delete("root")
    expect(await query(where, `SELECT ordinal FROM ${threads}`)).toEqual([])
  })

  it("keeps one root's text when another root with the same is pruned, and names one that is missing", async () => {
    const where = fresh()
    const { rollcall, store, write } = await testHost(where)
    const result = "r".repeat(1000)
    for (const id of ["a", "b"])
      await write(root(`of ${id}`), spawn(id, `of ${id}`), report(id, "completed", { result }))
    rollcall.forget("of a")
    await expect.poll(() => store.prune({ olderThanMs: 0 })).toEqual(["of a"])
    expect(await store.get("b")).toMatchObject({ result })
    await query(where, `DELETE FROM ${where.tablePrefix}texts`)
    await expect(store.get("b")).rejects.toMatchObject({ reason: "corrupt" })
  })

  it("reads version 1 as it is, and migrates it whole under a reader", async () => {
    const where = await versionOne()
    const filledIn = (_, value) => (value?.origin ? { ...value, ...BLANK_PANEL, runStartedAt: value.startedAt } : value)
    const { view, log } = JSON.parse(readFileSync(fixture("json"), "utf8"), filledIn)
    const reader = await openReader(where)
    onTestFinished(reader.close)
    expect([await reader.view(), await collect(reader.log())]).toEqual([view, log])
    expect(await reader.roots()).toEqual([{ rootId: "root", provider: "test", threadId: "root" }])
    const stored = await reader.root("root")
    expect(stored).toMatchObject({ state: "working", subagentCount: view.subagents.length, openCount: 1 })
    expect([await reader.queryRoots(), await reader.tasks()]).toEqual([{ roots: [stored], next: null }, []])
    expect(await reader.subtreeUsage("done")).toMatchObject({ inputTokens: 107 })
    expect(await reader.transcript("done")).toMatchObject({ items: [], complete: false })
    expect(await query(where, `SELECT version FROM ${where.tablePrefix}meta`)).toEqual([{ version: 1 }])

    const { rollcall, store, write } = await testHost(where)
    expect([ids(store.recovered), await store.hasReplayed("digest")]).toEqual([["open"], true])
    expect(rollcall.roots()).toEqual([await reader.root("root")])
    expect(rollcall.roots()).toMatchObject([{ state: "idle", subagentCount: stored.subagentCount, openCount: 0 }])
    await write(root(), call("done", "m1", 100), call("done", "m2", 5))
    expect(rollcall.get("done")).toMatchObject({ prompt: view.subagents[0].prompt, usage: { inputTokens: 105 } })
    expect((await reader.view()).subagents).toEqual(rollcall.list())
    expect((await collect(reader.log())).slice(0, log.length)).toEqual(log)
  })
})
