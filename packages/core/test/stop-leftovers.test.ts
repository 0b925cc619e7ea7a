// What a Stop does about threads that are not visibly at work.

import { expect, test } from "vitest"
import { createRollcall, manualClock } from "../src/index.ts"
import { active, nextTurn, register, report, root, run, signalAdapter } from "./harness.ts"

const wake = (by) => ({ type: "wake", id: "root", by })

function scene(control) {
  const clock = manualClock()
  const rollcall = createRollcall({ clock })
  const connection = rollcall.attach({ ...signalAdapter(), control: () => control }, { request: async () => {} })
  const push = (...signals) => connection.push(signals)
  push(root(), run("root"))
  return { clock, rollcall, connection, push }
}

test("a root that will wake is asked, and its finished turn stays as it was", async () => {
  const { rollcall, connection, push } = scene({
    stop: async ({ willWake }) => void (willWake === "timer" && (await nextTurn(), push(wake(null)))),
  })
  push(report("root"))
  const before = connection.turn("root")
  push(wake("timer"))
  expect(await rollcall.stop("root")).toEqual({ confirmed: [], unconfirmed: [] })
  expect(connection.turn("root")).toEqual(before)
})

test("one that will wake all the same is unconfirmed, but not in a Stop of one turn", async () => {
  const { rollcall, connection, clock, push } = scene({ stop: () => Promise.reject(new Error("No.")) })
  push(report("root"), wake("goal"))
  expect(await rollcall.stop("root", { scope: "turn" })).toEqual({ confirmed: [], unconfirmed: [] })
  const stopped = rollcall.stop("root")
  await nextTurn()
  clock.advance(3000)
  expect((await stopped).unconfirmed).toEqual([{ id: "root", reason: "It will still wake by itself. No." }])
  expect(connection.turn("root")).toMatchObject({ status: "completed", cause: "reported", willWake: "goal" })
})

test("one that tells of its waking only as it ends is asked again", async () => {
  const { rollcall, connection, push } = scene({
    stop: async ({ willWake }) =>
      void (await nextTurn(), push(report("root", "interrupted"), wake(willWake ? null : "goal"))),
  })
  expect(await rollcall.stop("root")).toEqual({ confirmed: ["root"], unconfirmed: [] })
  expect(connection.turn("root").willWake).toBeUndefined()
})

test("the finished children in its scope are cleaned up once, and Stop does not wait for that", async () => {
  const cleaned = []
  const { rollcall, push } = scene({
    stop: async ({ id }) => void push(report(id, "interrupted")),
    cleanUp: (children) => new Promise(() => cleaned.push(children.map(({ id }) => id))),
  })
  push(register("old"), report("old"), report("root"), run("root", "t2"))
  push(register("done"), report("done"), register("busy"), run("busy"))
  expect((await rollcall.stop("root", { scope: "turn" })).confirmed).toEqual(["root", "busy"])
  await rollcall.stop("old")
  expect(cleaned).toEqual([["done"], ["old"]])
})

test.each([{ scope: "turn" }, { turnId: "t2" }])("%j waits for the name of a turn that has begun", async (options) => {
  const { rollcall, push } = scene({ stop: async ({ id }) => void push(report(id, "interrupted")) })
  push(report("root"), active("root"))
  expect(await rollcall.stop("root", { turnId: "t1" })).toEqual({ confirmed: [], unconfirmed: [] })
  const stopped = rollcall.stop("root", options)
  await nextTurn()
  push(run("root", "t2"))
  expect((await stopped).confirmed).toEqual(["root"])
})

test("a Stop of a turn that is never named is refused", async () => {
  const { rollcall, clock, push } = scene({ stop: async () => {} })
  push(report("root"), active("root"))
  const stopped = rollcall.stop("root", { scope: "turn" })
  clock.advance(3000)
  await expect(stopped).rejects.toThrow("not clear which turn")
})
