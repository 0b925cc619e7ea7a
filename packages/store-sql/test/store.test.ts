import { spawn as spawnProcess } from "node:child_process"
import { once } from "node:events"
import { setTimeout as sleep } from "node:timers/promises"
import { fileURLToPath } from "node:url"
import { StopRefused, UnknownId } from "@agent-rollcall/core"
import { Subagents } from "@agent-rollcall/effect3"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import { beforeEach, describe, expect, it, onTestFinished, vi } from "vitest"
import { Store, StoreReader } from "@agent-rollcall/effect3/store-sql"
import { LeaseLost, openReader, openRollcall } from "../src/index.ts"
import { databases } from "./databases.ts"
import { collect, eventually, failWith, hang, ids, lines, seqs, testHost, upTo } from "./hosts.ts"
import { postgresPools } from "./pools.ts"
import { adapter, call, report, root, spawn } from "./provider.ts"
import "./quick-sqlite.ts"

describe.each([...databases, ...postgresPools])("a store on $name", ({ fresh }) => {
  let where
  beforeEach(async () => {
    where = await fresh()
  })

  const host = (options = {}) => testHost(where, options)

  async function reader() {
    const opened = await openReader(where)
    onTestFinished(opened.close)
    return opened
  }

  function hostProcess(...args) {
    const script = fileURLToPath(new URL("host-process.ts", import.meta.url))
    const child = spawnProcess(process.execPath, ["--import", "tsx", script, JSON.stringify(where), ...args], {
      stdio: ["pipe", "pipe", "inherit"],
    })
    onTestFinished(() => void child.kill("SIGKILL"))
    return child
  }

  it("tells a later process the root threads to resume, also those with no child", async () => {
    const { rollcall, write } = await host({ attach: { rootId: "chat\0" } })
    await write(root("first"), spawn("a", "first"))
    await write(root("second"))
    rollcall.attach({ ...adapter, name: "other" }).declareRoot("idle", "empty")
    rollcall.attach({ ...adapter, name: "app" }).declareRoot("own")
    await rollcall.close()
    const { roots } = await reader()
    const chat = ["first", "second"].map((threadId) => ({ rootId: "chat\0", provider: "test", threadId }))
    const empty = { rootId: "empty", provider: "other", threadId: "idle" }
    expect(await roots()).toEqual([...chat, empty])
    expect(await roots({ rootId: "chat\0" })).toEqual(chat)
    expect(await roots({ provider: "other" })).toEqual([empty])
    expect(await roots({ rootId: "empty", provider: "test" })).toEqual([])
  })

  describe("writing", () => {
    it("delivers an event only once it is committed", async () => {
      const { rollcall, faults, events, push, write } = await host()
      await write(root())
      const gate = Effect.unsafeMakeLatch()
      faults.commit = gate.whenOpen
      push(spawn("a"))
      await sleep(30)
      expect([events, rollcall.get("a").status]).toEqual([[], "running"])
      gate.unsafeOpen()
      await rollcall.flush()
      expect(lines(events)).toEqual(["started a running"])
      expect(await collect((await reader()).log())).toEqual(events)
    })

    it("stores a commit once when its reply is lost", async () => {
      const { store, faults, errors, events, write } = await host()
      await write(root())
      faults.commit = (commit) => (errors.length < 2 ? Effect.andThen(commit, failWith("connection_lost")) : commit)
      await write(spawn("a"), spawn("b"))
      await write(report("a"))
      expect(errors.map(({ reason }) => reason)).toEqual(["connection_lost", "connection_lost"])
      expect(seqs(events)).toEqual([1, 2, 3])
      expect(await collect(store.log())).toEqual(events)
    })

    it("says that it is full while a fault lasts, and loses nothing, even if onError throws", async () => {
      const onError = vi.fn(() => {
        throw new Error("The handler is broken.")
      })
      const { rollcall, faults, events, push, write } = await host({ limits: { uncommitted: 5 }, onError })
      await write(root())
      faults.commit = failWith("disk_full")
      push(...upTo(8).map((n) => spawn(`c${n}`)))
      await eventually(() => onError.mock.calls.length).toBeGreaterThan(1)
      expect(rollcall.isFull()).toBe(true)
      delete faults.commit
      await rollcall.flush()
      expect([rollcall.isFull(), seqs(events)]).toEqual([false, upTo(8)])
    })

    it.each([
      ["a lasting fault", failWith("corrupt"), "corrupt"],
      ["a passing fault that does not pass", failWith("locked"), "locked"],
      ["a database that never answers", hang, "connection_lost"],
    ])("fails on %s, and carries on in memory", async (_, fault, name) => {
      const { rollcall, faults, errors, events, diagnostics, push, write } = await host({ retryMs: 1000 })
      await write(root())
      faults.commit = fault
      await expect(write(spawn("a"))).rejects.toMatchObject({ _tag: "StoreFailed", reason: name })
      push(report("a"))
      expect([rollcall.get("a").status, events, diagnostics]).toEqual(["completed", [], ["store_failed"]])
      expect(errors.at(-1)).toMatchObject({ reason: name, isPassing: false })
      await expect(rollcall.close()).rejects.toMatchObject({ reason: name })
    })

    it("closes in the end when nothing answers", async () => {
      const { rollcall, faults, write } = await host({ retryMs: 1000 })
      await write(root(), spawn("a"))
      faults.all = hang
      await expect(rollcall.close()).rejects.toMatchObject({ reason: "connection_lost" })
    })

    it.each(["commit", "trees"])("overflows at ten times its buffer while %s hangs", async (query) => {
      const { rollcall, faults, errors, push } = await host({ limits: { uncommitted: 2 } })
      faults[query] = hang
      push(root(), spawn("first"))
      await sleep(50)
      push(...upTo(15).map((n) => spawn(`c${n}`)))
      await sleep(150)
      expect(errors).toEqual([])
      push(...upTo(30, 16).map((n) => spawn(`c${n}`)))
      await expect(rollcall.flush()).rejects.toMatchObject({ reason: "buffer_overflow" })
      expect([errors.length, rollcall.list().length]).toEqual([1, 31])
    })

    it("delivers and stores the ends that closing causes, and then refuses", async () => {
      const { rollcall, store, events, push } = await host()
      push(root(), spawn("a"))
      await Promise.all([rollcall.close(), rollcall.close()])
      expect(lines(events)).toEqual(["started a running", "ended a unknown"])
      expect(await collect((await reader()).log())).toEqual(events)
      await expect(store.get("a")).rejects.toMatchObject({ reason: "closed" })
      expect(() => rollcall.attach(adapter)).toThrow("closed")
    })

    it("refuses a connection, and does not flush a frame, that comes after a close that kept all open", async () => {
      const { rollcall, push, write } = await host()
      await write(root())
      await rollcall.close({ keepOpen: true })
      await rollcall.flush()
      expect(() => rollcall.attach(adapter)).toThrow("closed")
      push(spawn("a"))
      await expect(rollcall.flush()).rejects.toMatchObject({ reason: "closed" })
    })

    it("keeps its process alive until all is committed, and no longer", async () => {
      expect(await once(hostProcess(), "exit")).toEqual([0, null])
      expect((await (await reader()).get("a")).status).toBe("running")
    })

    it("refuses bad numbers by name", async () => {
      await expect(openRollcall({ ...where, leaseMs: 0 })).rejects.toThrow(/leaseMs/)
      await expect(openRollcall({ ...where, retryMs: NaN })).rejects.toThrow(/retryMs/)
      await expect(openRollcall({ ...where, limits: { graceMs: -1 } })).rejects.toThrow(/graceMs/)
      const { store } = await host()
      await expect(collect(store.log({ after: -1 }))).rejects.toThrow(/after/)
      await expect(store.prune({})).rejects.toThrow(/olderThanMs/)
    })
  })

  describe("after a restart", () => {
    it("closes what was open at any depth, once, and carries on with seq", async () => {
      const first = await host()
      await first.write(root(), spawn("a"), spawn("b", "a"), spawn("c", "b"), report("a"))
      await first.rollcall.close({ keepOpen: true })
      expect(first.diagnostics).toEqual([])
      const { store, events, write } = await host()
      expect(store.recovered).toMatchObject(
        ["b", "c"].map((id) => ({ id, status: "cancelled", cause: "host_restarted", inferred: true })),
      )
      expect(await store.recover()).toEqual([])
      await write(root(), spawn("d"))
      expect(seqs(events)).toEqual([7])
      expect(seqs(await collect(store.log()))).toEqual(upTo(7))
    })

    it("lets a later report correct the end, and counts no run or token twice", async () => {
      const history = [root(), spawn("a"), call("a", "m1", 100)]
      const first = await host()
      await first.write(...history)
      await first.rollcall.close({ keepOpen: true })
      const { store, events, write } = await host()
      await write(root(), report("a", "completed", { result: "done" }))
      expect(lines(events)).toEqual(["updated a completed"])
      await write(...history, call("a", "m2", 10))
      expect(await store.get("a")).toMatchObject({
        status: "completed",
        inferred: false,
        result: "done",
        run: 1,
        usage: { inputTokens: 110 },
      })
    })

    it("knows at once that a killed process is dead, and spares it until then", async () => {
      const child = hostProcess("stay")
      await once(child.stdout, "data")
      const { store } = await host()
      expect(store.recovered).toEqual([])
      child.kill("SIGKILL")
      await once(child, "exit")
      expect(ids(await store.recover())).toEqual(["a"])
    })
  })

  describe("leases", () => {
    it("fences off a silent host, closes only its children, and tells it", async () => {
      const silent = await host({ leaseMs: 900 })
      const lively = await host({ leaseMs: 900 })
      await silent.write(root("r1"), spawn("a", "r1"))
      await lively.write(root("r2"), spawn("b", "r2"))
      silent.faults.renew = silent.faults.recover = () => Effect.succeed([])
      await eventually(async () => (await lively.store.get("a")).cause).toBe("host_restarted")
      delete silent.faults.renew
      await eventually(() => silent.errors.at(-1)).toBeInstanceOf(LeaseLost)
      await expect(silent.write(report("a"))).rejects.toBeInstanceOf(LeaseLost)
      await expect(silent.store.recover()).rejects.toBeInstanceOf(LeaseLost)
      expect((await silent.store.view()).subagents.map(({ status }) => status)).toEqual(["cancelled", "running"])
    })

    it("renews under a flood of frames", async () => {
      const { faults, write } = await host({ leaseMs: 150 })
      let renewals = 0
      faults.renew = (renew) => Effect.tap(renew, () => void renewals++)
      await write(root(), spawn("a"))
      for (let n = 0; renewals < 3 && n < 20_000; n++) await write(call("a", `m${n}`, 1))
      expect(renewals).toBeGreaterThanOrEqual(3)
    })

    it("outlasts an outage while idle, and fences nobody who shared it", async () => {
      const [early, late] = [await host({ leaseMs: 1500 }), await host({ leaseMs: 1500 })]
      await late.write(root(), spawn("a"))
      early.faults.all = late.faults.all = failWith("connection_lost")
      await sleep(1600)
      delete early.faults.all
      await sleep(700)
      delete late.faults.all
      await sleep(600)
      await late.write(report("a"))
      expect(lines(await collect(early.store.log()))).toEqual(["started a running", "ended a completed"])
      expect(late.errors.length).toBeGreaterThan(0)
    })
  })

  describe("reading", () => {
    it("follows several writers with no gap and no repeat, from any seq", async () => {
      const hosts = [await host(), await host(), await host()]
      const follower = await reader()
      const followed = collect(follower.follow(), 1200)
      const ofOneRoot = collect(hosts[0].store.follow({ rootId: "r1" }), 400)
      await Promise.all(
        hosts.map(async ({ write }, index) => {
          await write(root(`r${index}`))
          for (const round of upTo(10))
            await write(...upTo(40).map((n) => spawn(`${index}.${round}.${n}`, `r${index}`)))
        }),
      )
      const delivered = hosts.flatMap(({ events }) => events).toSorted((a, b) => a.seq - b.seq)
      expect(seqs(delivered)).toEqual(upTo(1200))
      expect(await followed).toEqual(delivered)
      expect(await ofOneRoot).toEqual(hosts[1].events)
      for (const after of [0, 199, 1199, 1200, 5000]) {
        expect(seqs(await collect(follower.log({ after })))).toEqual(seqs(delivered.slice(after)))
      }
    })

    it("ends a follower on its signal, and when the store closes", async () => {
      const { rollcall, store } = await host()
      const controller = new AbortController()
      const [aborted, closed] = [collect(store.follow({ signal: controller.signal })), collect(store.follow())]
      await sleep(20)
      controller.abort()
      expect(await aborted).toEqual([])
      await rollcall.close()
      expect(await closed).toEqual([])
    })

    it("prunes old finished roots with their digests, and never reuses a seq", async () => {
      const { rollcall, store, events, push, write } = await host()
      push(root("busy"), spawn("a", "busy"))
      const over = rollcall.attach(adapter)
      for (const frame of [root("done"), spawn("b", "done"), report("b")]) over.push(frame)
      over.end()
      await store.markReplayed("digest", ["done"])
      expect([await store.hasReplayed("digest"), await store.hasReplayed("other")]).toEqual([true, false])
      expect(await store.prune({ olderThanMs: 60_000 })).toEqual([])
      await sleep(20)
      expect(await store.prune({ olderThanMs: 0 })).toEqual(["done"])
      expect(await store.hasReplayed("digest")).toBe(false)
      expect(lines(await collect(store.log()))).toEqual(["started a running"])
      await write(report("a"))
      expect(seqs(events)).toEqual(upTo(4))
      expect(ids((await store.query({ status: "completed" })).subagents)).toEqual(["a"])
    })
  })

  describe("Stop", () => {
    it("reaches the host that owns a child", async () => {
      const [owner, asker] = [await host(), await host()]
      await owner.write(root(), spawn("a"), spawn("b", "a"), spawn("c"))
      expect(await asker.rollcall.stop("a")).toEqual({ confirmed: ["a", "b"], unconfirmed: [] })
      expect(ids((await asker.store.query({ status: "running" })).subagents)).toEqual(["c"])
    })

    it("merges the results of every host in a tree", async () => {
      const attach = { rootId: "shared" }
      const [other, asker] = [await host({ attach }), await host({ attach })]
      await other.write(root("r1"), spawn("a", "r1"))
      await asker.write(root("r2"), spawn("b", "r2"))
      const { confirmed, unconfirmed } = await asker.rollcall.stop("shared")
      expect([confirmed.filter((id) => id !== "shared").toSorted(), unconfirmed]).toEqual([["a", "b"], []])
    })

    it("names the children of a silent host at its deadline, and withdraws the request", async () => {
      const [owner, asker] = [await host(), await host({ limits: { stopAllMs: 50 } })]
      await owner.write(root(), spawn("a"), spawn("b", "a"), spawn("c"))
      owner.faults.inbox = () => Effect.succeed([])
      expect(await asker.rollcall.stop("a")).toEqual({
        confirmed: [],
        unconfirmed: ["a", "b"].map((id) => ({ id, reason: "Its host did not answer in time." })),
      })
      delete owner.faults.inbox
      await sleep(450)
      expect(owner.rollcall.get("a").status).toBe("running")
    })

    it("does not wait for a host that is gone", async () => {
      const [owner, asker] = [await host(), await host()]
      await owner.write(root(), spawn("a"))
      await owner.rollcall.close({ keepOpen: true })
      expect((await asker.rollcall.stop("root")).unconfirmed).toEqual([{ id: "a", reason: "Its host is gone." }])
    })

    it("stops its own children while the database is away", async () => {
      const { rollcall, faults, write } = await host({ limits: { stopOneMs: 200 } })
      await write(root(), spawn("a"))
      faults.all = failWith("connection_lost")
      expect(await rollcall.stop("root")).toEqual({
        confirmed: ["a"],
        unconfirmed: [{ id: "root", reason: expect.stringContaining("Other hosts could not be asked") }],
      })
    })

    it("passes on a refusal, and tells an unknown id from a finished one", async () => {
      const [owner, asker] = [await host({ attach: { request: undefined } }), await host()]
      await owner.write(root(), spawn("a"), spawn("b"), report("b"))
      await expect(asker.rollcall.stop("a")).rejects.toBeInstanceOf(StopRefused)
      await expect(asker.rollcall.stop("nobody")).rejects.toBeInstanceOf(UnknownId)
      expect(await asker.rollcall.stop("b")).toEqual({ confirmed: [], unconfirmed: [] })
    })
  })

  it("serves Subagents and the store from one Layer, and flushes at its end", async () => {
    const writing = Effect.gen(function* () {
      const store = yield* Store
      const follower = yield* Effect.fork(Stream.runCollect(Stream.take(store.follow(), 1)))
      const connection = (yield* Subagents).plain.attach(adapter)
      connection.push([root(), ...spawn("a")])
      expect(lines([...(yield* Fiber.join(follower))])).toEqual(["started a running"])
      const { plain } = yield* Subagents
      expect(yield* Effect.promise(() => plain.store.roots())).toEqual(yield* store.roots({ rootId: "root" }))
    })
    await Effect.runPromise(Effect.provide(writing, Store.layer(where)))
    const reading = Effect.gen(function* () {
      const store = yield* StoreReader
      expect(lines([...(yield* Stream.runCollect(store.log({ after: 1 })))])).toEqual(["ended a unknown"])
      expect(yield* store.get("nobody")).toEqual(Option.none())
    })
    await Effect.runPromise(Effect.provide(reading, StoreReader.layer(where)))
  })
})
