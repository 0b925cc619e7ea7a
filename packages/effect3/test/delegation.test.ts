import { Subagents } from "@agent-rollcall/effect3"
import { createRollcall } from "@agent-rollcall/core"
import { expect, it } from "@effect/vitest"
import * as Context from "effect/Context"
import * as Data from "effect/Data"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as TestClock from "effect/TestClock"
import { CurrentChild, Delegation, modelCall } from "../src/delegation.ts"

const Live = Delegation.layerWith({ concurrency: 1 }).pipe(Layer.provideMerge(Subagents.layer))
const SPEC = { parentId: "root", name: "child" }
const spent = () => ({ inputTokens: 100, outputTokens: 10 })

class Greeting extends Context.Tag("Greeting")<Greeting, string>() {}
class NotFound extends Data.TaggedError("NotFound")<{ path: string }> {}

const endOf = (work, more = {}) =>
  Effect.flatMap(Delegation, ({ spawn }) => spawn({ ...SPEC, work, ...more })).pipe(
    Effect.flatMap(({ ended }) => ended),
  )

it.effect("work gets its caller's services, and its model calls are counted", () =>
  Effect.gen(function* () {
    const { subagent, value } = yield* endOf(modelCall(Greeting, spent))
    expect(value).toBe("hello")
    expect(subagent).toMatchObject({ status: "completed", steps: 1, usage: { ...spent(), complete: true } })
  }).pipe(Effect.provideService(Greeting, "hello"), Effect.provide(Live)),
)

it.effect.each([
  { work: Effect.fail(new Error("no")), status: "failed", error: "no" },
  { work: Effect.fail("plain text"), status: "failed", error: "plain text" },
  { work: Effect.fail(new NotFound({ path: "a.txt" })), status: "failed", error: "a.txt" },
  { work: Effect.dieMessage("bug"), status: "failed", error: "bug" },
  { work: Effect.interrupt, status: "cancelled", error: "interrupted" },
])("work that ends with $error is $status", ({ work, status, error }) =>
  Effect.gen(function* () {
    expect((yield* endOf(work)).subagent).toMatchObject({ status, error: expect.stringContaining(error) })
  }).pipe(Effect.provide(Live)),
)

it.effect("a timeout follows the TestClock, abandons the open call, and ends after the finalizers", () =>
  Effect.gen(function* () {
    const [{ spawn }, { plain }, begun] = [yield* Delegation, yield* Subagents, yield* Deferred.make()]
    const seen = []
    const work = Effect.gen(function* () {
      const { id } = yield* CurrentChild
      yield* Effect.addFinalizer(() => Effect.sync(() => seen.push(plain.get(id).endedAt)))
      yield* modelCall(Effect.void, spent)
      yield* modelCall(Effect.zipRight(Deferred.succeed(begun, null), Effect.never), spent)
    })
    const child = yield* spawn({ ...SPEC, work, timeoutMs: 60_000 })
    yield* begun
    yield* TestClock.adjust(59_999)
    expect(seen).toEqual([])
    yield* TestClock.adjust(1)
    const usage = { ...spent(), incompleteReason: "call_abandoned" }
    expect((yield* child.ended).subagent).toMatchObject({ status: "cancelled", cause: "timeout", usage })
    expect(seen).toEqual([null])
  }).pipe(Effect.provide(Live)),
)

it.effect("no call is made once the budget is spent", () =>
  Effect.gen(function* () {
    let calls = 0
    const call = Effect.sync(() => calls++)
    const { subagent } = yield* endOf(Effect.forever(modelCall(call, spent)), { budget: { steps: 3 } })
    expect(calls).toBe(3)
    expect(subagent).toMatchObject({ cause: "budget_exhausted", steps: 3, usage: { inputTokens: 300, complete: true } })
  }).pipe(Effect.provide(Live)),
)

it.effect("a parent that awaits its child gives up the only slot", () =>
  Effect.gen(function* () {
    const parent = Effect.flatMap(CurrentChild, ({ id }) => endOf(Effect.succeed(7), { parentId: id }))
    expect((yield* endOf(parent)).value).toMatchObject({ value: 7 })
  }).pipe(Effect.provide(Live)),
)

it.effect("a refusal and an unknown id are typed failures", () =>
  Effect.gen(function* () {
    const { spawn, cancel, wait } = yield* Delegation
    expect(yield* Effect.flip(spawn({ ...SPEC, instructions: "Go.", role: "nobody" }))).toMatchObject({
      reason: "unknown_role",
    })
    expect(yield* Effect.flip(cancel("nobody"))).toMatchObject({ name: "UnknownId" })
    expect(yield* Effect.flip(wait(["nobody"]))).toMatchObject({ name: "UnknownId" })
  }).pipe(Effect.provide(Live)),
)

it.effect("closing the scope settles every child", () =>
  Effect.gen(function* () {
    const [rollcall, begun] = [createRollcall(), yield* Deferred.make()]
    let wasFinalized = false
    const work = Effect.zipRight(Deferred.succeed(begun, null), Effect.never).pipe(
      Effect.ensuring(Effect.sync(() => (wasFinalized = true))),
    )
    yield* Effect.flatMap(Delegation, ({ spawn }) => spawn({ ...SPEC, work })).pipe(
      Effect.zipRight(begun),
      Effect.provide(Layer.provide(Delegation.layer, Subagents.layerFromPlain(rollcall))),
    )
    expect(wasFinalized).toBe(true)
    expect(rollcall.list()).toMatchObject([{ status: "cancelled", cause: "shutdown" }])
  }),
)
