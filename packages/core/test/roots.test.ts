import * as FastCheck from "effect/FastCheck"
import { expect, test } from "vitest"
import { UnknownId } from "../src/index.ts"
import { APP } from "../src/internal.ts"
import { ask, call, idle, linger, register, report, root, run, signalAdapter, tokens } from "./harness.ts"
import { describe, panel, restored, task } from "./panel.ts"

const answer = (id, requestId) => ({ type: "unwait", id, requestId })

test("a root's state is the first that holds of needs_input, working, monitoring and idle", () => {
  const { rollcall, push } = panel()
  const steps = [
    [[], "idle"],
    [[run("root")], "working"],
    [[register("a"), run("a"), register("b", "a"), run("b"), report("root")], "working"],
    [[ask("b", "r1")], "needs_input"],
    [[answer("b", "r1"), report("b"), task("a", "shell")], "working"],
    [[report("a"), linger("a")], "monitoring"],
    [[run("a", "t2"), report("a")], "monitoring"],
    [[run("root", "t2"), ask("root", "r2", { reason: "input" })], "needs_input"],
    [[report("root"), task("a", "shell", "completed")], "idle"],
    [[{ type: "wake", id: "root", by: "timer" }], "monitoring"],
    [[{ type: "wake", id: "root", by: null }, register("c", "root", { isAmbient: true }), run("c")], "monitoring"],
    [[report("c"), { type: "expect", id: "root" }], "working"],
  ]
  for (const [frames, state] of steps) {
    push(...frames)
    expect(rollcall.root("root").state, JSON.stringify(frames)).toBe(state)
  }
})

test("a root has its title, folder, turn, counts, and its own and its tree's spend", () => {
  const { rollcall, push } = panel()
  push(
    describe("root", { prompt: "Fix it", cwd: "/w", model: "big" }),
    run("root"),
    call("root", "m1", tokens(100, 10)),
  )
  push(register("a"), run("a"), call("a", "m2", tokens(20, 2)), register("b"), run("b"), ask("b", "r1"))
  push(
    register("c"),
    run("c"),
    call("c", "m3", tokens(3, 1)),
    report("c"),
    report("root", "completed", { result: "On it" }),
  )
  expect(rollcall.roots()).toMatchObject([
    {
      id: "root",
      provider: "test",
      threadId: "root",
      title: "Fix it",
      cwd: "/w",
      model: "big",
      turn: { id: "t1", status: "completed", result: "On it" },
      subagentCount: 3,
      openCount: 2,
      waitingCount: 1,
      usage: { inputTokens: 100, outputTokens: 10, complete: true },
      tree: { usage: { inputTokens: 123, outputTokens: 13, incompleteReason: "still_open" }, costUsd: null },
    },
  ])
  push(describe("root", { title: "A fix" }), describe("root", { prompt: "A later prompt" }))
  expect(rollcall.root("root").title).toBe("A fix")
  expect(rollcall.spending("root")).toBe(rollcall.root("root").tree)
  expect(rollcall.spending("a").usage.inputTokens).toBe(20)
  expect(() => rollcall.spending("nobody")).toThrow(UnknownId)
  expect([rollcall.root("a"), rollcall.root("nobody")]).toEqual([undefined, undefined])
})

test("a root of which no turn was seen, or that came back after forget, claims no exact spend", () => {
  const { rollcall, push } = panel()
  expect(rollcall.root("root").tree.usage).toMatchObject({ complete: false, incompleteReason: "not_reported" })
  const turn = (name) => push(run("root", name), call("root", name, tokens(1)), report("root"))
  turn("t1")
  expect(rollcall.root("root").tree.usage.complete).toBe(true)
  rollcall.forget("root")
  turn("t2")
  expect(rollcall.root("root").tree.usage).toMatchObject({ inputTokens: 1, complete: false })
})

test("a root that was only described has had no turn for a lost connection to end", () => {
  const { rollcall, push, connection } = panel()
  push(describe("root", { cwd: "/w" }))
  connection.end()
  expect(rollcall.root("root")).toMatchObject({ cwd: "/w", turn: null, lastActivityAt: null })
})

test("onRoot tells of each change once, and a record keeps its identity until then", () => {
  const { rollcall, push, connect } = panel()
  const told = []
  rollcall.onRoot(({ id, state, openCount }) => told.push(`${id} ${state} ${openCount}`))
  push([run("root"), register("a"), run("a")])
  const record = rollcall.root("root")
  push(run("a"), describe("a", { cwd: "/w" }))
  expect(rollcall.root("root")).toBe(record)
  push([report("a"), report("root")])
  connect().push(root("second"))
  expect(told).toEqual(["root working 1", "root idle 0", "second idle 0"])
})

test("threads that share a root id are one root, led by the latest", () => {
  const { rollcall, push } = panel({ attach: { rootId: "chat" } })
  const turn = (id) => [root(id), describe(id, { prompt: id }), run(id), call(id, id, tokens(5)), report(id)]
  push(...turn("root"), ...turn("next"), root("unused"))
  expect(rollcall.roots()).toMatchObject([{ id: "chat", threadId: "next", title: "root", usage: { inputTokens: 10 } }])
})

test("a thread that works for a subagent is no root, and its tasks and children count in that subagent's", () => {
  const { rollcall, connect } = panel()
  const app = rollcall.attach(signalAdapter(APP))
  app.declareRoot("mine", "mine")
  app.signal([register("a", "mine"), run("a")])
  expect(rollcall.root("mine")).toMatchObject({ provider: "app", state: "working", turn: null })
  const rootId = rollcall.createRootUnder("a")
  const worker = connect({ rootId })
  worker.push([root("w"), run("w"), call("w", "m", tokens(9)), task("w", "shell"), register("deep", "w"), run("deep")])
  expect(rollcall.roots().map(({ id }) => id)).toEqual(["root", "mine"])
  expect(rollcall.tasks()).toMatchObject([{ rootId: "mine", ownerId: "a" }])
  expect(rollcall.root("mine")).toMatchObject({ openCount: 2, taskCount: 1, tree: { usage: { inputTokens: 0 } } })
  worker.end("process_exited")
  rollcall.forget(rootId)
  expect(rollcall.root("mine")).toMatchObject({ subagentCount: 2, openCount: 1, taskCount: 0 })
})

test("the record that is kept up step by step is the one that a restart sums anew", () => {
  const { array, constantFrom, integer, oneof, tuple } = FastCheck
  const id = constantFrom("root", "a", "b", "c")
  const name = constantFrom("t1", "t2", "t3")
  const frame = oneof(
    tuple(constantFrom("a", "b", "c"), id).map(([child, parent]) => register(child, parent)),
    tuple(id, name).map(([who, key]) => run(who, key)),
    tuple(id, constantFrom("completed", "failed")).map(([who, status]) => report(who, status)),
    tuple(id, name, integer({ min: 1, max: 999 }), constantFrom("big", "odd")).map(([who, key, count, model]) =>
      call(who, key, tokens(count, 1), { model, costUsd: count / 7000 }),
    ),
    tuple(id, name, constantFrom("running", "completed")).map(([who, key, status]) => task(who, who + key, status)),
    tuple(id, name, constantFrom(ask, answer)).map(([who, key, make]) => make(who, key)),
    tuple(id, constantFrom(idle, linger)).map(([who, make]) => make(who)),
  )
  const prices = { big: { input: 3, output: 15 } }
  const property = FastCheck.property(array(frame, { maxLength: 40, size: "max" }), (frames) => {
    const { rollcall, push, clock } = panel({ prices })
    let told = rollcall.root("root")
    rollcall.onRoot((record) => (told = record))
    for (const each of frames) {
      push(each)
      clock.advance(700)
    }
    expect(restored(rollcall, { prices }).roots()).toEqual([told])
  })
  FastCheck.assert(property, { seed: 16, numRuns: 150 })
})
