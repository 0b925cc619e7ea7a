// Each provider's Layer reads frames. With its imports renamed, this runs on Effect 3 too.

import { equal, ok } from "node:assert/strict"
import { readFileSync } from "node:fs"
import { Subagents } from "agent-rollcall-effect"
import { Acp } from "agent-rollcall-effect/acp"
import { shapeChecker, WireCount, WrongShape } from "agent-rollcall-effect/adapter"
import { Claude } from "agent-rollcall-effect/claude"
import { Codex } from "agent-rollcall-effect/codex"
import { OpenCode } from "agent-rollcall-effect/opencode"
import { Effect, Layer, Stream } from "effect"

const rowsOf = (name: string) =>
  readFileSync(`recordings/${name}.jsonl`, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))

const layers = {
  codex: Codex.layerFrames(Stream.fromIterable(rowsOf("codex/v2-nested"))),
  claude: Claude.layerFrames(Stream.fromIterable(rowsOf("claude/nested"))),
  opencode: OpenCode.layerFrames(Stream.fromIterable(rowsOf("opencode/child-completes"))),
  acp: Acp.layerFrames(
    Stream.fromIterable(
      rowsOf("acp/v2-nested").flatMap(({ rollcall, frame }) => (rollcall === "inbound" ? [frame] : [])),
    ),
  ),
}

for (const [provider, layer] of Object.entries(layers)) {
  const firstChild = Effect.gen(function* () {
    const { plain } = yield* Subagents
    const started = new Promise<string>((resolve) => plain.subscribe(({ subagent }) => resolve(subagent.provider)))
    yield* Layer.build(layer)
    return yield* Effect.promise(() => started)
  })
  equal(await Effect.runPromise(firstChild.pipe(Effect.scoped, Effect.provide(Subagents.layer))), provider)
}

equal(shapeChecker(WireCount)(3), 3)
ok(shapeChecker(WireCount)(-1) instanceof WrongShape)
