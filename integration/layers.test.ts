import { readFileSync } from "node:fs"
import { claude } from "@agent-rollcall/claude-adapter"
import { Claude } from "@agent-rollcall/effect3/claude"
import { codex } from "@agent-rollcall/codex-adapter"
import { Codex } from "@agent-rollcall/effect3/codex"
import { createRollcall } from "@agent-rollcall/core"
import { Subagents } from "@agent-rollcall/effect3"
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Stream from "effect/Stream"

const framesOf = (name) =>
  readFileSync(new URL(`../recordings/${name}.jsonl`, import.meta.url), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))

const interleave = (a, b) =>
  Array.from({ length: Math.max(a.length, b.length) }, (_, n) => [a[n], b[n]])
    .flat()
    .filter(Boolean)

/** One frame a turn of the event loop, so that the two Layers take turns. */
const paced = (frames) =>
  Stream.mapEffect(Stream.fromIterable(frames), (frame) =>
    Effect.promise(() => new Promise((resolve) => setImmediate(resolve, frame))),
  )

const outcomes = (subagents) =>
  subagents.map(({ id, parentId, rootId, provider, status, run, result, usage }) => ({
    id,
    parentId,
    rootId,
    provider,
    status,
    run,
    result,
    usage,
  }))

function alone(adapter, frames) {
  const rollcall = createRollcall()
  frames.forEach(rollcall.attach(adapter).push)
  rollcall.close()
  return rollcall.list()
}

const [first, second, third] = ["codex/v1-race-parallel-01", "codex/v2-nested", "claude/nested"].map(framesOf)

/** The thread that a frame itself names, read with no help from an adapter. */
const threadNamedBy = (frame) =>
  frame.params?.threadId ?? frame.params?.thread?.id ?? frame.agent_id ?? frame.task_id ?? null

it.scoped("a Codex and a Claude Layer feed one tree at once, with two roots on one connection", () =>
  Effect.gen(function* () {
    const subagents = yield* Subagents
    const diagnostics = []
    const providers = []
    const tagged = []
    subagents.plain.onDiagnostic((diagnostic) => diagnostics.push(diagnostic))
    subagents.plain.subscribe(({ subagent }) => providers.push(subagent.provider))

    const codexFrames = interleave(first, second)
    // Claude's few frames start late, so that they fall among Codex's children.
    const lateClaude = Stream.concat(Stream.drain(paced(Array(35).fill(0))), paced(third))
    const allTaken = yield* Effect.makeLatch()
    const onFrame = (frame, tag) => {
      if (tagged.push({ frame, tag }) === codexFrames.length + third.length) allTaken.unsafeOpen()
    }
    yield* Layer.build(
      Layer.merge(Codex.layerFrames(paced(codexFrames), { onFrame }), Claude.layerFrames(lateClaude, { onFrame })),
    )
    yield* allTaken.await

    const trees = [alone(codex, first), alone(codex, second), alone(claude, third)]
    expect(trees.map(({ length }) => length)).toEqual([3, 2, 2])
    expect(new Set(trees.map(([{ rootId }]) => rootId)).size).toBe(3)
    for (const tree of trees) expect(outcomes(yield* subagents.settled(tree[0].rootId))).toEqual(outcomes(tree))
    const all = yield* subagents.list()
    expect(all.map(({ status }) => status)).toEqual(Array(7).fill("completed"))
    expect(diagnostics).toEqual([])
    expect(providers.join(" ")).toMatch(/codex.*claude.*codex/)

    for (const { id, rootId } of all) {
      const tags = tagged.filter(({ frame }) => threadNamedBy(frame) === id).map(({ tag }) => tag)
      const known = tags.slice(tags.findIndex(({ owner }) => owner !== "foreign"))
      expect(known.length).toBeGreaterThan(1)
      for (const tag of known) expect(tag).toMatchObject({ owner: "child", subagentId: id, rootId })
    }
    const ofRoots = tagged.filter(({ tag }) => tag.owner === "root")
    expect(new Set(ofRoots.map(({ tag }) => tag.rootId)).size).toBe(3)
    for (const { frame, tag } of ofRoots) {
      expect(frame.parent_tool_use_id ?? null).toBeNull()
      expect([null, tag.rootId]).toContain(threadNamedBy(frame))
    }
  }).pipe(Effect.provide(Subagents.layer)),
)
