// What a host does while its database is away.

import { setTimeout as sleep } from "node:timers/promises"
import { manualClock } from "@agent-rollcall/core"
import { describe, expect, it } from "vitest"
import { databases } from "./databases.ts"
import { collect, failWith, ids, lines, outage, testHost, upTo } from "./hosts.ts"
import { adapter, call, report, root, say, spawn } from "./provider.ts"
import "./quick-sqlite.ts"

const secondRun = { key: "t2", sorts: true }

describe.each(databases)("while $name is away", ({ fresh }) => {
  it("a new root's frames are tagged, listed and stopped, and stored later", async () => {
    const { rollcall, connection, faults, events, asked } = await testHost(fresh())
    const endOutage = outage(faults)
    const tags = [root(), spawn("a"), spawn("b", "a")].map((frame) => connection.push(frame))
    expect(tags.map(({ owner, subagentId }) => [owner, subagentId])).toEqual([
      ["root", null],
      ["child", "a"],
      ["child", "b"],
    ])
    const stopping = rollcall.stop("root")
    await Promise.resolve()
    expect(asked).toEqual(["root", "a", "b"])
    expect((await stopping).confirmed).toEqual(["a", "b"])
    expect([events, rollcall.isSettled("root"), rollcall.subtreeUsage("root").complete]).toEqual([[], false, false])
    endOutage()
    await rollcall.flush()
    expect(lines(events)).toEqual([
      "started a running",
      "started b running",
      "updated a running",
      "ended a interrupted",
      "updated b running",
      "ended b interrupted",
    ])
  })

  it("a root that loads holds up no other root of its connection", async () => {
    const { rollcall, faults, push, write } = await testHost(fresh())
    await write(root(), spawn("a"))
    const endOutage = outage(faults)
    const changes = []
    rollcall.onChange(({ usage }) => changes.push(usage.inputTokens))
    push(root("other"), call("a", "m", 70))
    expect(changes).toEqual([70])
    expect((await rollcall.stop("a")).confirmed).toEqual(["a"])
    endOutage()
  })

  it("a resumed root's Stop does not vouch for a stored child that it cannot place, and its frames are kept", async () => {
    const where = fresh()
    const first = await testHost(where)
    await first.write(root(), spawn("a"), call("a", "m1", 100), report("a"))
    await first.rollcall.close()
    const { rollcall, faults, events, push } = await testHost(where, { limits: { stopOneMs: 90 } })
    const endOutage = outage(faults)
    push(root(), { type: "run", id: "a", run: secondRun }, { ...call("a", "m2", 5), run: secondRun })
    expect(ids((await rollcall.stop("root")).unconfirmed)).toEqual(["root"])
    endOutage()
    await rollcall.flush()
    expect(lines(events)).toEqual(["started a running", "updated a running"])
    expect(rollcall.get("a")).toMatchObject({ run: 2, usage: { inputTokens: 105 } })
  })

  it("a Stop that begins before the load reaches the stored child that is at work", async () => {
    const where = fresh()
    const first = await testHost(where)
    await first.write(root(), spawn("a"))
    await first.rollcall.close()
    const { rollcall, push } = await testHost(where, { limits: { stopOneMs: 30_000, stopAllMs: 30_000 } })
    push(root(), { type: "active", id: "a" })
    expect(await rollcall.stop("root")).toEqual({ confirmed: ["root", "a"], unconfirmed: [] })
  })

  it("a paused connection is read again for a Stop, and what it reads then overflows nothing", async () => {
    const options = { limits: { uncommitted: 2 }, attach: { request: async () => {} } }
    const { rollcall, connection, faults, errors, push, write } = await testHost(fresh(), options)
    await write(root(), spawn("a"))
    const bystander = rollcall.attach(adapter)
    const endOutage = outage(faults)
    push(call("a", "m1", 1), call("a", "m2", 1))
    const room = connection.room()
    expect(room).toBeInstanceOf(Promise)
    const stopping = rollcall.stop("a")
    await room
    expect([connection.room(), bystander.room()]).toEqual([undefined, expect.any(Promise)])
    push(...upTo(40, 3).map((n) => call("a", `m${n}`, 1)))
    await sleep(0)
    push(report("a", "interrupted"))
    expect((await stopping).confirmed).toEqual(["a"])
    endOutage()
    await rollcall.flush()
    expect([errors, (await rollcall.store.get("a")).steps]).toEqual([[], 40])
  })

  describe("a transcript", () => {
    const options = { limits: { uncommitted: 2 }, transcripts: true }
    const sayings = upTo(60).map((n) => say("a", `m${n}`))

    it.each([
      ["that waited for its child to register", [...sayings, spawn("a")]],
      ["that comes in one frame", [spawn("a"), sayings]],
    ])("%s overflows nothing, if the reader had room", async (_, frames) => {
      const { rollcall, connection, faults, errors, write } = await testHost(fresh(), options)
      await write(root())
      const endOutage = outage(faults)
      for (const frame of frames) {
        expect(connection.room()).toBeUndefined()
        connection.push(frame)
      }
      expect(connection.room()).toBeInstanceOf(Promise)
      await sleep(0)
      endOutage()
      await rollcall.flush()
      expect([errors, (await rollcall.transcript("a")).items.length]).toEqual([[], 60])
    })

    it("that waited for its root to load overflows nothing", async () => {
      const { rollcall, faults, errors, push } = await testHost(fresh(), { ...options, limits: { uncommitted: 4 } })
      const endOutage = outage(faults)
      push(root(), spawn("a"), sayings)
      endOutage()
      await rollcall.flush()
      expect([errors, (await rollcall.transcript("a")).items.length]).toEqual([[], 60])
    })

    it("overflows the buffer if the app pushes on regardless", async () => {
      const { rollcall, faults, push, write } = await testHost(fresh(), options)
      await write(root(), spawn("a"))
      const endOutage = outage(faults)
      push(...sayings)
      await expect(rollcall.flush()).rejects.toMatchObject({ reason: "buffer_overflow" })
      endOutage()
    })
  })

  it("the work of a child of the app's is read until five times the buffer waits", async () => {
    const { rollcall, connection, faults, push, write } = await testHost(fresh(), { limits: { uncommitted: 2 } })
    await write(root(), spawn("a"))
    const worker = rollcall.attach(adapter)
    worker.declareRoot("thread", rollcall.createRootUnder("a"))
    await rollcall.flush()
    const endOutage = outage(faults)
    push(...upTo(9).map((n) => call("a", `m${n}`, 1)))
    expect([connection.room(), worker.room()]).toEqual([expect.any(Promise), undefined])
    push(call("a", "last", 1))
    expect(worker.room()).toBeInstanceOf(Promise)
    endOutage()
    await worker.room()
  })

  it("the Stop of a thread that works for a subagent asks the database nothing", async () => {
    const { rollcall, connection, faults, write } = await testHost(fresh())
    await write(root(), spawn("a"))
    const rootId = connection.declareRoot("thread", rollcall.createRootUnder("a"))
    await write({ type: "active", id: "thread" })
    const endOutage = outage(faults)
    expect(await rollcall.stop(rootId)).toEqual({ confirmed: [rootId], unconfirmed: [] })
    endOutage()
  })

  it("no grace runs out behind a pause", async () => {
    const clock = manualClock()
    const { rollcall, connection, faults, push, write } = await testHost(fresh(), { clock, limits: { uncommitted: 1 } })
    await write(root(), spawn("a"))
    const endOutage = outage(faults)
    push(call("a", "m", 1), { type: "hint", id: "a", source: "idle", status: "completed" })
    const room = connection.room()
    clock.advance(60_000)
    endOutage()
    await room
    push(call("a", "m2", 1))
    expect(rollcall.get("a").status).toBe("running")
    clock.advance(rollcall.limits.graceMs)
    expect(rollcall.get("a").cause).toBe("idle")
  })

  it("a fault that passes just within retryMs loses nothing", async () => {
    const { store, faults, write } = await testHost(fresh(), { retryMs: 1300 })
    await write(root())
    faults.commit = failWith("disk_full")
    setTimeout(() => delete faults.commit, 1290)
    await write(spawn("a"))
    expect(lines(await collect(store.log()))).toEqual(["started a running"])
  })
})
