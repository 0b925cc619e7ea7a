import { InvalidSnapshot, StopRefused, UnknownId } from "@agent-rollcall/core"
import { expect, it } from "vitest"
import { ignore, interrupted, stoppable } from "../../packages/core/test/fake-provider.ts"
import {
  call,
  idle,
  ids,
  register,
  report,
  root,
  run,
  say,
  setup,
  signalAdapter,
  tokens,
} from "../../packages/core/test/harness.ts"
import { describeBoth } from "./majors.ts"

const spawn = [root(), register("a"), run("a")]

describeBoth([], (major) => {
  const { Deferred, Effect, Fiber, Option, Stream, TestClock, Lagged, Subagents, rest, start } = major

  /** Runs `body` with the service, and with a connection on which the child "a" is at work. */
  const withChild =
    (body, { limits, request = ignore } = {}) =>
    () =>
      major.runOnTestClock(function* () {
        const subagents = yield* Subagents
        const { push } = yield* subagents.attach(stoppable(), { request: (_, thread) => request(thread, push) })
        push(spawn)
        yield* body(subagents, push)
      }, Subagents.layerWith({ limits }))

  /** Reads a stream in the background, waiting for `gate` after each value. */
  function* read(stream, gate = Effect.void) {
    const seen = []
    const take = (value) => Effect.suspend(() => (seen.push(value), gate))
    const fiber = yield* start(Stream.runForEach(stream, take))
    return { seen, fiber }
  }

  it(
    "TestClock drives the grace, the events and `settled`",
    withChild(function* (subagents, push) {
      const { seen } = yield* read(subagents.events)
      const waiting = yield* start(subagents.settled("root"))
      push(idle("a"))
      yield* TestClock.adjust(1999)
      expect([seen, yield* subagents.isSettled("root")]).toEqual([[], false])
      yield* TestClock.adjust(1)
      expect(ids(yield* Fiber.join(waiting))).toEqual(["a"])
      yield* rest
      expect(seen).toMatchObject([{ type: "ended", at: 2000, subagent: { cause: "idle" } }])
    }),
  )

  it(
    "a grace of 0 ends with no move of the TestClock",
    withChild(
      function* (subagents, push) {
        push(idle("a"))
        expect(yield* subagents.settled("root")).toMatchObject([{ status: "completed", cause: "idle" }])
      },
      { limits: { graceMs: 0 } },
    ),
  )

  it(
    "TestClock drives Stop's deadline",
    withChild(function* (subagents) {
      const stopping = yield* start(subagents.stop("root"))
      yield* rest
      yield* TestClock.adjust(2999)
      expect(yield* subagents.isSettled("root")).toBe(false)
      yield* TestClock.adjust(1)
      const late = { id: "a", reason: "It did not end in time." }
      expect(yield* Fiber.join(stopping)).toEqual({ confirmed: [], unconfirmed: [late] })
    }),
  )

  it(
    "a Stop goes on when its fiber is interrupted",
    withChild(function* (subagents) {
      yield* Fiber.interrupt(yield* start(subagents.stop("root")))
      yield* rest
      yield* TestClock.adjust(3000)
      expect(yield* subagents.settled("root")).toMatchObject([{ cause: "stop_unconfirmed" }])
    }),
  )

  it(
    "a Stop that is obeyed needs no time",
    withChild(
      function* (subagents) {
        expect(yield* subagents.stop("a")).toEqual({ confirmed: ["a"], unconfirmed: [] })
      },
      { request: async (thread, push) => push(interrupted(thread)) },
    ),
  )

  it(
    "changes are a view, then events, then the forgotten root",
    withChild(function* (subagents, push) {
      const { seen } = yield* read(subagents.changes({ rootId: "root" }))
      push([root("second"), register("b", "second"), report("a")])
      yield* subagents.forget("root")
      yield* rest
      expect(seen).toMatchObject([
        { type: "view", missedEvents: false, subagents: [{ id: "a" }] },
        { type: "ended", subagent: { id: "a" } },
        { type: "forgotten", rootId: "root" },
      ])
    }),
  )

  it(
    "what comes while a reader is busy waits for it",
    withChild(function* (subagents, push) {
      const gate = yield* Deferred.make()
      const { seen } = yield* read(subagents.changes(), Deferred.await(gate))
      for (const id of "bcd") push(register(id))
      yield* rest
      yield* Deferred.succeed(gate, null)
      yield* rest
      expect(seen.map(({ type, seq }) => `${type} ${seq}`)).toEqual(["view 2", "started 3", "started 4", "started 5"])
    }),
  )

  it(
    "a reader that lags is told so, and harms no other",
    withChild(
      function* (subagents, push) {
        const gate = yield* Deferred.make()
        const slowChanges = yield* read(subagents.changes(), Deferred.await(gate))
        const slowEvents = yield* read(subagents.events, Deferred.await(gate))
        const quick = yield* read(subagents.events)
        for (const id of "bcdef") {
          push(register(id))
          yield* rest
        }
        yield* Deferred.succeed(gate, null)
        yield* rest
        push(report("a"))
        yield* rest
        expect(quick.seen.map(({ seq }) => seq)).toEqual([3, 4, 5, 6, 7, 8])
        expect(slowChanges.seen.map(({ type, seq }) => `${type} ${seq}`)).toEqual([
          "view 2",
          "started 3",
          "started 4",
          "view 7",
          "ended 8",
        ])
        expect(slowChanges.seen[3]).toMatchObject({ missedEvents: true, subagents: { length: 6 } })
        expect(slowEvents.seen.map(({ seq }) => seq)).toEqual([3, 4, 5])
        expect(yield* Effect.catchTag(Fiber.join(slowEvents.fiber), "Lagged", Effect.succeed)).toBeInstanceOf(Lagged)
      },
      { limits: { bufferedEvents: 2 } },
    ),
  )

  it(
    "turns, items and diagnostics are streams, whose readers stop listening when they end",
    withChild(function* (subagents, push) {
      const turns = yield* read(subagents.turns)
      const items = yield* read(subagents.items)
      const diagnostics = yield* read(subagents.diagnostics)
      push(say("a", "hello"))
      push("{")
      push(run("root"))
      yield* rest
      expect(turns.seen).toMatchObject([{ id: "t1", rootId: "root", status: "running" }])
      expect(items.seen).toMatchObject([{ subagentId: "a", run: 1, item: { text: "hello" } }])
      expect(diagnostics.seen).toMatchObject([{ code: "invalid_json", line: 3 }])
      expect(subagents.plain.hasItemListeners()).toBe(true)
      yield* Fiber.interrupt(items.fiber)
      expect(subagents.plain.hasItemListeners()).toBe(false)
    }),
  )

  it(
    "the queries read the tree when they run",
    withChild(function* (subagents, push) {
      const children = subagents.children("a")
      push([register("b", "a"), run("b"), report("b")])
      expect(ids(yield* children)).toEqual(["b"])
      expect(ids(yield* subagents.list({ status: "running" }))).toEqual(["a"])
      expect(yield* subagents.get("b")).toEqual(Option.some(subagents.plain.get("b")))
      expect(yield* subagents.get("nobody")).toEqual(Option.none())
      expect(yield* subagents.subtreeUsage("root")).toEqual(subagents.plain.subtreeUsage("root"))
    }),
  )

  it(
    "expected errors are the plain classes, and are caught by tag",
    withChild(function* ({ settled, stop, restore }) {
      const caught = (tag, effect) => Effect.catchTag(effect, tag, Effect.succeed)
      expect(yield* caught("UnknownId", settled("nobody"))).toBeInstanceOf(UnknownId)
      expect(yield* caught("UnknownId", stop("nobody"))).toBeInstanceOf(UnknownId)
      expect(yield* caught("StopRefused", stop("a", { scope: "turn" }))).toBeInstanceOf(StopRefused)
      expect(yield* caught("InvalidSnapshot", restore({}))).toBeInstanceOf(InvalidSnapshot)
    }),
  )

  it(
    "a connection ends with its scope, and no other does",
    withChild(function* (subagents) {
      yield* Effect.scoped(Effect.map(subagents.attach(signalAdapter()), ({ push }) => push(register("b"))))
      expect((yield* subagents.list()).map(({ status }) => status)).toEqual(["running", "unknown"])
    }),
  )

  it("a snapshot is restored and recovered, and a Rollcall of the app's stays open", async () => {
    const { rollcall, push } = setup()
    push(register("a"), run("a"))
    const snapshot = await major.run(function* () {
      return yield* (yield* Subagents).snapshot
    }, Subagents.layerFromPlain(rollcall))
    expect(rollcall.get("a").status).toBe("running")
    await major.run(function* () {
      const { restore, recover } = yield* Subagents
      yield* restore(snapshot)
      expect(yield* recover).toMatchObject([{ id: "a", cause: "host_restarted" }])
    }, Subagents.layer)
  })

  it("layerWith passes on transcripts, prices and a guard, whose timer TestClock drives", () =>
    major.runOnTestClock(
      function* () {
        const { plain, attach, list } = yield* Subagents
        const trips = []
        plain.onGuard((trip) => trips.push(trip))
        const { push } = yield* attach(signalAdapter())
        push([...spawn, call("a", "m1", tokens(1e6), { model: "big" })])
        yield* TestClock.adjust(999)
        push(say("a", "hello"))
        yield* TestClock.adjust(999)
        expect(trips).toEqual([])
        yield* TestClock.adjust(1)
        expect(trips).toMatchObject([{ cap: "silentMs", subagentId: "a", reached: 1000, at: 1999 }])
        expect(yield* list()).toMatchObject([{ estimatedCostUsd: 2 }])
        expect((yield* Effect.promise(() => plain.transcript("a"))).items).toMatchObject([{ text: "hello" }])
      },
      Subagents.layerWith({ transcripts: true, prices: { big: { input: 2, output: 8 } }, guard: { silentMs: 1000 } }),
    ))

  // TestClock goes on listing a sleep that was interrupted, so this clock counts its own.
  it("closing the Layer leaves no timer, of a grace or of the guard", () =>
    major.run(function* () {
      let sleeping = 0
      const sleep = () =>
        Effect.acquireUseRelease(
          Effect.sync(() => sleeping++),
          () => Effect.never,
          () => Effect.sync(() => sleeping--),
        )
      yield* Effect.gen(function* () {
        const { plain } = yield* Subagents
        plain.attach(signalAdapter()).push([...spawn, idle("a")])
        yield* rest
        expect(sleeping).toBe(2)
      }).pipe(Effect.provide(Subagents.layerWith({ guard: { silentMs: 1000 } })), major.withSleep(sleep))
      yield* rest
      expect(sleeping).toBe(0)
    }))
})
