// An Effect 4 app runs Codex, streams its children, and stops them. Its argument is the options of Codex, as JSON.

import { Subagents } from "agent-rollcall-effect"
import { Codex } from "agent-rollcall-effect/codex"
import { SubagentEvent } from "agent-rollcall-effect/model"
import { Effect, Fiber, Layer, Schema, Stream } from "effect"

const options = JSON.parse(process.argv[2])

const program = Effect.gen(function* () {
  const subagents = yield* Subagents
  const watch = (type: SubagentEvent["type"]) =>
    subagents.events.pipe(
      Stream.map((event) => Schema.encodeSync(SubagentEvent)(event)),
      Stream.filter((event) => event.type === type),
      Stream.take(2),
      Stream.map(({ subagent }) => (type === "ended" ? `${subagent.name} ${subagent.status}` : subagent.name)),
      Stream.runCollect,
      Effect.forkScoped({ startImmediately: true }),
    )
  const [started, ended] = [yield* watch("started"), yield* watch("ended")]
  const thread = yield* (yield* Codex).start({ cwd: options.cwd })
  const turn = yield* Effect.forkScoped(thread.send("Task root: go."))
  const names = yield* Fiber.join(started)
  const { unconfirmed } = yield* thread.stop()
  const ends = (yield* Fiber.join(ended)).toSorted()
  console.log(JSON.stringify({ names, ends, unconfirmed, turn: (yield* Fiber.join(turn)).status }))
})

const layer = Layer.provideMerge(Codex.layerProcess(options), Subagents.layer)
await Effect.runPromise(program.pipe(Effect.scoped, Effect.provide(layer)))
