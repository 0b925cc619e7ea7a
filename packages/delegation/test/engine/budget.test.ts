import { expect, it } from "vitest"
import type { WorkContext } from "../../src/api.ts"
import { call, forever, idle, setUp, untilAborted } from "./harness.ts"

const spendAll = (context: WorkContext) => {
  for (;;) context.beginCall().commit(call(10))
}

it("promises no more than there is, keeps the reserve, and takes back what was not spent", async () => {
  const { spawn, delegation, state, ran } = setUp()
  delegation.setBudget("root", { tokens: 100 }, { tokens: 20 })
  const work = (context: WorkContext) => {
    context.commit(call(4, 1))
    return untilAborted(context)
  }
  const first = spawn("a", work, { budget: { tokens: 50 } })
  spawn("b", forever, { budget: { tokens: 31 } })
  spawn("c", forever, { dependsOn: ["b"] })
  await idle()
  expect(["b", "c"].map(state)).toEqual(["cancelled budget_exhausted", "cancelled dependency_failed"])
  expect([delegation.remaining("root"), delegation.remaining("a"), ran]).toEqual([
    { tokens: 50 },
    { tokens: 45 },
    ["a"],
  ])
  await first.cancel()
  expect([delegation.remaining("root"), delegation.remaining("a")]).toEqual([{ tokens: 95 }, { tokens: 0 }])
})

it("lets a child with no budget draw on what its parent can give", async () => {
  const { spawn, delegation, ran } = setUp()
  delegation.setBudget("root", { tokens: 100 }, { tokens: 30 })
  expect((await spawn("a", spendAll).ended).subagent).toMatchObject({ cause: "budget_exhausted", steps: 7 })
  expect((await spawn("b", spendAll).ended).subagent.cause).toBe("budget_exhausted")
  expect([delegation.remaining("root"), ran]).toEqual([{ tokens: 30 }, ["a"]])
})

it("completes work that spends its budget exactly, and books an overrun in full", async () => {
  const { spawn, delegation } = setUp()
  delegation.setBudget("root", { tokens: 100 })
  const budget = { tokens: 10 }
  expect((await spawn("a", ({ commit }) => commit(call(10)), { budget }).ended).subagent.status).toBe("completed")
  expect((await spawn("b", ({ commit }) => commit(call(25)), { budget }).ended).subagent.cause).toBe("budget_exhausted")
  expect(delegation.remaining("root")).toEqual({ tokens: 65 })
})

it("does not let parallel calls share the last step", async () => {
  const { spawn } = setUp()
  const child = spawn("a", ({ beginCall }) => [beginCall(), beginCall()], { budget: { steps: 1 } })
  expect((await child.ended).subagent).toMatchObject({
    cause: "budget_exhausted",
    steps: 0,
    usage: { complete: false },
  })
})

it("prices calls, prefers the provider's dollars, and charges a native child's to the budget alone", async () => {
  const { spawn, delegation } = setUp({ prices: { m: { input: 10, cachedInput: 1, output: 100 } } })
  delegation.setBudget("root", { usd: 1 })
  const work = ({ commit, charge }: WorkContext) => {
    commit({ inputTokens: 2000, cachedInputTokens: 1000, outputTokens: 100 })
    commit({ ...call(1), usd: 0.1 })
    charge({ ...call(500), usd: 0.2 })
  }
  expect((await spawn("a", work, { model: "m" }).ended).subagent).toMatchObject({ costUsd: 0.121, steps: 2 })
  expect(delegation.remaining("root")).toEqual({ usd: 0.679 })
  expect(() => spawn("b", forever, { model: "unpriced" })).toThrow(expect.objectContaining({ reason: "unmeasurable" }))
  const { subagent } = await spawn("c", ({ commit }) => commit(call(1)), { reportsUsd: true }).ended
  expect(subagent).toMatchObject({ cause: "budget_exhausted", costUsd: null })
})

it("refuses a figure that is no count, and then claims no exact usage", async () => {
  const { subagent } = await setUp().spawn("a", ({ beginCall }) => beginCall().commit(call(NaN))).ended
  expect(subagent).toMatchObject({ error: expect.stringContaining("inputTokens"), usage: { complete: false } })
})
