import { describe, expect, test } from "vitest"
import { createRollcall } from "../src/index.ts"
import { call, register, report, run, say, tokens, total } from "./harness.ts"
import { host, prices, tally, using } from "./priced.ts"

const reading = (sum, last, more = {}) => total("a", sum, { last: { tokens: last, runKey: "t1" }, ...more })
const isComplete = ({ rollcall }) => rollcall.spending("a").estimateComplete

describe("prices that an app gives", () => {
  test.each([
    [{ m: { input: -1, output: 1 } }, 'The price of "m" needs a number of at least 0 as its input, not -1.'],
    [{ m: { input: 1 } }, 'The price of "m" needs a number of at least 0 as its output, not undefined.'],
    [{ m: { input: "3", output: 1 } }, 'as its input, not "3".'],
    [{ m: { input: 1, output: Infinity } }, "as its output, not Infinity."],
    [{ m: { input: 1, output: 1, cacheWrite: Number.NaN } }, "as its cacheWrite, not NaN."],
    [{ m: { input: 1, output: 1, cached: 1 } }, 'The price of "m" has no rate named cached. Its rates are input,'],
    [{ m: 3 }, 'The price of "m" must be { input, output }, not 3.'],
    [{ m: null }, 'The price of "m" must be { input, output }, not null.'],
    ...[null, "list", [], new Map(), Promise.resolve({})].map((given) => [given, "Prices are a plain object"]),
  ])("are refused at once: %j", (given, message) => {
    expect(() => createRollcall({ prices: given })).toThrow(message)
  })

  test("a table is copied, and has no inherited names", () => {
    const table = { m: { input: 1e6, output: 0 } }
    const { push, usd, get } = using("m", { prices: table })
    table.m.input = -5
    push(call("a", "1", tokens(7)), register("b", "root", { model: "constructor" }), call("b", "1", tokens(7)))
    expect([usd(), usd("b"), get("b").unpricedModels]).toEqual([7, null, ["constructor"]])
  })

  test.each([
    ["throws", () => JSON.parse("{")],
    ["rejects", () => Promise.reject(new Error("down"))],
    ["gives null", () => null],
    ["gives a number", () => 3],
    ["gives a negative rate", () => ({ input: -1, output: 1 })],
    ["gives NaN", () => ({ input: Number.NaN, output: 1 })],
    ["gives a rate that no sum could hold", () => ({ input: 1e308, output: 1 })],
  ])("a function that %s leaves the model unpriced, and the frame whole", (_, lookup) => {
    const { push, get, diagnostics } = using("m", { prices: lookup })
    push([call("a", "1", tokens(7)), report("a")])
    expect(get("a")).toMatchObject({ status: "completed", estimatedCostUsd: null, unpricedModels: ["m"] })
    expect(diagnostics).toEqual([])
  })

  test("a function is told the size and time of a request, and is not asked while nothing is spent", () => {
    const asked = []
    const { push } = using("m", { prices: (...args) => void asked.push(args) })
    push(call("a", "1", tokens(7), { at: 5000 }), say("a", "hello"), call("a", "1", tokens(7)), report("a"))
    expect(asked).toEqual([["m", { inputTokens: 7, at: 5000 }]])
  })
})

describe("an estimate", () => {
  test("is null with no prices and with no usage", () => {
    const without = using("flat", {})
    without.push(call("a", "1", tokens(7)))
    expect([without.usd(), without.get("a").unpricedModels, using("flat").usd()]).toEqual([null, [], null])
  })

  test("gives each kind of token its rate, and reasoning none of its own", () => {
    const { push, usd } = using("flat")
    const parts = { cachedInputTokens: 50, cacheWriteTokens: 30, hourCacheWriteTokens: 10, reasoningTokens: 2 }
    push(call("a", "1", { ...tokens(100, 3), ...parts }))
    expect(usd()).toBe(20 * 4 + 50 * 1 + 20 * 5 + 10 * 8 + 3 * 20)
  })

  test("takes no part for more than its whole", () => {
    const { push, usd } = using("flat")
    push(call("a", "1", { ...tokens(10), cachedInputTokens: 4, cacheWriteTokens: 90, hourCacheWriteTokens: 900 }))
    expect(usd()).toBe(4 * 1 + 6 * 8)
  })

  test("prices each call by itself, at its own model", () => {
    const { push, usd } = using("tiered")
    push(call("a", "1", tokens(800)), call("a", "2", tokens(900)), call("a", "3", tokens(1100, 1)))
    push(call("a", "4", tokens(5), { model: "cheap" }), call("a", "1", tokens(800)))
    expect(usd()).toBe(1700 * 2 + 1100 * 4 + 20 + 5)
  })

  test("prices a growing call as a whole", () => {
    const { push, usd } = using("tiered")
    push(call("a", "1", tokens(0)), call("a", "1", tokens(900)), call("a", "2", tokens(1)))
    push(call("a", "1", { ...tokens(1200, 5), cachedInputTokens: 1100 }))
    expect(usd()).toBe(100 * 4 + 1100 * 2 + 5 * 20 + 2)
  })

  test("keeps a call's model for an update that names neither it nor the call", () => {
    const { push, usd } = using("flat")
    push(call("a", "1", tokens(10, 1), { model: "cheap" }), call("a", null, tokens(10, 50)))
    expect(usd()).toBe(10 + 50 * 2)
  })

  test("takes the model that only a later update of a call names", () => {
    const { push, usd, get } = using("new")
    push(call("a", "1", tokens(10)))
    expect(get("a").unpricedModels).toEqual(["new"])
    push(call("a", "1", tokens(10), { model: "cheap" }))
    expect([usd(), get("a").unpricedModels]).toEqual([10, []])
  })

  test("waits for a model that is named late, however many calls come first", () => {
    const context = using(undefined)
    const { push, usd, get } = context
    push(call("a", "long", tokens(2000)), call("a", "long", tokens(2000, 1)))
    for (let index = 0; index < 100; index++) push(call("a", `${index}`, tokens(100 + index)))
    expect([usd(), get("a").unpricedModels]).toEqual([null, ["unknown"]])
    push(report("a"), { type: "describe", id: "a", model: "tiered" })
    expect([usd(), get("a").unpricedModels, isComplete(context)]).toEqual([8020 + 14_950 * 2, [], true])
  })

  test("is null if one of its models has no price, while a total keeps the rest", () => {
    const { push, usd, rollcall } = using("flat")
    push(call("a", "1", tokens(10)), call("a", "2", tokens(10), { model: "new" }), report("a"))
    expect(usd()).toBeNull()
    expect(rollcall.spending("a")).toMatchObject({
      estimatedCostUsd: 40,
      estimateComplete: false,
      unpricedModels: ["new"],
    })
  })

  test("stays small however many models a provider names", () => {
    const { push, get, rollcall } = using("flat")
    const [first, second] = [1000, 2000].map((from) => {
      for (let index = from; index < from + 500; index++) push(call("a", `${index}`, tokens(1), { model: `m${index}` }))
      return JSON.stringify(rollcall.snapshot()).length
    })
    expect(get("a").unpricedModels).toHaveLength(32)
    expect(second).toBeLessThan(first + 100)
  })
})

describe("from running totals", () => {
  test("each reading's latest call is priced by itself, also after the counter starts again", () => {
    const context = using("tiered")
    const { push, usd } = context
    push(reading(tokens(800), tokens(800)), reading(tokens(2000), tokens(1200)), reading(tokens(800), tokens(800)))
    push(report("a", "completed", { run: { key: "t1", sorts: true } }), run("a", "t2"))
    push(total("a", tokens(700), { last: { tokens: tokens(700), runKey: "t2" }, model: "cheap" }), report("a"))
    expect([usd(), isComplete(context)]).toEqual([1600 + 4800 + 700, true])
  })

  test("what a fork has inherited is not priced", () => {
    const { push, usd } = using("tiered")
    push(reading(tokens(50_600), tokens(600), { inherited: tokens(50_000) }), reading(tokens(51_300), tokens(700)))
    expect(usd()).toBe(1300 * 2)
  })

  test.each([
    ["flat", 5000, 5100 * 4, true],
    ["tiered", 900, 1000 * 2, true],
    ["tiered", 5000, 5100 * 2, false],
  ])("missed calls to %s, of %i tokens, get the lowest rate", (model, missed, expected, isExact) => {
    const context = using(model)
    context.push(reading(tokens(missed + 100), tokens(100)), report("a"))
    expect([context.usd(), context.get("a").usage.complete, isComplete(context)]).toEqual([expected, true, isExact])
  })

  test("missed calls of a thread that has changed its model get the cheaper one's rate", () => {
    const context = using("cheap")
    context.push(reading(tokens(600), tokens(100), { model: "flat" }), report("a"))
    expect([context.usd(), isComplete(context)]).toEqual([500 + 400, false])
  })

  test("a call and a total that tell of the same spend are priced once", () => {
    const { push, usd } = using("tiered")
    push(call("a", "1", tokens(800)), reading(tokens(800), tokens(800)))
    push(reading(tokens(2000), tokens(1200)), call("a", "2", tokens(1200)))
    expect(usd()).toBe(1600 + 4800)
  })
})

describe("from tallies", () => {
  test("its requests replace the calls, and a later call adds nothing", () => {
    const { push, usd } = using("tiered")
    const requests = [
      { model: null, tokens: tokens(1200, 2) },
      { model: "cheap", tokens: tokens(300) },
    ]
    push(call("a", "1", tokens(1200, 1), { model: "new" }), tally("a", tokens(1500, 2), { requests }))
    push(call("a", "9", tokens(9)), tally("a", tokens(1500, 2), { requests }))
    expect(usd()).toBe(4800 + 40 + 300)
  })

  test("requests that come to more than their tally are not believed", () => {
    const { push, usd } = using("flat")
    push(tally("a", tokens(10), { requests: [{ model: null, tokens: tokens(500) }] }))
    expect(usd()).toBe(40)
  })

  test.each([
    ["is lower", tokens(50), 200],
    ["says that the same input was cached", { ...tokens(100), cachedInputTokens: 100 }, 100],
    ["has more input, and less of it fresh", { ...tokens(200), cachedInputTokens: 150 }, 350],
  ])("one that %s is priced anew", (_, spent, expected) => {
    const { push, usd } = using("flat")
    push(call("a", "1", tokens(100)), tally("a", spent))
    expect(usd()).toBe(expected)
  })

  test("what one adds is part of its latest request", () => {
    const { push, usd } = using("flat")
    const latest = { model: "tiered", inputTokens: 1200 }
    push(tally("a", tokens(1200), { latest }), tally("a", tokens(1200, 3), { latest }))
    push(tally("a", tokens(1300, 3), { latest: { model: "cheap", inputTokens: 0 } }))
    expect(usd()).toBe(4800 + 60 + 100)
  })
})

describe("after a restart", () => {
  test("it goes on, and a call that is told again or grows counts once", () => {
    const first = using("tiered")
    first.push(call("a", "1", tokens(900), { model: "cheap" }), call("a", "2", tokens(950)))
    const { push, usd } = first.restart({ prices })
    expect(usd()).toBe(900 + 1900)
    push(call("a", "1", tokens(900, 1)), call("a", "2", tokens(950)), call("a", "3", tokens(1001)))
    expect(usd()).toBe(902 + 1900 + 4004)
  })

  test("what was priced keeps its price", () => {
    const first = using("flat")
    first.push(call("a", "1", tokens(10)))
    const { push, usd } = first.restart({ prices: { flat: { input: 100e6, output: 0 } } })
    push(call("a", "2", tokens(1)))
    expect(usd()).toBe(140)
  })

  test("a price that was missing is applied to a child that has ended", () => {
    const first = using("tiered", { prices: {} })
    first.push(call("a", "1", tokens(800)), call("a", "2", tokens(900)), report("a"))
    const next = first.restart({ prices })
    expect([next.usd(), next.get("a").unpricedModels, isComplete(next)]).toEqual([3400, [], true])
  })

  test("the calls that a host with no prices has counted are priced, each by itself", () => {
    const first = using("tiered", {})
    first.push(call("a", "1", tokens(800)), call("a", "2", tokens(1200)), call("a", "3", tokens(7), { model: "cheap" }))
    expect(first.restart({ prices }).usd()).toBe(1600 + 4800 + 7)
  })

  test("a host with no prices shows an estimate only until more is spent", () => {
    const first = using("flat")
    first.push(call("a", "1", tokens(10)))
    const second = first.restart({})
    expect(second.usd()).toBe(40)
    second.push(call("a", "2", tokens(5)), report("a"))
    expect([second.usd(), isComplete(second)]).toEqual([null, false])
    expect(second.restart({ prices }).usd()).toBe(60)
  })

  test("tokens that wait for a name still do", () => {
    const first = host()
    first.push(register("a"), run("a"), call("a", "1", tokens(1200)))
    const { push, usd } = first.restart({ prices })
    push({ type: "describe", id: "a", model: "tiered" })
    expect(usd()).toBe(4800)
  })
})
