import { DeleteRefused, openRollcall, StoreFailed } from "@agent-rollcall/store-sql"
import { describe, expect, it } from "vitest"
import { idle, say } from "../../packages/core/test/harness.ts"
import { databases, sqlite } from "../../packages/store-sql/test/databases.ts"
import { adapter, call, report, root, spawn } from "../../packages/store-sql/test/provider.ts"
import { describeBoth, describeFour } from "./majors.ts"

const lines = (events) => [...events].map(({ type, subagent }) => `${type} ${subagent.id} ${subagent.status}`)

const KEEPING = { transcripts: true, prices: { big: { input: 2, output: 0 } } }

const work = (id) => [
  ...spawn(id),
  say(id, "one"),
  say(id, "two"),
  { ...call(id, "m1", 1e6), model: "big" },
  { type: "task", id, taskId: `${id}-shell`, status: "completed" },
  report(id),
]

describeBoth(["store-sql"], (major) => {
  const { Effect, Fiber, Layer, Option, Stream, TestClock, Store, StoreReader, Subagents, run, start } = major

  describe.each(databases)("a store on $name", ({ fresh }) => {
    it("serves Subagents and the store from one Layer, and flushes at its end", async () => {
      const where = fresh()
      await run(function* () {
        const [store, { plain }] = [yield* Store, yield* Subagents]
        const follower = yield* start(Stream.runCollect(Stream.take(store.follow(), 1)))
        plain.attach(adapter).push([root(), ...spawn("a")])
        expect(lines(yield* Fiber.join(follower))).toEqual(["started a running"])
        expect(yield* Effect.promise(() => plain.store.roots())).toEqual(yield* store.roots({ rootId: "root" }))
      }, Store.layer(where))
      await run(function* () {
        const store = yield* StoreReader
        expect(lines(yield* Stream.runCollect(store.log({ after: 1 })))).toEqual(["ended a unknown"])
        expect(yield* store.get("nobody")).toEqual(Option.none())
      }, StoreReader.layer(where))
    })

    it("gives `changes` what is committed, and lets go of a follower that waits", () =>
      run(function* () {
        const [store, subagents] = [yield* Store, yield* Subagents]
        const follower = yield* start(Stream.runDrain(store.follow()))
        const changes = yield* start(Stream.runCollect(Stream.take(subagents.changes(), 2)))
        const { push } = yield* subagents.attach(adapter)
        push([root(), ...spawn("a")])
        const [, { seq, subagent }] = yield* Fiber.join(changes)
        expect(yield* store.view("root")).toEqual({ seq, subagents: [subagent] })
        yield* Fiber.interrupt(follower)
      }, Store.layer(fresh())))
  })

  it("passes on transcripts, prices and a guard", () =>
    run(
      function* () {
        const [{ plain, attach }, store] = [yield* Subagents, yield* Store]
        const trips = []
        plain.onGuard(({ cap }) => trips.push(cap))
        const { push } = yield* attach(adapter)
        push([root(), ...work("a")])
        yield* store.flush
        expect(trips).toEqual(["tokensPerChild"])
        expect((yield* store.view()).subagents).toMatchObject([{ estimatedCostUsd: 2 }])
        expect((yield* Effect.promise(() => plain.store.transcript("a"))).items).toHaveLength(2)
      },
      Store.layer({ ...sqlite.fresh(), ...KEEPING, guard: { tokensPerChild: 10 } }),
    ))

  // Effect 3's store keeps the system's clock, unless it is given another.
  it.runIf(major.version === 4)("TestClock drives the grace of a stored tree", () =>
    major.runOnTestClock(function* () {
      const { attach, isSettled } = yield* Subagents
      const { push } = yield* attach(adapter)
      push([root(), ...spawn("a"), idle("a")])
      yield* TestClock.adjust(1999)
      expect(yield* isSettled("a")).toBe(false)
      yield* TestClock.adjust(1)
      expect(yield* isSettled("a")).toBe(true)
    }, Store.layer(sqlite.fresh())),
  )

  it("a database that is not there fails a reader's Layer", () =>
    run(function* () {
      const failure = Effect.catchTag(Layer.build(StoreReader.layer(sqlite.fresh())), "StoreFailed", Effect.succeed)
      expect(yield* failure).toBeInstanceOf(StoreFailed)
    }))
})

describeFour(["store-sql"], (major) => {
  const { Effect, Fiber, Option, Stream, TestClock, Store, StoreReader, Subagents, run, start } = major
  const tagOf = (effect) => Effect.map(Effect.flip(effect), ({ _tag }) => _tag)

  async function stored(where) {
    const before = await openRollcall({ ...where, ...KEEPING })
    before.attach(adapter).push([root(), ...work("a")])
    await before.close()
    return where
  }

  describe.each(databases)("after a restart on $name", ({ fresh }) => {
    it("a reader gives roots, tasks, transcripts and spend, and fails by tag", async () =>
      run(
        function* () {
          const store = yield* StoreReader
          const { roots } = yield* store.queryRoots()
          expect(roots).toMatchObject([{ id: "root", state: "idle", subagentCount: 1 }])
          expect([yield* store.root("root"), yield* store.root("a")]).toEqual([Option.some(roots[0]), Option.none()])
          expect(yield* store.tasks({ rootId: "root" })).toMatchObject([{ id: "a-shell" }])
          expect(yield* store.transcript("a", { limit: 1 })).toMatchObject({ items: [{ text: "one" }], complete: true })
          expect(yield* Stream.runCollect(store.transcriptItems("a"))).toMatchObject([{ text: "one" }, { text: "two" }])
          expect(yield* store.subtreeUsage("root")).toMatchObject({ inputTokens: 1e6 })
          expect(yield* store.spending("a")).toMatchObject({ estimatedCostUsd: 2 })
          for (const read of [store.transcript, store.subtreeUsage, store.spending]) {
            expect(yield* tagOf(read("nobody"))).toBe("UnknownId")
          }
          expect(yield* tagOf(store.transcript("a", { after: "elsewhere" }))).toBe("InvalidCursor")
        },
        StoreReader.layer(await stored(fresh())),
      ))

    it("a host marks a stored root and deletes it, and rootChanges tells of both", async () =>
      run(
        function* () {
          const [store, subagents] = [yield* Store, yield* Subagents]
          const { push } = yield* subagents.attach(adapter)
          push([root("busy"), ...spawn("b", "busy")])
          const untilForgotten = Stream.takeUntil(
            subagents.rootChanges({ rootId: "root" }),
            ({ type }) => type === "forgotten",
          )
          const changes = yield* start(Stream.runCollect(untilForgotten))
          expect((yield* subagents.transcript("a")).items).toHaveLength(2)
          expect(yield* tagOf(store.setAppData("root", "x".repeat(20_000)))).toBe("AppDataRefused")
          yield* store.setAppData("root", "pinned")
          yield* store.delete("root")
          const [view, ...rest] = yield* Fiber.join(changes)
          expect(view).toMatchObject({ type: "view", roots: [{ id: "root", appData: null }] })
          expect(rest).toContainEqual({ type: "root", root: expect.objectContaining({ appData: "pinned" }) })
          expect(yield* tagOf(subagents.transcript("a"))).toBe("UnknownId")
          expect(yield* tagOf(store.delete("root"))).toBe("UnknownId")
          expect(yield* Effect.flip(store.delete("busy"))).toBeInstanceOf(DeleteRefused)
        },
        Store.layer(await stored(fresh())),
      ))
  })

  it("a transcript that only a closed store has fails with the store's error", async () => {
    const rollcall = await openRollcall(await stored(sqlite.fresh()))
    await rollcall.close()
    await run(function* () {
      expect(yield* Effect.flip((yield* Subagents).transcript("a"))).toBeInstanceOf(StoreFailed)
    }, Subagents.layerFromPlain(rollcall))
  })

  it("TestClock drives the guard of a stored tree", () =>
    major.runOnTestClock(
      function* () {
        const [{ attach, guardTrips }, store] = [yield* Subagents, yield* Store]
        const trips = yield* start(Stream.runCollect(Stream.take(guardTrips, 1)))
        const { push } = yield* attach(adapter)
        push([root(), ...spawn("a")])
        yield* store.flush
        yield* TestClock.adjust("1 hour")
        expect(yield* Fiber.join(trips)).toMatchObject([{ cap: "silentMs", subagentId: "a", at: 3_600_000 }])
      },
      Store.layer({ ...sqlite.fresh(), guard: { silentMs: 3_600_000 } }),
    ))
})
