import { Subagents } from "@agent-rollcall/effect"
import { Codex } from "@agent-rollcall/effect/codex"
import { expect, test } from "vitest"
import { modules } from "../../../packages/effect/test/harness.ts"
import { processTree, stillRunning } from "../support/processes.ts"
import { setUp, VERSIONS } from "./harness.ts"

const { Effect, Fiber, Layer, Stream } = modules
const hang = { hang: true } as const

test.each(VERSIONS)("an Effect 4 app streams the children of Codex %s, and stops them", async (version) => {
  const scripts = { root: [{ spawn: ["one", "two"] }, hang], one: [hang], two: [hang] }
  const { options, model } = await setUp(version, scripts)

  const program = Effect.gen(function* () {
    const [subagents, codex] = [yield* Subagents, yield* Codex]
    const watching = yield* subagents.events.pipe(
      Stream.filter(({ type }) => type !== "updated"),
      Stream.take(4),
      Stream.runCollect,
      Effect.forkChild({ startImmediately: true }),
    )
    const thread = yield* codex.start()
    const turn = yield* Effect.forkChild(thread.send("Delegate."))
    yield* Effect.promise(() => expect.poll(model.open).toEqual(["one", "root", "two"]))

    const children = ["one", "two"].map((name) => model.threadIdOf(name)).toSorted()
    const { confirmed, unconfirmed } = yield* thread.stop()
    expect([confirmed.toSorted(), unconfirmed]).toEqual([[thread.id, ...children].toSorted(), []])
    expect(yield* Fiber.join(turn)).toMatchObject({ status: "interrupted" })

    const events = yield* Fiber.join(watching)
    const ended = { type: "ended", subagent: { status: "interrupted", cause: "reported" } }
    expect(events).toMatchObject([{ type: "started" }, { type: "started" }, ended, ended])
    expect(
      events
        .slice(2)
        .map(({ subagent }) => subagent.id)
        .toSorted(),
    ).toEqual(children)
    yield* Effect.promise(() => expect.poll(model.open).toEqual([]))
    return processTree(codex.plain.pid)
  })

  const layer = Codex.layerProcess(options).pipe(Layer.provideMerge(Subagents.layer))
  const processes = await Effect.runPromise(Effect.provide(program, layer))
  expect(processes).not.toEqual([])
  expect(stillRunning(processes)).toEqual([])
})
