import { expect, test } from "vitest"
import { createRollcall } from "../src/index.ts"
import { active, call, ids, key, register, report, root, run, say, setup, signalAdapter, tokens } from "./harness.ts"

/** "a" has finished, with "b" under it, and their root is forgotten. */
function forgotten(options) {
  const context = setup(options)
  context.push(register("a", "root", { name: "alpha" }), run("a"), register("b", "a"), run("b"))
  context.push(call("a", "m1", tokens(100)), report("b", "failed"), report("a", "completed", { at: 5000 }))
  context.rollcall.forget("root")
  context.news()
  return context
}

test.each([
  ["a new run", [run("a", "t2")]],
  ["a notice of work", [active("a", { at: 6000 })]],
  ["a new run after a stray end", [report("a", "completed", { run: key("t1") }), run("a", "t2")]],
  ["a second registration and a new run", [register("a"), run("a", "t2")]],
])("%s lists a forgotten child again", (_, frames) => {
  const { rollcall, push, get } = forgotten()
  expect(push(...frames)).toMatchObject({ owner: "child", rootId: "root" })
  expect(get("a")).toMatchObject({ status: "running", run: 2, name: "alpha" })
  expect([rollcall.isSettled("root"), ids(rollcall.list())]).toEqual([false, ["a"]])
  push(call("a", "m2", tokens(5)), report("a"))
  expect([rollcall.isSettled("root"), get("a").usage.complete]).toEqual([true, false])
})

test("a grandchild comes back under its parent, which has still ended", () => {
  const { push, news, get } = forgotten()
  push(run("b", "t2"))
  expect(news()).toEqual(["started a running", "ended a completed", "started b running"])
  expect(get("b").parentId).toBe("a")
})

test("late frames of the old run bring nothing back", () => {
  const { rollcall, push } = forgotten()
  push(run("a"), say("a", "late"), active("a", { at: 4000 }), call("a", "m1", tokens(100)), report("a"))
  expect([rollcall.list(), rollcall.isSettled("root")]).toEqual([[], false])
})

test("a root that came back never calls its tree's usage or its own exact", () => {
  const { rollcall, connection, push } = forgotten()
  push(run("root", "t2"), call("root", "m", tokens(1)), register("c"), run("c"), call("c", "m", tokens(1)))
  push(report("c"), report("root"))
  const usages = [rollcall.subtreeUsage("c"), rollcall.subtreeUsage("root"), connection.turn("root").usage]
  expect(usages.map(({ complete }) => complete)).toEqual([true, false, false])
})

test("a snapshot keeps what is needed to bring a child back", () => {
  const restored = createRollcall()
  restored.restore(JSON.parse(JSON.stringify(forgotten().rollcall.snapshot())))
  restored.attach(signalAdapter()).push(run("b", "t2"))
  expect(ids(restored.list())).toEqual(["a", "b"])
})

test("another connection may use a forgotten child's id, unless it has resumed that child's root", () => {
  const { rollcall, get } = forgotten()
  const other = rollcall.attach(signalAdapter())
  other.push([root("other"), active("b", { at: 6000 }), register("b", "other")])
  expect(rollcall.list()).toMatchObject([{ id: "b", rootId: "other", run: 1 }])
  other.push([root(), run("a", "t2")])
  expect(get("a")).toMatchObject({ rootId: "root", run: 2 })
})
