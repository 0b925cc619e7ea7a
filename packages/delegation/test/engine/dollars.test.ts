import { createRollcall, manualClock } from "@agent-rollcall/core"
import { describe, expect, test } from "vitest"
import { call, idle, setUp, untilAborted } from "./harness.ts"

/** A dollar a token, and two in a request of more than 100. */
const prices = (model, { inputTokens }) =>
  model === "known" ? { input: inputTokens > 100 ? 2e6 : 1e6, cacheWrite: 3e6, output: 1e6 } : undefined

const priced = (options = {}, more = {}) => setUp(options, createRollcall({ clock: manualClock(), prices, ...more }))

describe("a delegated child's dollars", () => {
  test("a function prices each call by itself, for the budget and for the estimate", async () => {
    const { delegation, spawn } = priced({ prices })
    delegation.setBudget("root", { usd: 1000 })
    const calls = [call(80), { ...call(90, 5), cacheWriteTokens: 10, reasoningTokens: 2 }, call(150)]
    const { subagent } = await spawn("a", ({ commit }) => calls.forEach(commit), { model: "known" }).ended
    const usd = 80 + (80 + 30 + 5) + 300
    expect(subagent).toMatchObject({ costUsd: usd, estimatedCostUsd: usd, unpricedModels: [] })
    expect(subagent.usage).toMatchObject({ inputTokens: 320, cacheWriteTokens: 10, reasoningTokens: 2, complete: true })
    expect(delegation.remaining("root").usd).toBe(1000 - usd)
  })

  test("several calls in one commit get the lowest rate, and the total says so", async () => {
    const { rollcall, spawn } = priced()
    await spawn("a", ({ commit }) => commit({ ...call(150), steps: 2 }), { model: "known" }).ended
    expect(rollcall.spending("a")).toMatchObject({ estimatedCostUsd: 150, estimateComplete: false, costUsd: null })
  })

  test("a tier with no model is not priced at the next tier's", async () => {
    const { spawn } = priced({ roles: { r: [{ provider: "p" }, { provider: "p", model: "known" }] } })
    function work({ commit, tier }) {
      commit(call(10))
      if (tier.model === undefined) throw new Error("Too hard.")
    }
    const { subagent } = await spawn("a", work, { role: "r" }).ended
    expect(subagent).toMatchObject({ status: "completed", estimatedCostUsd: null, unpricedModels: ["unknown"] })
    expect(subagent.earlierRuns).toMatchObject([{ status: "failed", error: "Too hard." }])
  })

  test("a total keeps the calls that had a price, and says that it lacks the others", async () => {
    const { rollcall, spawn } = priced({ prices })
    const calls = [call(10), { ...call(10), model: "new" }]
    const { subagent } = await spawn("a", ({ commit }) => calls.forEach(commit), { model: "known" }).ended
    expect([subagent.costUsd, subagent.estimatedCostUsd]).toEqual([null, null])
    expect(rollcall.root("root").tree).toMatchObject({ costUsd: 10, costComplete: false, unpricedModels: ["new"] })
  })

  test("a dollar limit is refused where the function has no price, or throws", () => {
    for (const lookup of [prices, () => JSON.parse("{")]) {
      const { spawn } = setUp({ prices: lookup })
      expect(() => spawn("a", () => {}, { model: "new", budget: { usd: 1 } })).toThrow('"new" has no price')
    }
  })

  test("a table's rates are checked, and what else it holds is let be", async () => {
    expect(() => setUp({ prices: { m: { input: 1, output: 1, cacheWrite: -1 } } })).toThrow("prices.m must give")
    const { spawn } = setUp({ prices: { m: { input: 1e6, output: 0, cachedInput: null, note: "list price" } } })
    const child = spawn("a", ({ commit }) => commit({ ...call(10), cachedInputTokens: 4 }), { model: "m" })
    expect((await child.ended).subagent.costUsd).toBe(10)
  })

  test("a part that is no count is refused, and one that is too large is cut", async () => {
    const { spawn } = setUp()
    const wrong = await spawn("a", ({ commit }) => commit({ ...call(10), cacheWriteTokens: -1 })).ended
    expect(wrong.subagent.error).toBe("cacheWriteTokens must be a whole number of at least 0, not -1.")
    const large = await spawn("b", ({ commit }) => commit({ ...call(10, 2), reasoningTokens: 50 })).ended
    expect(large.subagent.usage.reasoningTokens).toBe(2)
  })
})

describe("who stopped a delegated child", () => {
  function nested(context) {
    context.spawn({ id: "inner", name: "inner", work: untilAborted })
    return untilAborted(context)
  }
  const stoppers = (rollcall) => rollcall.list().map(({ status, stoppedBy, can }) => [status, stoppedBy, can.stop])

  test.each([
    ["cancel", ({ delegation }) => delegation.cancel("a"), "app"],
    ["Stop", ({ rollcall }) => rollcall.stop("a", { includeAppOwned: true }), "app"],
    ["its timeout", ({ clock }) => clock.advance(50), null],
  ])("after %s", async (_, end, stoppedBy) => {
    const context = setUp()
    const { ended } = context.spawn("a", nested, { timeoutMs: 50 })
    await idle()
    expect(context.rollcall.get("a").can).toEqual({ stop: true, send: false })
    await end(context)
    await ended
    expect(stoppers(context.rollcall)).toEqual(Array(2).fill(["cancelled", stoppedBy, false]))
  })

  test("a guard's Stop of a root reaches them at any depth, and those that have not begun", async () => {
    const { rollcall, spawn, ran } = priced({}, { guard: { usdPerRoot: 15, action: "stop" } })
    const trips = []
    rollcall.onGuard(({ cap, reached }) => void trips.push([cap, reached]))
    const spend = (context) => (context.commit(call(10)), untilAborted(context))
    const children = [spawn("a", nested), spawn("held", spend, { dependsOn: ["a"] })]
    await idle()
    children.push(spawn("b", spend, { model: "known" }), spawn("c", spend, { model: "known" }))
    await Promise.all(children.map(({ ended }) => ended))
    expect(trips).toEqual([["usdPerRoot", 20]])
    expect(stoppers(rollcall)).toEqual(Array(5).fill(["cancelled", "guard", false]))
    expect(ran).not.toContain("held")
  })
})
