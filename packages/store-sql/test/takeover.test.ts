// Several hosts and one root: leases, taking over, watching, and pruning.

import { setTimeout as sleep } from "node:timers/promises"
import { createThread } from "@agent-rollcall/node/adapter"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { databases } from "./databases.ts"
import { collect, eventually, failWith, ids, lines, outage, seqs, testHost } from "./hosts.ts"
import { postgresPools } from "./pools.ts"
import { adapter, call, report, root, spawn } from "./provider.ts"
import "./quick-sqlite.ts"

const secondRun = { key: "t2", sorts: true }

describe.each([...databases, ...postgresPools])("hosts on $name", ({ fresh, query }) => {
  const expireLeases = (where) => query(where, `UPDATE ${where.tablePrefix}writers SET expires_at = 0`)

  it("a newcomer lets a living host renew a lease that ran out in an outage", async () => {
    const where = fresh()
    const living = await testHost(where)
    await living.write(root(), spawn("a"))
    living.faults.renew = failWith("locked")
    await eventually(() => living.errors.length).toBe(1)
    await expireLeases(where)
    delete living.faults.renew
    const newcomer = await testHost(where)
    await living.write(report("a"))
    expect(newcomer.store.recovered).toEqual([])
    expect(lines(await collect(newcomer.store.log()))).toEqual(["started a running", "ended a completed"])
  })

  it("a newcomer closes the children of a host that stays silent, before it has opened", async () => {
    const where = fresh()
    const silent = await testHost(where, { leaseMs: 600 })
    await silent.write(root(), spawn("a"))
    silent.faults.all = failWith("connection_lost")
    await sleep(700)
    expect(ids((await testHost(where)).store.recovered)).toEqual(["a"])
  })

  describe("a host that takes over a root before the old host is known to be gone", () => {
    async function takeOver() {
      const where = fresh()
      const [old, next] = [await testHost(where), await testHost(where)]
      await old.write(root(), spawn("a"))
      await next.write(root())
      return { where, old, next }
    }

    it("shows what recovery wrote, whoever ran it, and settles only then", async () => {
      const { where, old, next } = await takeOver()
      expect([next.rollcall.isSettled("root"), next.rollcall.isSettled("a")]).toEqual([false, false])
      const settling = next.rollcall.settled("root")
      await old.write(spawn("late", "a"))
      await old.rollcall.close({ keepOpen: true })
      const { store } = await testHost(where)
      expect((await settling).map(({ id, cause }) => [id, cause])).toEqual([
        ["a", "host_restarted"],
        ["late", "host_restarted"],
      ])
      expect(next.events).toEqual(await collect(store.log({ after: 1 })))
      expect(next.rollcall.list()).toEqual((await store.view()).subagents)
    })

    it("shows the true end, if the old host lives to tell it", async () => {
      const { old, next } = await takeOver()
      await old.write(report("a", "completed", { result: "done" }))
      expect(await next.rollcall.settled("a")).toMatchObject([{ result: "done" }])
    })

    it.each([
      ["reports its end", report("a"), "updated a completed"],
      ["spends", call("a", "m", 1), "started a running"],
      ["merely works on", { type: "output", id: "a" }, "started a running"],
    ])("keeps the log in order when a child %s just as recovery closes it", async (_, frame, last) => {
      const { where, old, next } = await takeOver()
      const endOutage = outage(next.faults)
      next.push(frame)
      await old.rollcall.close({ keepOpen: true })
      const { store } = await testHost(where)
      endOutage()
      await eventually(() => lines(next.events)).toEqual(["ended a cancelled", last])
      expect(next.events).toEqual(await collect(store.log({ after: 1 })))
      expect(seqs(next.events)).toEqual([2, 3])
      expect(await store.get("a")).toEqual(next.rollcall.get("a"))
    })

    it("stops what the old host still runs, and then lists it as ended", async () => {
      const { next } = await takeOver()
      expect(await next.rollcall.stop("a")).toEqual({ confirmed: ["a"], unconfirmed: [] })
      expect(await next.rollcall.settled("a")).toMatchObject([{ status: "interrupted" }])
    })

    const ends = [
      ["closes", ({ rollcall }) => rollcall.close()],
      ["loses its provider", ({ connection, rollcall }) => (connection.end("process_exited"), rollcall.flush())],
      ["wakes to older frames", ({ write }) => write(call("a", "m1", 100))],
    ]
    describe.each([
      ["has ended", [report("a", "completed", { result: "the answer" })]],
      ["works on", []],
      ["is in a later run", [report("a"), { type: "run", id: "a", run: secondRun }]],
    ])("and has stored that a child %s", (_, frames) => {
      it.each(ends)("keeps that when the old host %s", async (_, end) => {
        const { old, next } = await takeOver()
        await next.write(call("a", "m1", 100), call("a", "m2", 50), ...frames)
        const before = await next.store.view()
        await end(old)
        expect(await next.store.view()).toEqual(before)
        expect([old.rollcall.list(), old.events.at(-1).subagent]).toEqual([before.subagents, before.subagents[0]])
      })
    })

    it("gives way to the old host's true end, if it had only seen the child at work", async () => {
      const { old, next } = await takeOver()
      await next.write({ type: "output", id: "a" })
      await old.write(report("a", "completed", { result: "done" }))
      next.connection.end()
      await next.rollcall.flush()
      expect([await next.store.get("a"), next.rollcall.get("a")]).toMatchObject([
        { result: "done" },
        { result: "done" },
      ])
    })

    it("keeps the root from a prune until it has heard how the children ended", async () => {
      const { old, next } = await takeOver()
      next.connection.end()
      await next.rollcall.flush()
      next.faults.news = failWith("connection_lost")
      await old.write(report("a"))
      old.connection.end()
      await sleep(5)
      expect(await old.store.prune({ olderThanMs: 0 })).toEqual([])
      delete next.faults.news
      expect(await next.rollcall.settled("root")).toMatchObject([{ status: "completed" }])
      await eventually(() => old.store.prune({ olderThanMs: 0 })).toEqual(["root"])
    })

    it("keeps a child that a frame has named from recovery", async () => {
      const { where, old, next } = await takeOver()
      await next.write({ type: "output", id: "a" })
      await old.rollcall.close({ keepOpen: true })
      expect((await testHost(where)).store.recovered).toEqual([])
    })
  })

  it("a host that gives way is told nothing again from before it loaded the root", async () => {
    const where = fresh()
    const [old, next] = [await testHost(where), await testHost(where)]
    await old.write(root(), spawn("a"), report("a"))
    await next.write(root())
    await old.write({ type: "run", id: "a", run: secondRun })
    await next.write(call("a", "late", 1))
    expect(lines(next.events)).toEqual(["started a running"])
    expect(seqs(next.events)).toEqual([3])
  })

  it("a watched child outlives its host, until nobody has watched it for long", async () => {
    const where = fresh()
    const watcher = await testHost(where, { attach: { watches: true } })
    await watcher.write(root(), spawn("a"))
    await watcher.rollcall.close()
    const { store } = await testHost(where)
    expect([store.recovered, (await store.get("a")).status]).toEqual([[], "running"])
    await query(where, `UPDATE ${where.tablePrefix}threads SET changed_at = changed_at - 16 * 60000`)
    await store.recover()
    expect(await store.get("a")).toMatchObject({ status: "unknown", cause: "lost_sight" })
  })

  describe("prune", () => {
    const finished = [root(), spawn("a"), spawn("b", "a"), call("b", "m1", 50), report("b"), report("a")]
    const prune = ({ store }) => sleep(5).then(() => store.prune({ olderThanMs: 0 }))

    it.each([
      ["its connection ends", ({ connection }) => connection.end()],
      ["it is forgotten", ({ rollcall }) => rollcall.forget("root")],
      [
        "its thread is closed, whatever the provider then says of unloading it",
        async ({ rollcall, connection, push }) => {
          const driver = { threadId: "root", release: async () => {}, closed: new Promise(() => {}) }
          await (await createThread(rollcall, connection, driver)).close()
          push({ type: "hint", id: "a", source: "unloaded", status: "unknown" })
        },
      ],
      ["its host is gone", ({ rollcall }) => rollcall.close({ keepOpen: true })],
    ])("spares a root that any host has open, until %s", async (_, letGo) => {
      const where = fresh()
      const [owner, other] = [await testHost(where), await testHost(where)]
      await owner.write(...finished)
      expect([await prune(owner), await prune(other)]).toEqual([[], []])
      await letGo(owner)
      await owner.rollcall.flush()
      expect(await prune(other)).toEqual(["root"])
    })

    it("spares a root that was resumed under another id, and has not changed yet", async () => {
      const where = fresh()
      const first = await testHost(where)
      await first.write(...finished)
      await first.rollcall.close()
      const resumed = await testHost(where, { attach: { rootId: "other name" } })
      await resumed.write(root())
      expect(await prune(resumed)).toEqual([])
    })

    it("is undone for a root that is still in memory and goes on", async () => {
      const host = await testHost(fresh())
      await host.write(...finished)
      host.connection.end()
      expect(await prune(host)).toEqual(["root"])
      host.rollcall.attach(adapter).push({ ...call("b", "m2", 30), run: secondRun })
      await host.rollcall.flush()
      expect(lines(await collect(host.store.log()))).toEqual([
        "started a running",
        "ended a completed",
        "started b running",
        "ended b completed",
        "started b running",
      ])
      expect((await host.store.view()).subagents).toEqual(host.rollcall.list())
      expect(await host.store.roots()).toMatchObject([{ threadId: "root" }])
    })
  })

  it("a forgotten child that works again is loaded with all that it spent", async () => {
    const { rollcall, push, write } = await testHost(fresh())
    await write(root(), spawn("a"), spawn("b"), call("a", "m1", 100), call("b", "m", 1), report("a"), report("b"))
    rollcall.forget("root")
    push({ ...call("a", "m2", 5), run: secondRun })
    expect(rollcall.list()).toMatchObject([{ id: "a", status: "running", run: 2 }])
    await write({ ...report("a"), run: secondRun })
    expect(rollcall.subtreeUsage("root")).toMatchObject({ inputTokens: 106, complete: true })
  })

  it("a subscriber's last word of a forgotten root is that it is forgotten", async () => {
    const { rollcall, push, write } = await testHost(fresh())
    await write(root(), spawn("a"))
    const heard = []
    rollcall.subscribe(({ type }) => heard.push(type), { onForgotten: (rootId) => heard.push(`forgot ${rootId}`) })
    push(report("a"))
    rollcall.forget("root")
    await rollcall.flush()
    expect(heard).toEqual(["forgot root", "ended", "forgot root"])
  })

  it("a retry after a lost reply takes nothing for another root's", async () => {
    const { faults, errors, diagnostics, store, write } = await testHost(fresh())
    faults.commit = (commit) => (errors.length < 1 ? Effect.andThen(commit, failWith("connection_lost")) : commit)
    await write(root(), spawn("a"))
    expect([diagnostics, ids((await store.view()).subagents)]).toEqual([[], ["a"]])
  })
})
