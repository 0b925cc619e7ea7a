import { expect, it } from "vitest"
import type { WorkContext } from "../../src/api.ts"
import { call, forever, gate, idle, setUp, untilAborted } from "./harness.ts"

const fail = () => Promise.reject(new Error("broken"))
const sum = ({ upstream }: WorkContext) => upstream.reduce((total, { value }) => total + Number(value), 1)

it("passes results through a diamond", async () => {
  const { spawn, state } = setUp()
  spawn("top", sum)
  spawn("left", sum, { dependsOn: ["top"] })
  spawn("right", sum, { dependsOn: ["top"] })
  const bottom = spawn("bottom", sum, { dependsOn: ["left", "right"] })
  expect(state("bottom")).toBe("waiting dependencies")
  expect(await bottom.ended).toMatchObject({ value: 5, subagent: { run: 1 } })
})

it.each([
  ["fails", fail],
  ["times out", untilAborted],
  ["runs out", ({ commit }: WorkContext) => commit(call(11))],
])("cancels the bottom of a diamond when one side %s, and leaves the other", async (_, work) => {
  const { spawn, state, ran, clock, rollcall } = setUp()
  spawn("top", sum)
  spawn("left", work, { dependsOn: ["top"], timeoutMs: 10, budget: { tokens: 10 } })
  spawn("right", forever, { dependsOn: ["top"] })
  spawn("bottom", sum, { dependsOn: ["left", "right"] })
  await idle()
  clock.advance(10)
  await idle()
  expect(["top", "right", "bottom"].map(state)).toEqual([
    "completed reported",
    "running",
    "cancelled dependency_failed",
  ])
  expect(rollcall.get("bottom")?.error).toContain('"left"')
  expect(ran).toEqual(["top", "left", "right"])
})

it.each(["completes", "is cancelled"])("follows a chain of 10,000 whose head %s", async (fate) => {
  const { spawn, ran, told, rollcall, delegation } = setUp({ maxFanOut: 10_000 })
  let last = spawn("c0", sum)
  for (let n = 1; n < 10_000; n++) last = spawn(`c${n}`, sum, { dependsOn: [last.id] })
  if (fate === "completes") expect((await last.ended).value).toBe(10_000)
  else {
    void delegation.cancel("c0")
    expect(rollcall.list({ status: "cancelled" })).toHaveLength(10_000)
    expect((await last.ended).subagent.error).toMatch(/"c9998".*"c0"/)
  }
  await idle()
  expect([ran.length, told.length]).toEqual([fate === "completes" ? 10_000 : 0, 10_000])
})

it("keeps to the limit, in order, and never starts one that was cancelled in the queue", async () => {
  const { spawn, ran, state } = setUp({ concurrency: 2 })
  const first = gate()
  spawn("a", () => first.passed)
  const [, queued] = ["b", "c", "d", "e"].map((id) => spawn(id, forever))
  await idle()
  await queued?.cancel()
  first.open()
  await idle()
  expect([ran, state("e")]).toEqual([["a", "b", "d"], "pending"])
})

it.each(["wait", "ended", "waitOnChildren"])("gives up the only slot during %s", async (way) => {
  const { spawn, state } = setUp({ concurrency: 1 })
  const parent = spawn("a", async (context) => {
    const done = gate()
    const child = context.spawn({ name: "b", work: async () => state("a"), onEnd: () => done.open() })
    if (way === "wait") await context.wait([child.id])
    if (way === "waitOnChildren") {
      context.waitOnChildren()
      await done.passed
      context.beginCall().release()
    }
    return [(await child.ended).value, state("a")]
  })
  expect((await parent.ended).value).toEqual(["waiting children", "running"])
})

it("returns from a wait at its timeout, though the child holds the only slot", async () => {
  const { spawn, delegation, clock, ran } = setUp({ concurrency: 1 })
  const parent = spawn("a", async (context) => {
    const child = context.spawn({ name: "b", work: untilAborted })
    const [record] = await delegation.wait([child.id], { waiterId: "a", timeoutMs: 50 })
    await child.cancel()
    return record?.status
  })
  await idle()
  clock.advance(50)
  expect((await parent.ended).value).toBe("running")
  spawn("c", forever)
  spawn("d", forever)
  await idle()
  expect(ran).toEqual(["a", "c"])
})

it("refuses a wait that could never end, and leaves one that is aborted", async () => {
  const { spawn, delegation } = setUp()
  spawn("a", forever)
  await expect(delegation.wait(["a"], { waiterId: "a" })).rejects.toThrow("cannot wait")
  await expect(delegation.wait(["nobody"])).rejects.toThrow("nobody")
  const controller = new AbortController()
  const waiting = delegation.wait(["a"], { signal: controller.signal })
  controller.abort(new Error("gone"))
  await expect(waiting).rejects.toThrow("gone")
})
