// The same app on the built Effect API.
import { Codex } from "agent-rollcall/codex/effect"
import { Subagents } from "agent-rollcall/effect"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import * as Stream from "effect/Stream"
import { batchesOf, fake, linesOf, report, seen, way } from "./app-parts.mjs"

const runTurn = Effect.gen(function* () {
  const thread = yield* (yield* Codex).start()
  yield* thread.send("Go.")
  yield* thread.settled
})

const streamOf = (iterable) => Stream.fromAsyncIterable(iterable, (error) => error)

const WAYS = {
  process: () => Effect.provide(runTurn, Codex.layerProcess(fake.options)),
  batches: () => Layer.build(Codex.layerFrames(Stream.flattenIterables(streamOf(batchesOf(fake.file))))),
  lines: () => Layer.build(Codex.layerFrames(streamOf(linesOf(fake.file)))),
}

const program = Effect.gen(function* () {
  const { events } = yield* Subagents
  const reader = yield* events.pipe(
    Stream.runForEachWhile((event) =>
      Effect.sync(() => {
        seen.take(event)
        return seen.ended < fake.plan.children
      }),
    ),
    Effect.forkScoped,
  )
  yield* WAYS[way]()
  yield* Fiber.join(reader)
})

await Effect.runPromise(program.pipe(Effect.scoped, Effect.provide(Subagents.layer)))
report()
