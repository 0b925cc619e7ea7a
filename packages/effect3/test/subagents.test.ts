import { expect, it } from "@effect/vitest"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import * as TestClock from "effect/TestClock"
import { layerFrames, Subagents } from "../src/index.ts"
import { idle, ids, nextTurn, register, report, root, run, say, setup, signalAdapter } from "../../core/test/harness.ts"

const rest = Effect.promise(nextTurn)
const spawn = [root(), register("a"), run("a")]

/** Runs `body` with the service, and with a connection on which the child "a" is at work. */
const withChild =
  (body, limits = {}) =>
  () =>
    Effect.gen(function* () {
      const subagents = yield* Subagents
      const { push } = yield* subagents.attach(signalAdapter())
      push(spawn)
      yield* Effect.gen(() => body(subagents, push))
    }).pipe(Effect.scoped, Effect.provide(Subagents.layerWith({ limits })))

/** Reads a stream in the background, waiting for `gate` after each value. */
function* read(stream, gate = Effect.void) {
  const seen = []
  const take = (value) =>
    Effect.andThen(
      Effect.sync(() => seen.push(value)),
      gate,
    )
  const fiber = yield* Effect.forkScoped(Stream.runForEach(stream, take))
  yield* rest
  return { seen, fiber }
}

it.effect(
  "TestClock drives the grace, the events and `settled`",
  withChild(function* (subagents, push) {
    const { seen } = yield* read(subagents.events)
    const waiting = yield* Effect.fork(subagents.settled("root"))
    push(idle("a"))
    yield* TestClock.adjust(1999)
    expect([seen, yield* subagents.isSettled("root")]).toEqual([[], false])
    yield* TestClock.adjust(1)
    expect(ids(yield* Fiber.join(waiting))).toEqual(["a"])
    yield* rest
    expect(seen).toMatchObject([{ type: "ended", at: 2000, subagent: { cause: "idle" } }])
  }),
)

it.effect(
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

it.effect(
  "a reader that lags is told so, and harms no other",
  withChild(
    function* (subagents, push) {
      const gate = yield* Effect.makeLatch()
      const slowChanges = yield* read(subagents.changes(), gate.await)
      const slowEvents = yield* read(subagents.events, gate.await)
      const quick = yield* read(subagents.events)
      for (const id of "bcdef") {
        push(register(id))
        yield* rest
      }
      yield* gate.open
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
      expect((yield* Effect.flip(Fiber.join(slowEvents.fiber)))._tag).toBe("Lagged")
    },
    { bufferedEvents: 2 },
  ),
)

it.effect(
  "items and diagnostics are streams",
  withChild(function* (subagents, push) {
    const items = yield* read(subagents.items)
    const diagnostics = yield* read(subagents.diagnostics)
    push(say("a", "hello"))
    push("{")
    yield* rest
    expect(items.seen).toMatchObject([{ subagentId: "a", run: 1, item: { text: "hello" } }])
    expect(diagnostics.seen).toMatchObject([{ code: "invalid_json", line: 3 }])
  }),
)

it.effect(
  "expected errors are typed failures",
  withChild(function* (subagents) {
    expect(yield* subagents.get("nobody")).toEqual(Option.none())
    expect((yield* Effect.flip(subagents.settled("nobody")))._tag).toBe("UnknownId")
    expect((yield* Effect.flip(subagents.restore({})))._tag).toBe("InvalidSnapshot")
  }),
)

it.effect(
  "a connection ends with its scope, and no other does",
  withChild(function* (subagents) {
    yield* Effect.scoped(Effect.map(subagents.attach(signalAdapter()), ({ push }) => push(register("b"))))
    expect((yield* subagents.list()).map(({ status }) => status)).toEqual(["running", "unknown"])
  }),
)

// TestClock goes on listing a sleep that was interrupted, so this clock counts its own.
it.effect("closing the Layer leaves no timer", () =>
  Effect.gen(function* () {
    let sleeping = 0
    const sleep = () =>
      Effect.acquireUseRelease(
        Effect.sync(() => sleeping++),
        () => Effect.never,
        () => Effect.sync(() => sleeping--),
      )
    yield* withChild(function* (_, push) {
      push(idle("a"))
      yield* rest
      expect(sleeping).toBe(1)
    })().pipe(Effect.withClock(Object.assign(Clock.make(), { sleep })))
    yield* rest
    expect(sleeping).toBe(0)
  }),
)

it.scoped.each([
  { how: "ends", tail: Stream.empty, expected: { status: "interrupted", cause: "process_exited" } },
  { how: "fails", tail: Stream.fail(new Error("reset")), expected: { status: "unknown", error: "reset" } },
  { how: "is interrupted", tail: Stream.fromEffect(Effect.interrupt), expected: { status: "unknown", error: null } },
  { how: "stays open", tail: Stream.never, expected: { status: "running" } },
])("layerFrames, when its stream $how", ({ tail, expected }) =>
  Effect.gen(function* () {
    const { rollcall } = setup()
    const layer = layerFrames(signalAdapter(), Stream.concat(Stream.make(spawn), tail), { endsAs: "process_exited" })
    yield* Layer.build(Layer.provide(layer, Subagents.layerFromPlain(rollcall)))
    yield* rest
    expect(rollcall.get("a")).toMatchObject(expected)
  }),
)

it.scoped.each([
  { how: "ends", tail: async () => {}, expected: { status: "interrupted", cause: "process_exited" } },
  { how: "fails", tail: () => Promise.reject(new Error("reset")), expected: { status: "unknown", error: "reset" } },
  { how: "stays open", tail: () => new Promise(() => {}), expected: { status: "running" } },
])("layerFrames, when its async iterable $how", ({ tail, expected }) =>
  Effect.gen(function* () {
    const { rollcall } = setup()
    async function* frames() {
      yield spawn
      await tail()
    }
    const layer = layerFrames(signalAdapter(), frames(), { endsAs: "process_exited" })
    yield* Layer.build(Layer.provide(layer, Subagents.layerFromPlain(rollcall)))
    yield* rest
    expect(rollcall.get("a")).toMatchObject(expected)
  }),
)

it.effect("layerFrames lets go of an async iterable when its scope closes, and takes no later frame", () =>
  Effect.gen(function* () {
    const { rollcall, codes } = setup()
    let release = () => {}
    let isFinished = false
    async function* frames() {
      try {
        yield spawn
        await new Promise((resolve) => (release = resolve))
        yield report("a")
      } finally {
        isFinished = true
      }
    }
    const layer = Layer.provide(layerFrames(signalAdapter(), frames()), Subagents.layerFromPlain(rollcall))
    yield* Effect.provide(rest, layer)
    release()
    yield* rest
    expect([rollcall.get("a").status, codes(), isFinished]).toEqual(["unknown", [], true])
  }),
)

it.scoped.each([
  { how: "throws", onFrame: () => JSON.parse("{") },
  { how: "rejects", onFrame: async () => JSON.parse("{") },
])("an onFrame that $how gives a diagnostic, and the frames go on", ({ onFrame }) =>
  Effect.gen(function* () {
    const { rollcall, codes } = setup()
    const layer = layerFrames(signalAdapter(), Stream.make(spawn, report("a")), { onFrame })
    yield* Layer.build(Layer.provide(layer, Subagents.layerFromPlain(rollcall)))
    yield* rest
    expect([rollcall.get("a").status, codes()]).toEqual(["completed", ["listener_failed", "listener_failed"]])
  }),
)
