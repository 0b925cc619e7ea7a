// Seeded histories of requests, told in each way that a provider tells them, against their true cost.

import { expect, test } from "vitest"
import { isLong } from "../../../checks/long.ts"
import { addTokens } from "../src/lifecycle/tokens.ts"
import { call, register, report, run, tokens, total } from "./harness.ts"
import { host, LONG, prices, RATES, tally } from "./priced.ts"

const SEEDS = Array.from({ length: isLong ? 3000 : 100 }, (_, index) => index + 1)

function randomOf(seed) {
  let state = Math.imul(seed, 0x9e3779b1)
  const upTo = (most) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0
    return Math.floor((state / 2 ** 32) * (most + 1))
  }
  const shuffled = (list) =>
    list
      .map((item) => [upTo(1e6), item])
      .sort(([a], [b]) => a - b)
      .map(([, item]) => item)
  return { upTo, shuffled, oneIn: (count) => upTo(count - 1) === 0, pick: (list) => list[upTo(list.length - 1)] }
}

function requestsOf({ upTo, oneIn, pick }, ownModel, mayChangeModel = true) {
  return Array.from({ length: 1 + upTo(7) }, () => {
    const [input, cachedInput, cacheWrite, hourCacheWrite, output] = [1 + upTo(700), ...[600, 300, 200, 50].map(upTo)]
    const inputTokens = input + cachedInput + cacheWrite + hourCacheWrite
    const model = mayChangeModel && oneIn(3) ? pick(Object.keys(RATES)) : ownModel
    const counts = Object.entries({ input, cachedInput, cacheWrite, hourCacheWrite, output })
    const factor = model === "tiered" && inputTokens > LONG ? 2 : 1
    const written = { cacheWriteTokens: cacheWrite + hourCacheWrite, hourCacheWriteTokens: hourCacheWrite }
    return {
      model,
      tokens: { inputTokens, cachedInputTokens: cachedInput, outputTokens: output, ...written },
      usd: counts.reduce((sum, [rate, count]) => sum + count * RATES[model][rate] * factor, 0),
    }
  })
}

const usdOf = (requests) => requests.reduce((sum, { usd }) => sum + usd, 0)
const sumOf = (requests) => requests.map((request) => request.tokens).reduce(addTokens, tokens(0))

test("calls that grow, repeat, come in any order and outlive their host come to their true cost", () => {
  for (const seed of SEEDS) {
    const random = randomOf(seed)
    const model = random.pick(Object.keys(RATES))
    const requests = requestsOf(random, model)
    const frames = requests.flatMap((request, index) => {
      const told = (spent, more) => call("a", `m${index}`, spent, { model: request.model, ...more })
      const paid = told(request.tokens, { costUsd: request.usd / 1000 })
      return [told(tokens(0)), told({ ...request.tokens, outputTokens: 0 }), told(request.tokens), paid, paid]
    })
    let context = host()
    context.push(register("a"), run("a"))
    for (const frame of random.shuffled([...frames, { type: "describe", id: "a", model }])) {
      if (random.oneIn(40)) context = context.restart({ prices })
      context.push(frame)
      expect(context.usd() ?? 0, `seed ${seed}`).toBeLessThanOrEqual(usdOf(requests))
    }
    context.push(report("a"))
    const { complete } = context.get("a").usage
    expect(context.rollcall.spending("a"), `seed ${seed}`).toMatchObject({
      estimatedCostUsd: usdOf(requests),
      costUsd: usdOf(requests) / 1000,
      estimateComplete: complete,
      costComplete: complete,
    })
  }
})

test("totals that are lost, late or counted with no prices are never overstated, and exact when called complete", () => {
  const outcomes = { exact: 0, lower: 0 }
  for (const seed of SEEDS) {
    const random = randomOf(seed)
    const model = random.pick(Object.keys(RATES))
    const isOrderly = random.oneIn(3)
    // A model that only a lost frame names cannot be known.
    const requests = requestsOf(random, model, isOrderly)
    const frames = requests.map((request, index) =>
      total("a", sumOf(requests.slice(0, index + 1)), {
        last: { tokens: request.tokens, runKey: "t1" },
        model: request.model,
        at: 2000 + index,
      }),
    )
    const told = isOrderly ? frames : random.shuffled([...frames.filter(() => !random.oneIn(4)), frames.at(-1)])
    let context = host(isOrderly || random.oneIn(2) ? { prices } : {})
    context.push(register("a", "root", { model }), run("a"))
    for (const frame of told) {
      if (random.oneIn(6)) context = context.restart(isOrderly || random.oneIn(2) ? { prices } : {})
      context.push(frame)
    }
    context.push(report("a", "completed", { at: 3000 }))
    const { estimatedCostUsd, estimateComplete } = context.restart({ prices }).rollcall.spending("a")
    expect(estimatedCostUsd, `seed ${seed}`).toBeLessThanOrEqual(usdOf(requests))
    if (isOrderly || model !== "tiered") expect(estimateComplete, `seed ${seed}`).toBe(true)
    if (estimateComplete) expect(estimatedCostUsd, `seed ${seed}`).toBe(usdOf(requests))
    outcomes[estimateComplete ? "exact" : "lower"]++
  }
  expect(Math.min(outcomes.exact, outcomes.lower)).toBeGreaterThan(5)
})

test("a root's total that is kept up frame by frame is the one that is summed anew", () => {
  for (const seed of SEEDS) {
    const random = randomOf(seed)
    const context = host()
    const ids = ["root", "a", "b", "c"]
    const spent = ids.map((id) => ({ id, requests: requestsOf(random, "tiered") }))
    const bill = spent.reduce((sum, { requests }) => sum + usdOf(requests), 0)
    const frames = spent.flatMap(({ id, requests }) => [
      ...requests.map(({ model, tokens, usd }, index) =>
        call(id, `m${index}`, tokens, { model, costUsd: random.oneIn(4) ? null : usd }),
      ),
      tally(id, sumOf(requests), { requests, steps: requests.length, costUsd: id === "root" ? bill : null }),
    ])
    context.push(run("root"))
    for (const [index, id] of ids.slice(1).entries()) context.push(register(id, ids[random.upTo(index)]), run(id))
    for (const frame of [...random.shuffled(frames), ...ids.toReversed().map((id) => report(id))]) {
      context.push(frame)
      const { costUsd, estimatedCostUsd } = context.rollcall.root("root").tree
      expect(Math.max(costUsd, estimatedCostUsd), `seed ${seed}`).toBeLessThanOrEqual(bill)
    }
    const { tree } = context.rollcall.root("root")
    const exact = { costUsd: bill, costComplete: true, estimatedCostUsd: bill, estimateComplete: true }
    expect(tree, `seed ${seed}`).toMatchObject(exact)
    expect(context.restart({ prices }).rollcall.root("root").tree, `seed ${seed}`).toEqual(tree)
  }
})
