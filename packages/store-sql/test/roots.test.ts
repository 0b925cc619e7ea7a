// Roots, tasks, totals and the app's data, after a restart and across hosts.

import { SendRefused, UnknownId } from "@agent-rollcall/core"
import { describe, expect, it, onTestFinished } from "vitest"
import { openReader } from "../src/index.ts"
import { databases } from "./databases.ts"
import { collect, eventually, ids, lines, outage, testHost, upTo } from "./hosts.ts"
import { adapter, call, report, root, shell, spawn, turn } from "./provider.ts"
import "./quick-sqlite.ts"

const prices = () => ({ input: 1000, output: 2000 })
const describeAs = (id, facts) => ({ type: "describe", id, ...facts })

/** A turn that has ended, with a child, a grandchild and a shell that have too. */
const session = (id = "root") => [
  root(id),
  turn(id),
  describeAs(id, { title: `About ${id}`, cwd: "/app", model: "m" }),
  call(id, "r1", 100),
  spawn(`${id}-a`, id),
  spawn(`${id}-b`, `${id}-a`),
  ...["a", "b"].flatMap((name) => [
    describeAs(`${id}-${name}`, { model: "m" }),
    { ...call(`${id}-${name}`, name, 10), costUsd: 0.25 },
    report(`${id}-${name}`),
  ]),
  shell(`${id}-a`, `${id}-sh`),
  shell(`${id}-a`, `${id}-sh`, "completed"),
  report(id, "completed", { result: "r".repeat(1000) }),
]

const states = (tasks) => tasks.map(({ id, status, cause }) => `${id} ${status} ${cause}`)

describe.each(databases)("roots on $name", ({ fresh, query }) => {
  const summaries = async (where) =>
    (await query(where, `SELECT summary FROM ${where.tablePrefix}roots`)).map(({ summary }) => summary !== null)

  it.each(["as they were summed up", "from their rows"])("survive a restart with their totals, %s", async (way) => {
    const where = fresh()
    const first = await testHost(where, { prices })
    await first.write(...session("one"), ...session("two"))
    first.rollcall.setAppData("one", { "#": "pinned" })
    await first.rollcall.close()
    const [roots, tasks] = [first.rollcall.roots(), first.rollcall.tasks()]
    expect(roots[0]).toMatchObject({ state: "idle", subagentCount: 2, tree: { costUsd: 0.5, estimatedCostUsd: 0.126 } })
    expect(await summaries(where)).toEqual([true, true])
    if (way === "from their rows") await query(where, `UPDATE ${where.tablePrefix}roots SET summary = NULL`)

    const reader = await openReader(where)
    onTestFinished(reader.close)
    expect(await reader.queryRoots()).toEqual({ roots: roots.toReversed(), next: null })
    expect([await reader.root("one"), await reader.root("one-a")]).toEqual([roots[0], undefined])
    expect([await reader.tasks(), await reader.tasks({ rootId: "two" })]).toEqual([tasks, [tasks[1]]])
    for (const id of ["one", "one-a", "one-b"]) {
      expect(await reader.subtreeUsage(id)).toEqual(first.rollcall.subtreeUsage(id))
      expect(await reader.spending(id)).toEqual(first.rollcall.spending(id))
    }
    await expect(reader.subtreeUsage("nobody")).rejects.toThrow(UnknownId)
    await expect(reader.spending("nobody")).rejects.toThrow(UnknownId)

    const { rollcall } = await testHost(where)
    expect([rollcall.roots(), rollcall.tasks(), rollcall.list()]).toEqual([roots, tasks, []])
    expect([rollcall.root("two"), rollcall.spending("two")]).toEqual([roots[1], roots[1].tree])
    expect(await rollcall.stop("one-sh")).toEqual({ confirmed: [], unconfirmed: [] })
    await expect(rollcall.send("one-a", "more")).rejects.toThrow(SendRefused)
    expect(await summaries(where)).toEqual([true, true])
  })

  it("lists those that changed last, and pages through all", async () => {
    const where = fresh()
    const first = await testHost(where)
    for (const n of upTo(5)) await first.write(root(`r${n}`))
    await first.write(turn("r1"), report("r1"))
    await first.rollcall.close()
    const { rollcall, store } = await testHost(where, { listedRoots: 2 })
    expect(ids(rollcall.roots())).toEqual(["r1", "r5"])
    const page = await store.queryRoots({ limit: 3 })
    const rest = await store.queryRoots({ limit: 3, cursor: page.next })
    expect([ids(page.roots), ids(rest.roots), rest.next]).toEqual([["r5", "r4", "r3"], ["r2", "r1"], null])
    await expect(store.queryRoots({ cursor: "x" })).rejects.toThrow(/cursor must be/)
    await expect(testHost(where, { listedRoots: -1 })).rejects.toThrow(/listedRoots/)
  })

  it("goes on from its stored record while it loads, whichever of its threads is resumed", async () => {
    const where = fresh()
    const attach = { rootId: "chat" }
    const first = await testHost(where, { attach })
    await first.write(...session("old"), ...session("new"))
    await first.rollcall.close()
    const stored = first.rollcall.root("chat")

    const { rollcall, faults, push } = await testHost(where, { attach })
    const told = []
    rollcall.onRoot((record) => told.push(record))
    const comeBack = outage(faults)
    push(root("new"))
    expect(rollcall.roots()).toEqual([stored])
    push({ type: "run", id: "new", run: { key: "t2", sorts: true } })
    expect([rollcall.root("chat"), rollcall.tasks().length]).toEqual([{ ...stored, state: "working" }, 2])
    comeBack()
    await rollcall.flush()
    const { startedAt, title, tree } = stored
    const usage = { inputTokens: tree.usage.inputTokens }
    expect(told).toMatchObject([
      { state: "working", threadId: "new", subagentCount: 4, startedAt, title, tree: { usage } },
    ])
  })

  it("ends a dead host's turn, shells and timer, and takes back what could be asked of it", async () => {
    const where = fresh()
    const first = await testHost(where)
    await first.write(root(), turn(), spawn("a"), describeAs("a", { takesInput: true }), shell("a", "sh"), report("a"))
    await first.write(root("timed"), turn("timed"), report("timed"), { type: "wake", id: "timed", by: "timer" })
    await first.write(root("unturned"), shell("unturned", "watch"))
    expect(await first.store.get("a")).toMatchObject({ can: { send: true } })
    expect(await first.store.tasks()).toEqual(first.rollcall.tasks())
    expect(await first.store.prune({ olderThanMs: 0 })).toEqual([])
    await first.rollcall.close({ keepOpen: true })

    const { rollcall, store, events, write } = await testHost(where)
    expect(rollcall.roots()).toMatchObject([
      { state: "idle", taskCount: 0, turn: { status: "cancelled", cause: "host_restarted" } },
      { state: "idle", turn: { status: "completed" } },
      { state: "idle", turn: null },
    ])
    expect(states(rollcall.tasks())).toEqual(["sh cancelled host_restarted", "watch cancelled host_restarted"])
    const record = await store.get("a")
    expect([store.recovered, record.can]).toEqual([[], { stop: false, send: false }])
    expect((await collect(store.log())).at(-1)).toMatchObject({ type: "updated", subagent: record })

    await write(root())
    expect([lines(events), (await store.get("a")).can.send]).toEqual([["updated a completed"], true])
    expect((await store.view("root")).subagents).toEqual(rollcall.list())
  })

  it("stores that a forgotten child takes no input", async () => {
    const { rollcall, store, write } = await testHost(fresh())
    await write(root(), spawn("a"), describeAs("a", { takesInput: true }), report("a"))
    expect([(await store.get("a")).can.send, rollcall.forget("root")]).toEqual([true, true])
    await rollcall.flush()
    expect([(await store.get("a")).can.send, rollcall.roots()]).toEqual([false, []])
  })

  it("leaves another host its turn and its shell on a resume, and hears of their end when it dies", async () => {
    const where = fresh()
    const first = await testHost(where)
    await first.write(root("busy"), turn("busy"), root(), turn(), report("root"), shell("root", "sh"))
    const { rollcall, store, write } = await testHost(where)
    await write(root(), root("busy"))
    expect([rollcall.isSettled("root"), rollcall.root("root").state]).toEqual([true, "monitoring"])
    expect(() => rollcall.setAppData("root", 1)).toThrow(/Another host/)
    await first.rollcall.close({ keepOpen: true })
    await store.recover()
    await rollcall.settled("busy")
    await eventually(() => rollcall.roots().map(({ state }) => state)).toEqual(["idle", "idle"])
    expect(states(rollcall.tasks())).toEqual(["sh cancelled host_restarted"])
  })

  it("loses sight of another host's shell when it takes the thread, until its own provider names it", async () => {
    const where = fresh()
    const first = await testHost(where)
    await first.write(root(), turn(), report("root"), shell("root", "gone"), shell("root", "alive"))
    const { rollcall, store, write } = await testHost(where)
    await write(root(), shell("root", "alive"))
    expect(states(await store.tasks())).toEqual(["gone unknown connection_lost", "alive running null"])
    expect(await store.root("root")).toEqual(rollcall.root("root"))
  })

  it("stops a task here, with the database away, and on another host", async () => {
    const where = fresh()
    const [owner, other] = [await testHost(where), await testHost(where)]
    await owner.write(root(), turn(), report("root"), ...["one", "two", "three"].map((id) => shell("root", id)))
    const comeBack = outage(owner.faults)
    expect(await owner.rollcall.stop("one")).toEqual({ confirmed: ["one"], unconfirmed: [] })
    comeBack()
    expect(await other.rollcall.stop("two")).toEqual({ confirmed: ["two"], unconfirmed: [] })
    await eventually(() => other.rollcall.tasks({ status: "running" })).toMatchObject([
      { id: "three", can: { stop: true } },
    ])
    expect(await other.rollcall.stop("three")).toEqual({ confirmed: ["three"], unconfirmed: [] })
    await expect(other.rollcall.stop("four")).rejects.toThrow(UnknownId)
    await owner.rollcall.flush()
    expect((await other.store.tasks()).map(({ stoppedBy }) => stoppedBy)).toEqual(["app", "app", "app"])
  })

  it("tells of other hosts' roots, also of one that it has run itself, and of their deletion", async () => {
    const where = fresh()
    const [watcher, worker] = [await testHost(where), await testHost(where)]
    await watcher.write(...session())
    watcher.connection.end()
    await watcher.rollcall.flush()
    const [told, forgotten] = [new Map(), []]
    watcher.rollcall.onRoot((record) => told.set(record.id, record))
    watcher.rollcall.subscribe(() => {}, { onForgotten: (id) => forgotten.push(id) })
    await worker.write(root(), spawn("late"), ...session("new"))
    await eventually(() => [told.get("root"), told.get("new")]).toEqual(worker.rollcall.roots())
    expect(watcher.rollcall.roots()).toEqual(worker.rollcall.roots())
    await worker.store.delete("new")
    await eventually(() => forgotten).toEqual(["new"])
    expect(ids(watcher.rollcall.roots())).toEqual(["root"])
  })

  it("sums up a root in which two hosts work from the rows of both", async () => {
    const where = fresh()
    const attach = { rootId: "chat" }
    const [one, two] = [await testHost(where, { attach }), await testHost(where, { attach })]
    await one.write(root("first"))
    await two.write(root("second"), spawn("b", "second"))
    await one.write(spawn("a", "first"))
    expect(await one.store.root("chat")).toMatchObject({ subagentCount: 2, openCount: 2 })
  })

  it("lists a thread that does a subagent's work under that one's root, with its tasks", async () => {
    const where = fresh()
    const { rollcall, store, write } = await testHost(where)
    await write(root(), spawn("a"))
    const mounted = rollcall.attach(adapter, { rootId: rollcall.createRootUnder("a") })
    for (const frame of [root("inner"), turn("inner"), spawn("b", "inner"), shell("inner", "sh")]) mounted.push(frame)
    await rollcall.flush()
    expect(await store.tasks({ rootId: "root" })).toMatchObject([{ id: "sh", rootId: "root", ownerId: "a" }])
    expect((await store.queryRoots()).roots).toEqual(rollcall.roots())
    await query(where, `UPDATE ${where.tablePrefix}roots SET summary = NULL`)
    expect((await store.queryRoots()).roots).toEqual(rollcall.roots())
  })

  it("says what to do about one that is stored and not loaded", async () => {
    const where = fresh()
    const first = await testHost(where)
    await first.write(...session("one"))
    await first.rollcall.close()
    const { rollcall } = await testHost(where)
    expect(() => rollcall.spending("one-a")).toThrow(/store\.spending/)
    await expect(rollcall.settled("one")).rejects.toThrow("resume its root")
    expect(() => rollcall.setAppData("one-sh", 1)).toThrow("is a background task")
    for (const id of [undefined, null, 5]) await expect(rollcall.stop(id)).rejects.toThrow(UnknownId)
  })

  it("takes the app's data for a stored root or child that is not loaded", async () => {
    const where = fresh()
    const first = await testHost(where)
    await first.write(...session("one"), ...session("two"))
    first.rollcall.setAppData("one", "old")
    await first.rollcall.close()
    const [one, two] = first.rollcall.roots()

    const { rollcall, store } = await testHost(where)
    rollcall.setAppData("one", { pinned: true })
    expect(rollcall.root("one")).toEqual({ ...one, appData: { pinned: true } })
    expect(() => rollcall.setAppData("two-b", 1)).toThrow(/store\.setAppData/)
    await store.setAppData("two-b", { "#": "x" })
    await expect(store.setAppData("nobody", 1)).rejects.toThrow(UnknownId)
    await expect(store.setAppData("two", "x".repeat(20_000))).rejects.toThrow(/limit/)
    expect(await store.get("two-b")).toEqual({ ...first.rollcall.get("two-b"), appData: { "#": "x" } })
    await rollcall.close()
    expect((await testHost(where)).rollcall.roots()).toEqual([{ ...one, appData: { pinned: true } }, two])
  })
})
