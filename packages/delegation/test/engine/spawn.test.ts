import { describe, expect, it } from "vitest"
import { call, gate, idle, setUp } from "./harness.ts"

describe("awaiting `ended` with one slot", () => {
  it.each([
    ["await", (ended) => ended],
    ["Promise.all", (ended) => Promise.all([ended, Promise.resolve()])],
  ])("gives up the slot of work that uses delegation.spawn and %s", async (_, awaiting) => {
    const { spawn, state } = setUp({ concurrency: 1 })
    spawn("parent", async ({ id }) => {
      await awaiting(spawn("child", () => "done", { parentId: id }).ended)
    })
    await idle()
    expect([state("parent"), state("child")]).toEqual(["completed reported", "completed reported"])
  })

  it("leaves the slot alone when the app or its listener awaits", async () => {
    const { spawn, state, ran, rollcall } = setUp({ concurrency: 1 })
    const [spawned, heard, proceed] = [gate<ReturnType<typeof spawn>>(), gate(), gate()]
    spawn("parent", async ({ id, setActivity }) => {
      const child = spawn("child", () => "done", { parentId: id })
      const unsubscribe = rollcall.subscribe(() => void child.ended.then(() => heard.open()))
      setActivity("busy")
      unsubscribe()
      spawned.open(child)
      await proceed.passed
      await child.ended
    })
    const child = await spawned.passed
    const outside = Promise.all([child.ended, heard.passed])
    await idle()
    expect([state("parent"), ran]).toEqual(["running", ["parent"]])
    proceed.open()
    expect((await outside)[0].value).toBe("done")
  })
})

it.each([
  [400, "completed reported"],
  [401, "cancelled budget_exhausted"],
])("carves a dependent's budget from what is left after its dependency spent %i", async (spent, end) => {
  const { delegation, spawn, state } = setUp()
  delegation.setBudget("root", { tokens: 1000 })
  spawn("a", ({ commit }) => commit(call(spent)), { budget: { tokens: 600 } })
  await spawn("b", () => {}, { budget: { tokens: 600 }, dependsOn: ["a"] }).ended
  expect([state("a"), state("b")]).toEqual(["completed reported", end])
})

it("refuses unknown fields by name, and starts nothing", () => {
  const { spawn, rollcall } = setUp()
  const misspelt = { name: "a", timeout: 5, depends_on: [] }
  expect(() => spawn("a", () => {}, misspelt)).toThrow('no field "timeout" or "depends_on"')
  expect(rollcall.list()).toEqual([])
})

it("refuses a tier with no runner, unless there are no runners at all", async () => {
  const runners = { codex: { reportsUsd: false, run: async () => "" } }
  const roles = { reviewer: [{ provider: "codx" }] }
  expect(() => setUp({ runners, roles })).toThrow('roles.reviewer[0]: there is no runner for "codx"')
  expect(() => setUp({ runners, default: { provider: "codx" } })).toThrow("default: there is no runner")
  const child = setUp({ roles }).spawn("a", ({ tier }) => tier?.provider, { role: "reviewer" })
  expect((await child.ended).value).toBe("codx")
})
