import { describe, expect, test } from "vitest"
import { call, register, report, root, run, signalAdapter, tokens } from "./harness.ts"
import { host, prices, tally, using } from "./priced.ts"

const cost = (id, totalUsd, more = {}) => ({ type: "cost", id, totalUsd, ...more })
const costOf = ({ costUsd, costComplete }) => [costUsd, costComplete]

describe("a thread's reported cost", () => {
  test("is the sum of its calls', each counted once", () => {
    const { push, get, rollcall } = using("flat", {})
    const calls = [call("a", "1", tokens(5), { costUsd: 0.1 }), call("a", "2", tokens(6), { costUsd: 0.2 })]
    push(...calls, ...calls, report("a"))
    expect([get("a").costUsd, ...costOf(rollcall.spending("a"))]).toEqual([0.3, 0.3, true])
  })

  test("may come with a later update of a call, also after the end and after a restart", () => {
    const first = using("flat", {})
    first.push(call("a", "1", tokens(0), { costUsd: 0 }))
    expect(first.get("a").costUsd).toBeNull()
    first.push(call("a", "1", tokens(5), { costUsd: 1 }), call("a", "2", tokens(6)), report("a"))
    expect(costOf(first.rollcall.spending("a"))).toEqual([1, false])
    const { push, rollcall } = first.restart({})
    push(call("a", "2", tokens(6), { costUsd: 2 }), call("a", "1", tokens(5), { costUsd: 1 }))
    expect(costOf(rollcall.spending("a"))).toEqual([3, true])
  })

  test("lacks a part while a call has grown past its cost", () => {
    const { push, rollcall } = using("flat", {})
    push(call("a", "1", tokens(5), { costUsd: 1 }), call("a", "1", tokens(5, 9)), report("a"))
    expect(costOf(rollcall.spending("a"))).toEqual([1, false])
    push(call("a", "1", tokens(5, 9), { costUsd: 4 }), call("a", "1", tokens(5), { costUsd: 1 }))
    expect(costOf(rollcall.spending("a"))).toEqual([4, true])
  })

  test("lacks a call that had no cost, if its total only sums the others", () => {
    const { push, rollcall } = using("flat", {})
    push(call("a", "1", tokens(5), { costUsd: 0.1 }), call("a", "2", tokens(6), { costUsd: 0.2 }))
    push(call("a", "3", tokens(7)), cost("a", 0.1 + 0.2), report("a"))
    expect(costOf(rollcall.spending("a"))).toEqual([0.3, false])
  })

  test("is its highest total, which is not added to its calls and says nothing of a later run", () => {
    const { push, rollcall } = using("flat", {})
    push(call("a", "1", tokens(5), { costUsd: 1 }), cost("a", 3), cost("a", 2), call("a", "2", tokens(6)))
    push(report("a"))
    expect(costOf(rollcall.spending("a"))).toEqual([3, true])
    push(run("a", "t2"), call("a", "3", tokens(7)), report("a"))
    expect(costOf(rollcall.spending("a"))).toEqual([3, false])
  })
})

/** The root and its child "a" are at work. */
function family(options) {
  const context = using("flat", options)
  context.push({ type: "describe", id: "root", model: "cheap" }, run("root"), call("a", "1", tokens(5)))
  const later = (...frames) => {
    context.clock.advance(1)
    context.push(...frames)
  }
  return { ...context, later, tree: () => context.rollcall.root("root").tree }
}

const billed = (costUsd) => [tally("root", tokens(10), { costUsd }), report("root")]

describe("a tree's total", () => {
  test("adds the root's own dollars and each child's, and is complete only once all have ended", () => {
    const { push, tree, rollcall } = family()
    push(call("root", "1", tokens(10), { costUsd: 2 }), call("a", "1", tokens(5), { costUsd: 1 }), report("root"))
    expect(tree()).toMatchObject({ costUsd: 3, costComplete: false, estimatedCostUsd: 30, estimateComplete: false })
    push(report("a"))
    expect(tree()).toMatchObject({ costUsd: 3, costComplete: true, estimatedCostUsd: 30, estimateComplete: true })
    expect(rollcall.root("root")).toMatchObject({ costUsd: 2, estimatedCostUsd: 10 })
  })

  test("says that a child's cost is missing", () => {
    const { push, tree } = family()
    push(call("root", "1", tokens(10), { costUsd: 2 }), report("a"), report("root"))
    expect(costOf(tree())).toEqual([2, false])
  })

  test("is null, and never 0, when nothing is known", () => {
    const { push, tree } = family({ prices: {} })
    push(call("root", "1", tokens(10)), report("a"), report("root"))
    expect(tree()).toMatchObject({ costUsd: null, estimatedCostUsd: null, unpricedModels: ["cheap", "flat"] })
    expect([tree().costComplete, tree().estimateComplete]).toEqual([false, false])
  })

  test("takes a bill in place of the costs that it covers, and never as the root's own", () => {
    const { push, later, tree, rollcall } = family()
    push(call("a", "1", tokens(5), { costUsd: 1 }), report("a"))
    later(...billed(7))
    expect([...costOf(tree()), rollcall.root("root").costUsd, rollcall.spending("a").costUsd]).toEqual([
      7,
      true,
      null,
      1,
    ])
  })

  test("knows that a bill lacks what a child has spent since", () => {
    const { later, tree } = family()
    later(...billed(7))
    expect(costOf(tree())).toEqual([7, false])
    later(report("a"))
    expect(costOf(tree())).toEqual([7, false])
    later(run("root", "t2"), ...billed(9))
    expect(costOf(tree())).toEqual([9, true])
  })

  test("never adds a root's figure that may include its children to theirs", () => {
    const { push, rollcall } = host()
    push(run("root"), call("root", "1", tokens(10)), cost("root", 5, { isBill: true }), report("root"))
    expect([...costOf(rollcall.root("root").tree), rollcall.root("root").turn.treeCostUsd]).toEqual([5, true, 5])
    push(register("a"), run("a"), call("a", "1", tokens(5)), cost("a", 2), report("a"))
    expect(costOf(rollcall.root("root").tree)).toEqual([5, false])
  })

  test("tells a bill that comes after the turn's end, and knows that the root's own figure is out of date", () => {
    const { push, rollcall } = host()
    const told = []
    push(run("root"), call("root", "1", tokens(10)), cost("root", 1), report("root"))
    rollcall.onTurn(({ treeCostUsd }) => void told.push(treeCostUsd))
    push(cost("root", 5, { isBill: true }))
    expect([told, costOf(rollcall.root("root"))]).toEqual([[5], [1, false]])
  })

  test("adds what another provider has spent under the same root to the bill", () => {
    const { push, later, tree, rollcall } = family()
    push(report("a"))
    later(...billed(7))
    const other = rollcall.attach(signalAdapter("other"), { rootId: "root" })
    other.push([root("second"), run("second"), register("b", "second"), run("b")])
    other.push([call("second", "1", tokens(1), { costUsd: 1 }), call("b", "1", tokens(1), { costUsd: 2 })])
    other.push([report("b"), report("second")])
    expect(costOf(tree())).toEqual([10, true])
  })

  test("is the same after a restart", () => {
    const { push, later, tree, restart } = family()
    push(register("deep", "a", { model: "tiered" }), run("deep"), call("deep", "1", tokens(2000)), report("deep"))
    later(report("a"), ...billed(7))
    expect(tree()).toMatchObject({ costUsd: 7, costComplete: true, estimatedCostUsd: 8030, estimateComplete: true })
    expect(restart({ prices }).rollcall.root("root").tree).toEqual(tree())
  })
})

describe("the dollars that a guard counts", () => {
  const reached = (usdPerRoot, act) => {
    const context = family({ prices, guard: { usdPerRoot } })
    const trips = []
    context.rollcall.onGuard((trip) => void trips.push(trip.reached))
    act(context)
    return trips
  }

  test("are the reported ones where they are whole, and else the estimate", () => {
    expect(reached(25, ({ push }) => push(call("a", "1", tokens(50), { costUsd: 1 })))).toEqual([])
    expect(reached(25, ({ push }) => push(call("a", "1", tokens(50), { costUsd: 0 })))).toEqual([200])
    expect(reached(25, ({ push }) => push(call("a", "2", tokens(50), { costUsd: 1 })))).toEqual([220])
  })

  test("are a bill or the estimate of what it covers, and never both", () => {
    expect(reached(45, ({ push }) => push(...billed(40)))).toEqual([])
    expect(reached(45, ({ push }) => push(...billed(40), call("a", "2", tokens(6))))).toEqual([54])
  })
})
