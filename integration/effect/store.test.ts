import { StoreFailed } from "@agent-rollcall/store-sql"
import { describe, expect, it } from "vitest"
import { idle } from "../../packages/core/test/harness.ts"
import { databases, sqlite } from "../../packages/store-sql/test/databases.ts"
import { adapter, root, spawn } from "../../packages/store-sql/test/provider.ts"
import { describeBoth } from "./majors.ts"

const lines = (events) => [...events].map(({ type, subagent }) => `${type} ${subagent.id} ${subagent.status}`)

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
