import { expect, test } from "vitest"
import { createRollcall } from "../src/index.ts"
import { setDeaf } from "../src/internal.ts"
import { ask, call, linger, nextTurn, register, report, root, run, signalAdapter, tokens } from "./harness.ts"
import { panel, task } from "./panel.ts"

let calls = 0
const spend = (id, count, more) => call(id, `m${calls++}`, tokens(count - 1, 1), more)
const progress = (id) => ({ type: "output", id })

/** root ─ a ─ deep, and b, all at work. */
function guarded(guard, options) {
  const context = panel({ guard, ...options })
  context.push(run("root"), register("a"), run("a"), register("deep", "a"), run("deep"), register("b"), run("b"))
  const ends = () => context.rollcall.list().map(({ id, status, stoppedBy }) => `${id} ${status} ${stoppedBy}`)
  return { ...context, ends, tripped: () => context.trips.map(({ cap, subagentId }) => `${cap} ${subagentId}`) }
}

test("by default a child that passes its cap is told of once, and works on", async () => {
  const { push, trips, asked } = guarded({ tokensPerChild: 100 })
  push(spend("a", 100), spend("deep", 100), spend("root", 500))
  expect(trips).toEqual([])
  push(spend("a", 5), spend("a", 5), report("a"), run("a", "t2"), spend("a", 5))
  await nextTurn()
  expect(trips).toEqual([
    { cap: "tokensPerChild", limit: 100, reached: 105, rootId: "root", subagentId: "a", action: "notify", at: 1000 },
  ])
  expect(asked).toEqual([])
})

test("a child that passes its cap is stopped with all under it, and again if it is woken", async () => {
  const { push, ends, tripped, get } = guarded({ tokensPerChild: 100, action: "stop" })
  push(spend("a", 101))
  await nextTurn()
  expect(ends()).toEqual(["a interrupted guard", "deep interrupted guard", "b running null"])
  push(run("a", "t2"))
  await nextTurn()
  expect(get("a")).toMatchObject({ run: 2, status: "interrupted", stoppedBy: "guard" })
  expect(tripped()).toEqual(["tokensPerChild a", "tokensPerChild a"])
})

test("a child that spent before it registered is caught when it does", () => {
  const { push, tripped } = guarded({ tokensPerChild: 100 })
  push(run("late"), spend("late", 500), register("late"))
  expect(tripped()).toEqual(["tokensPerChild late"])
})

test("a root's cap counts the root and every child, spares other roots, and stops each new turn", async () => {
  const { push, ends, trips, rollcall } = guarded({ tokensPerRoot: 100, action: "stop" })
  push(root("other"), run("other"), spend("other", 90), spend("root", 40), spend("a", 30), spend("deep", 30))
  expect(trips).toEqual([])
  push(spend("b", 2), spend("b", 2))
  await nextTurn()
  expect(trips).toMatchObject([{ cap: "tokensPerRoot", reached: 102, rootId: "root", subagentId: null }])
  expect(ends()).toEqual(["a interrupted guard", "deep interrupted guard", "b interrupted guard"])
  expect(rollcall.roots().map(({ state }) => state)).toEqual(["idle", "working"])
  push(run("root", "t2"))
  await nextTurn()
  expect(rollcall.root("root").turn).toMatchObject({ id: "t2", status: "interrupted" })
  expect(trips).toHaveLength(2)
})

test("a turn that begins while the guard's Stop waits for a shell is stopped too", async () => {
  const control = { stopTask: async () => {} }
  const { push, rollcall, trips } = panel({ guard: { tokensPerRoot: 100, action: "stop" }, control })
  push(run("root"), task("root", "sh"), spend("root", 200))
  await nextTurn()
  push(run("root", "t2"), task("root", "sh", "interrupted"))
  await nextTurn()
  expect(rollcall.root("root")).toMatchObject({ state: "idle", turn: { id: "t2", status: "interrupted" } })
  expect(trips).toHaveLength(2)
})

test("a dollar cap counts reported dollars, and else the estimate", () => {
  const { push, trips, diagnostics } = guarded({ usdPerRoot: 1 }, { prices: { big: { input: 1000, output: 1000 } } })
  push(spend("a", 600, { model: "big" }), spend("b", 900, { model: "big", costUsd: 0.3 }))
  expect(trips).toEqual([])
  push(spend("deep", 5, { model: "odd", costUsd: 0.2 }))
  expect(trips).toMatchObject([{ cap: "usdPerRoot", reached: 1.1 }])
  expect(diagnostics).toEqual([])
})

test.each([
  [{ big: { input: 1, output: 1 } }, "there is no price for odd"],
  [undefined, "no `prices` were given"],
])("a dollar cap that cannot count says so, once", (prices, why) => {
  const { push, diagnostics } = guarded({ usdPerRoot: 1 }, { prices })
  push(spend("a", 5, { model: "odd" }), spend("a", 5, { model: "odd" }))
  expect(diagnostics).toMatchObject([{ code: "unpriced_spend", message: expect.stringContaining(why) }])
})

test("a guard that cannot stop says so", async () => {
  const { push, diagnostics, get } = guarded({ tokensPerChild: 1, action: "stop" }, { attach: { request: undefined } })
  push(spend("b", 5))
  await nextTurn()
  expect(diagnostics).toMatchObject([
    { code: "request_failed", message: expect.stringContaining('could not stop "b"') },
  ])
  expect(get("b")).toMatchObject({ status: "running", stoppedBy: null })
})

test("a Stop that the app began first stays the app's", async () => {
  const { push, rollcall, get } = guarded({ tokensPerChild: 1, action: "stop" })
  const stopping = rollcall.stop("root")
  push(spend("b", 5))
  await stopping
  expect(get("b").stoppedBy).toBe("app")
})

test("silence is told once, counts from the last delta, and begins anew after a sign of life", () => {
  const { push, clock, trips, tripped } = guarded({ silentMs: 1000 })
  push(report("deep"), report("a"))
  clock.advance(999)
  push(progress("b"))
  clock.advance(999)
  expect(trips).toEqual([])
  clock.advance(5000)
  expect(trips).toMatchObject([{ cap: "silentMs", reached: 1000, subagentId: "b", at: 2999 }])
  push(progress("b"))
  clock.advance(1000)
  expect(tripped()).toEqual(["silentMs b", "silentMs b"])
})

test.each([
  ["a person", [ask("b", "r1")], [{ type: "unwait", id: "b", requestId: "r1" }]],
  ["its background work", [report("b"), linger("b")], [run("b", "t2")]],
  ["a child of its own", [register("c", "b"), run("c"), ask("c", "r1")], [report("c")]],
])("waiting for %s is no silence, and the time begins when the wait is over", (_, wait, over) => {
  const { push, clock, tripped } = guarded({ silentMs: 1000 })
  push(report("deep"), report("a"), ...wait)
  clock.advance(10_500)
  push(...over)
  clock.advance(999)
  expect(tripped()).toEqual([])
  clock.advance(1)
  expect(tripped()).toEqual(["silentMs b"])
})

test("a silent child is stopped, and its parent is given time to go on", async () => {
  const { push, clock, ends } = guarded({ silentMs: 1000, action: "stop" })
  clock.advance(900)
  push(progress("b"))
  clock.advance(100)
  await nextTurn()
  expect(ends()).toEqual(["a running null", "deep interrupted guard", "b running null"])
})

test("the time in which its connection was down is no silence", () => {
  const { push, clock, connection, tripped } = guarded({ silentMs: 1000 })
  push(report("deep"), report("a"))
  setDeaf(connection, true)
  clock.advance(10_500)
  setDeaf(connection, false)
  clock.advance(999)
  expect(tripped()).toEqual([])
  clock.advance(1)
  expect(tripped()).toEqual(["silentMs b"])
})

test("nothing trips after close", () => {
  const { rollcall, clock, trips } = guarded({ silentMs: 1000, action: "stop" })
  rollcall.close()
  clock.advance(5000)
  expect(trips).toEqual([])
})

test.each([
  [{ tokensPerChild: -1 }, "tokensPerChild must be a number of at least 0, not -1"],
  [{ usdPerRoot: NaN }, "usdPerRoot must be a number"],
  [{ tokensPerRoot: "5" }, "tokensPerRoot must be a number"],
  [{ silentMs: 0 }, "silentMs must be a number above 0"],
  [{ tokens: 5 }, "no cap named tokens"],
  [{ action: "kill" }, 'action is "notify" or "stop"'],
])("the guard %j is refused", (guard, message) => {
  expect(() => createRollcall({ guard })).toThrow(message)
})

test("a watched root's total lacks a part until the child of a call that it lacked is listed", () => {
  const first = panel()
  first.push(run("root"), spend("root", 5))
  const lacking = (_key, value) => (value?.life && value.spend ? { ...value, lacks: ["call"] } : value)
  const rollcall = createRollcall({ guard: { tokensPerRoot: 100 } })
  rollcall.restore(JSON.parse(JSON.stringify(first.rollcall.snapshot()), lacking))
  const connection = rollcall.attach(signalAdapter())
  const gapAfter = (...frames) => {
    for (const frame of frames) connection.push(frame)
    return rollcall.root("root").tree.usage.incompleteReason
  }
  const child = (id, more) => [{ ...register(id), ...more }, run(id), spend(id, 5), report(id)]
  expect(gapAfter(root(), run("root"), report("root"), ...child("a"))).toBe("partly_reported")
  expect(gapAfter(...child("b", { spawnCallId: "call" }))).toBeNull()
})
