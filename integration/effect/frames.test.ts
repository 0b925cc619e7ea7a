import { readFileSync } from "node:fs"
import { createInterface } from "node:readline"
import { PassThrough } from "node:stream"
import { claude } from "@agent-rollcall/claude-adapter"
import { codex } from "@agent-rollcall/codex-adapter"
import { createRollcall } from "@agent-rollcall/core"
import { expect, it } from "vitest"
import { register, report, root, run, setup, signalAdapter } from "../../packages/core/test/harness.ts"
import { describeBoth } from "./majors.ts"

const spawn = [root(), register("a"), run("a")]

const framesOf = (name) =>
  readFileSync(new URL(`../../recordings/${name}.jsonl`, import.meta.url), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))

const interleave = (a, b) =>
  Array.from({ length: Math.max(a.length, b.length) }, (_, n) => [a[n], b[n]])
    .flat()
    .filter(Boolean)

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

describeBoth(["claude", "codex"], (major) => {
  const { Deferred, Effect, Fiber, Layer, Stream, Claude, Codex, layerFrames, Subagents, rest } = major

  it.each([
    { how: "ends", tail: Stream.empty, expected: { status: "interrupted", cause: "process_exited" } },
    { how: "fails", tail: Stream.fail(new Error("reset")), expected: { status: "unknown", error: "reset" } },
    { how: "is interrupted", tail: Stream.fromEffect(Effect.interrupt), expected: { status: "unknown", error: null } },
    { how: "stays open", tail: Stream.never, expected: { status: "running" } },
  ])("layerFrames, when its stream $how", ({ tail, expected }) =>
    major.run(function* () {
      const { rollcall } = setup()
      const layer = layerFrames(signalAdapter(), Stream.concat(Stream.make(spawn), tail), { endsAs: "process_exited" })
      yield* Layer.build(Layer.provide(layer, Subagents.layerFromPlain(rollcall)))
      yield* rest
      expect(rollcall.get("a")).toMatchObject(expected)
    }),
  )

  it.each([Stream.fail, Stream.die])("layerFrames tells of a source that fails before any child (%#)", (failing) =>
    major.run(function* () {
      const { rollcall, diagnostics } = setup()
      const layer = layerFrames(signalAdapter(), failing(new Error("cannot connect")))
      yield* Layer.build(Layer.provide(layer, Subagents.layerFromPlain(rollcall)))
      yield* rest
      expect(diagnostics).toMatchObject([
        { code: "listener_failed", message: expect.stringContaining("cannot connect") },
      ])
    }),
  )

  it("layerFrames misses no line that comes as soon as it is built", () =>
    major.run(function* () {
      const { rollcall } = setup()
      const input = new PassThrough()
      const layer = layerFrames(signalAdapter(), createInterface({ input }))
      yield* Layer.build(Layer.provide(layer, Subagents.layerFromPlain(rollcall)))
      input.write(`${JSON.stringify(spawn)}\n`)
      yield* rest
      expect(rollcall.get("a")).toMatchObject({ status: "running" })
    }))

  it("layerFrames misses no line of readline's that comes before it is built", () =>
    major.run(function* () {
      const { rollcall } = setup()
      const input = new PassThrough()
      const layer = layerFrames(signalAdapter(), createInterface({ input }))
      input.end(`${JSON.stringify(spawn)}\n`)
      yield* rest
      yield* Layer.build(Layer.provide(layer, Subagents.layerFromPlain(rollcall)))
      yield* rest
      expect(rollcall.get("a")).toMatchObject({ cause: "connection_lost" })
    }))

  it.each([
    { how: "ends", tail: async () => {}, expected: { status: "interrupted", cause: "process_exited" } },
    { how: "fails", tail: () => Promise.reject(new Error("reset")), expected: { status: "unknown", error: "reset" } },
    { how: "stays open", tail: () => new Promise(() => {}), expected: { status: "running" } },
  ])("layerFrames, when its async iterable $how", ({ tail, expected }) =>
    major.run(function* () {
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

  it("layerFrames lets go of an async iterable when its scope closes, and takes no later frame", () =>
    major.run(function* () {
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
    }))

  it.each([
    { how: "throws", onFrame: () => JSON.parse("{") },
    { how: "rejects", onFrame: async () => JSON.parse("{") },
  ])("an onFrame that $how gives a diagnostic, and the frames go on", ({ onFrame }) =>
    major.run(function* () {
      const { rollcall, codes } = setup()
      const layer = layerFrames(signalAdapter(), Stream.make(spawn, report("a")), { onFrame })
      yield* Layer.build(Layer.provide(layer, Subagents.layerFromPlain(rollcall)))
      yield* rest
      expect([rollcall.get("a").status, codes()]).toEqual(["completed", ["listener_failed", "listener_failed"]])
    }),
  )

  it.each([
    ["stream", (frames) => Stream.fromIterable(frames)],
    [
      "async iterable",
      async function* (frames) {
        yield* frames
      },
    ],
  ])("layerFrames reads no more of a %s until the connection has room", (_, sourceOf) =>
    major.run(function* () {
      const { rollcall } = setup()
      let makeRoom
      const room = new Promise((resolve) => (makeRoom = resolve))
      const full = { ...rollcall, attach: (adapter) => ({ ...rollcall.attach(adapter), room: () => room }) }
      const layer = layerFrames(signalAdapter(), sourceOf([spawn, report("a")]))
      yield* Layer.build(Layer.provide(layer, Subagents.layerFromPlain(full)))
      yield* rest
      expect(rollcall.get("a").status).toBe("running")
      makeRoom()
      yield* rest
      expect(rollcall.get("a").status).toBe("completed")
    }),
  )

  it("an async iterable that never waits leaves a reader time to keep up", () =>
    major.run(
      function* () {
        const { events } = yield* Subagents
        const reader = yield* major.start(Stream.runCount(Stream.take(events, 900)))
        async function* frames() {
          yield root()
          for (let child = 0; child < 900; child++) yield register(`child-${child}`)
        }
        yield* Layer.build(layerFrames(signalAdapter(), frames()))
        expect(yield* Fiber.join(reader)).toBe(900)
      },
      Subagents.layerWith({ limits: { bufferedEvents: 600 } }),
    ))

  /** One frame a turn of the event loop, so that the two Layers take turns. */
  const paced = (frames) =>
    Stream.mapEffect(Stream.fromIterable(frames), (frame) =>
      Effect.promise(() => new Promise((resolve) => setImmediate(resolve, frame))),
    )

  it("a Codex and a Claude Layer feed one tree at once, with two roots on one connection", () =>
    major.runOnTestClock(function* () {
      const subagents = yield* Subagents
      const diagnostics = []
      const providers = []
      const tagged = []
      subagents.plain.onDiagnostic((diagnostic) => diagnostics.push(diagnostic))
      subagents.plain.subscribe(({ subagent }) => providers.push(subagent.provider))

      const codexFrames = interleave(first, second)
      // Claude's few frames start late, so that they fall among Codex's children.
      const lateClaude = Stream.concat(Stream.drain(paced(Array(35).fill(0))), paced(third))
      const allTaken = yield* Deferred.make()
      const onFrame = (frame, tag) => {
        if (tagged.push({ frame, tag }) === codexFrames.length + third.length)
          Effect.runSync(Deferred.succeed(allTaken, null))
      }
      yield* Layer.build(
        Layer.merge(Codex.layerFrames(paced(codexFrames), { onFrame }), Claude.layerFrames(lateClaude, { onFrame })),
      )
      yield* Deferred.await(allTaken)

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
    }, Subagents.layer))
})
