import { expect, test } from "vitest"
import { createRollcall, manualClock } from "../src/index.ts"
import { call, register, report, root, run, tokens } from "./harness.ts"

const adapter = { name: "test", detect: () => true, open: () => ({ translate: (frame) => frame }) }

function setup({ limits, ...options } = {}) {
  const clock = manualClock(1000)
  const rollcall = createRollcall({ clock, limits })
  const told = []
  rollcall.onDiagnostic((diagnostic) => void told.push(diagnostic))
  const connection = rollcall.attach(adapter, options)
  const push = (...signals) => connection.push({ threadId: signals[0].id, signals })
  const sign = (id, state, threadId = "root") => connection.push({ threadId, signals: [], spawns: [{ id, state }] })
  const spawn = (id, threadId) => ["called", "returned"].forEach((state) => sign(id, state, threadId))
  push(root())
  return { rollcall, connection, told, push, sign, spawn, wait: () => clock.advance(rollcall.limits.graceMs) }
}

test("a call that returned with no child is told of after one grace, once, at its line", async () => {
  const { told, spawn, wait, connection } = setup()
  spawn("c1")
  expect(told).toEqual([])
  await wait()
  expect(told).toMatchObject([{ code: "unlisted_child", line: 2, message: expect.stringContaining('"c1" spawned') }])
  spawn("c1")
  connection.end()
  expect(told).toHaveLength(1)
})

test("a call that never returns is told of only at the end", async () => {
  const { told, sign, wait, connection } = setup()
  sign("c1", "called")
  await wait()
  expect(told).toEqual([])
  connection.end()
  expect(told).toMatchObject([{ code: "unlisted_child", message: expect.stringContaining("may have spawned") }])
})

test.each([
  ["its child comes late", ({ spawn, push }) => (spawn("c1"), push(register("a", "root", { spawnCallId: "c1" })))],
  ["its child came first", ({ spawn, push }) => (push(register("a", "root", { spawnCallId: "c1" })), spawn("c1"))],
  ["it is named by its child's id", ({ spawn, push }) => (spawn("a"), push(register("a")))],
  ["its child names no call", ({ spawn, push }) => (push(register("a")), spawn("c1"))],
  ["it was refused", ({ sign }) => (sign("c1", "called"), sign("c1", "refused"))],
  ["it is another tool's", ({ sign }) => sign("c1", "returned")],
])("nothing is told of a call if %s", async (_, story) => {
  const context = setup()
  story(context)
  await context.wait()
  context.connection.end()
  expect(context.told).toEqual([])
})

test("a child that names no call accounts for one call of its own parent, and no more", async () => {
  const { told, spawn, push, wait } = setup()
  push(register("a"))
  for (const [id, caller] of [
    ["c1", "a"],
    ["c2", "root"],
    ["c3", "root"],
  ]) {
    spawn(id, caller)
    await wait()
  }
  expect(told.map(({ message }) => /"(\w+)"/.exec(message)[1])).toEqual(["c1", "c3"])
})

test("the sum over a tree that lacks a child is not complete, and other subtrees' sums are", async () => {
  const { rollcall, spawn, push, wait } = setup()
  for (const id of ["a", "b"]) {
    push(register(id, "root", { spawnCallId: `call-${id}` }), run(id), call(id, "m", tokens(10)), report(id))
  }
  spawn("c1", "a")
  await wait()
  const reasons = ["root", "a", "b"].map((id) => rollcall.subtreeUsage(id).incompleteReason)
  expect(reasons).toEqual(["partly_reported", "partly_reported", null])
})

test("that sum stays incomplete through a snapshot, until the call's child is listed", async () => {
  const { rollcall, spawn, wait } = setup()
  spawn("c1")
  await wait()
  const restored = createRollcall()
  restored.restore(JSON.parse(JSON.stringify(rollcall.snapshot())))
  expect(restored.subtreeUsage("root").complete).toBe(false)
  const child = [register("a", "root", { spawnCallId: "c1" }), run("a"), call("a", "m", tokens(10)), report("a")]
  restored.attach(adapter).signal(child)
  expect(restored.subtreeUsage("root")).toMatchObject({ complete: true, inputTokens: 10 })
})

test("no more calls are kept than threads may wait", () => {
  const { told, sign } = setup({ limits: { pendingThreads: 3 } })
  for (const id of ["c1", "c2", "c3", "c4"]) sign(id, "called")
  expect(told).toHaveLength(4)
})

test("signs of a wrong shape are the adapter's fault", () => {
  const { told, connection } = setup()
  connection.push({ threadId: "root", signals: [], spawns: [{ state: "called" }] })
  expect(told).toMatchObject([{ code: "adapter_failed", message: expect.stringContaining("spawns") }])
})
