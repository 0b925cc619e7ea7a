// The providers that have a Layer only on Effect 4 feed one tree.

import { deepEqual } from "node:assert/strict"
import { readFileSync } from "node:fs"
import { Subagents } from "agent-rollcall-effect"
import { Copilot } from "agent-rollcall-effect/copilot"
import { Pi } from "agent-rollcall-effect/pi"
import { Effect, Layer, Stream } from "effect"

const framesOf = (name: string) => Stream.fromIterable(readFileSync(`recordings/${name}.jsonl`, "utf8").split("\n"))
const providers = Layer.merge(Copilot.layerFrames(framesOf("copilot/fail")), Pi.layerFrames(framesOf("pi/parallel")))

const program = Effect.gen(function* () {
  const subagents = yield* Subagents
  const ended = subagents.list({ status: ["completed", "failed"] })
  yield* subagents.changes().pipe(
    Stream.mapEffect(() => ended),
    Stream.takeUntil(({ length }) => length === 3),
    Stream.runDrain,
  )
  return (yield* ended).map(({ provider, result, error }) => `${provider}: ${error ?? result}`).sort()
})

deepEqual(await Effect.runPromise(Effect.provide(program, Layer.provideMerge(providers, Subagents.layer))), [
  "copilot: 400 scripted child failure",
  "pi: Report from a.",
  "pi: Report from b.",
])
