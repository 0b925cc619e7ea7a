// The same app on the built Effect 4 API.
import { Subagents } from "agent-rollcall-effect"
import { Codex } from "agent-rollcall-effect/codex"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import * as Stream from "effect/Stream"
import { batchesOf, fake, linesOf, report, seen, way } from "./app-parts.mjs"

const runTurn = Effect.gen(function* () {
  const thread = yield* (yield* Codex).start()
  yield* thread.send("Go.")
  yield* thread.settled
})

const chunks = Stream.flattenIterable(Stream.fromAsyncIterable(batchesOf(fake.file), (error) => error))

const WAYS = {
  process: () => Effect.provide(runTurn, Codex.layerProcess(fake.options)),
  batches: () => Layer.build(Codex.layerFrames(chunks)),
  lines: () => Layer.build(Codex.layerFrames(linesOf(fake.file))),
}

const program = Effect.gen(function* () {
  const { events } = yield* Subagents
  const allEnded = yield* Latch.make()
  const take = (event) =>
    Effect.sync(() => {
      seen.take(event)
      if (seen.ended === fake.children) allEnded.openUnsafe()
    })
  const reader = yield* Effect.forkScoped(Stream.runForEach(events, take), { startImmediately: true })
  yield* WAYS[way]()
  yield* Effect.raceFirst(allEnded.await, Fiber.join(reader))
})

await Effect.runPromise(program.pipe(Effect.scoped, Effect.provide(Subagents.layer)))
report()
