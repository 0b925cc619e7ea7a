import { createRollcall } from "@agent-rollcall/core"
import { expect, it } from "vitest"
import { describeBoth } from "./majors.ts"

describeBoth(["delegation"], (major) => {
  const { Data, Deferred, Effect, Fiber, Layer, TestClock, CurrentChild, Delegation, modelCall, Subagents } = major
  const Live = Delegation.layerWith({ concurrency: 1 }).pipe(Layer.provideMerge(Subagents.layer))
  const SPEC = { parentId: "root", name: "child" }
  const spent = () => ({ inputTokens: 100, outputTokens: 10 })

  const Greeting = major.service("Greeting")
  class NotFound extends Data.TaggedError("NotFound")<{ path: string }> {}

  const endOf = (work, more = {}) =>
    Effect.flatMap(Delegation, ({ spawn }) => spawn({ ...SPEC, work, ...more })).pipe(
      Effect.flatMap(({ ended }) => ended),
    )

  it("work gets its caller's services, and its model calls are counted", () =>
    major.runOnTestClock(
      function* () {
        const { subagent, value } = yield* endOf(modelCall(Greeting, spent))
        expect(value).toBe("hello")
        expect(subagent).toMatchObject({ status: "completed", steps: 1, usage: { ...spent(), complete: true } })
      },
      Layer.succeed(Greeting, "hello"),
      Live,
    ))

  it.each([
    { work: Effect.fail(new Error("no")), status: "failed", error: "no" },
    { work: Effect.fail("plain text"), status: "failed", error: "plain text" },
    { work: Effect.fail(new NotFound({ path: "a.txt" })), status: "failed", error: "a.txt" },
    { work: Effect.die(new Error("bug")), status: "failed", error: "bug" },
    { work: Effect.interrupt, status: "cancelled", error: "interrupted" },
  ])("work that ends with $error is $status", ({ work, status, error }) =>
    major.runOnTestClock(function* () {
      expect((yield* endOf(work)).subagent).toMatchObject({ status, error: expect.stringContaining(error) })
    }, Live),
  )

  it("a timeout follows the TestClock, abandons the open call, and ends after the finalizers", () =>
    major.runOnTestClock(function* () {
      const [{ spawn }, { plain }, begun] = [yield* Delegation, yield* Subagents, yield* Deferred.make()]
      const seen = []
      const work = Effect.gen(function* () {
        const { id } = yield* CurrentChild
        yield* Effect.addFinalizer(() => Effect.sync(() => seen.push(plain.get(id).endedAt)))
        yield* modelCall(Effect.void, spent)
        yield* modelCall(Effect.andThen(Deferred.succeed(begun, null), Effect.never), spent)
      })
      const child = yield* spawn({ ...SPEC, work, timeoutMs: 60_000 })
      yield* Deferred.await(begun)
      yield* TestClock.adjust(59_999)
      expect(seen).toEqual([])
      yield* TestClock.adjust(1)
      const usage = { ...spent(), incompleteReason: "call_abandoned" }
      expect((yield* child.ended).subagent).toMatchObject({ status: "cancelled", cause: "timeout", usage })
      expect(seen).toEqual([null])
    }, Live))

  it("no call is made once the budget is spent", () =>
    major.runOnTestClock(function* () {
      let calls = 0
      const call = Effect.sync(() => calls++)
      const { subagent } = yield* endOf(Effect.forever(modelCall(call, spent)), { budget: { steps: 3 } })
      expect(calls).toBe(3)
      expect(subagent).toMatchObject({
        cause: "budget_exhausted",
        steps: 3,
        usage: { inputTokens: 300, complete: true },
      })
    }, Live))

  it("a parent that awaits its child gives up the only slot", () =>
    major.runOnTestClock(function* () {
      const parent = Effect.flatMap(CurrentChild, ({ id }) => endOf(Effect.succeed(7), { parentId: id }))
      expect((yield* endOf(parent)).value).toMatchObject({ value: 7 })
    }, Live))

  it("a refusal and an unknown id are typed failures", () =>
    major.runOnTestClock(function* () {
      const { spawn, cancel, wait } = yield* Delegation
      expect(yield* Effect.flip(spawn({ ...SPEC, instructions: "Go.", role: "nobody" }))).toMatchObject({
        reason: "unknown_role",
      })
      expect(yield* Effect.flip(cancel("nobody"))).toMatchObject({ name: "UnknownId" })
      expect(yield* Effect.flip(wait(["nobody"]))).toMatchObject({ name: "UnknownId" })
    }, Live))

  it("closing the scope settles every child", () =>
    major.runOnTestClock(function* () {
      const [rollcall, begun] = [createRollcall(), yield* Deferred.make()]
      let wasFinalized = false
      const work = Effect.andThen(Deferred.succeed(begun, null), Effect.never).pipe(
        Effect.ensuring(Effect.sync(() => (wasFinalized = true))),
      )
      yield* Effect.flatMap(Delegation, ({ spawn }) => spawn({ ...SPEC, work })).pipe(
        Effect.andThen(Deferred.await(begun)),
        Effect.provide(Layer.provide(Delegation.layer, Subagents.layerFromPlain(rollcall))),
      )
      expect(wasFinalized).toBe(true)
      expect(rollcall.list()).toMatchObject([{ status: "cancelled", cause: "shutdown" }])
    }))

  it("a child outlives the fiber that spawned it and one that waits for it, until it is cancelled", () =>
    major.runOnTestClock(function* () {
      const [{ spawn }, { get }] = [yield* Delegation, yield* Subagents]
      const child = yield* Fiber.join(yield* major.start(Effect.scoped(spawn({ ...SPEC, work: Effect.never }))))
      yield* Fiber.interrupt(yield* major.start(child.ended))
      yield* major.rest
      expect((yield* get(child.id)).value.status).toBe("running")
      expect(yield* child.cancel("Enough.")).toMatchObject({ status: "cancelled", cause: "cancel_requested" })
    }, Live))

  it("takes its options from an Effect, and keeps a root's budget", () => {
    const options = Effect.map(Greeting, () => ({ concurrency: 1 }))
    return major.runOnTestClock(
      function* () {
        const { setBudget, remaining } = yield* Delegation
        yield* setBudget("root", { steps: 3 })
        yield* endOf(modelCall(Effect.void, spent))
        expect(yield* remaining("root")).toMatchObject({ steps: 2 })
      },
      Delegation.layerEffect(options),
      Layer.succeed(Greeting, "hello"),
      Subagents.layer,
    )
  })
})
