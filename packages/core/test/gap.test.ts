import { expect, test } from "vitest"
import { createRollcall } from "../src/index.ts"
import { register, report, run, setup, signalAdapter, tokens, total, working } from "./harness.ts"

const gap = (id, more = {}) => ({ type: "gap", id, reason: "call_abandoned", ...more })
const tally = (id, steps) => ({ type: "tally", id, tokens: tokens(9), steps, costUsd: null, incompleteReason: null })
const INCOMPLETE = { complete: false, incompleteReason: "call_abandoned" }

test("a gap outlasts a tally, whichever comes first", () => {
  const { push, get } = working()
  push(tally("a", 1), report("a"), gap("a"))
  expect(get("a").usage).toMatchObject(INCOMPLETE)
  push(tally("a", 2))
  expect(get("a").usage).toMatchObject(INCOMPLETE)
})

test("a root's gap is told with its turn, and leaves its children's total alone", () => {
  const { push, rollcall } = working()
  const told = []
  rollcall.onTurn(({ usage }) => told.push(usage.complete))
  push(total("a", tokens(5)), report("a"), [run("root"), total("root", tokens(7)), report("root")], gap("root"))
  expect(told).toEqual([true, false])
  expect(rollcall.subtreeUsage("root").complete).toBe(true)
})

test("a gap from before registration reaches every total above it, and gives no time", () => {
  const { push, rollcall, get } = working()
  push(gap("b", { at: 1 }), register("b", "a", { at: 50 }), run("b"))
  for (const id of ["b", "a"]) push(total(id, tokens(5)), report(id))
  expect([get("a").usage.complete, get("b").startedAt === 1]).toEqual([true, false])
  for (const id of ["b", "a", "root"]) expect(rollcall.subtreeUsage(id)).toMatchObject(INCOMPLETE)
})

test("a snapshot keeps the gaps of a root and of a child", () => {
  const before = setup()
  before.push(run("root"), register("a"), run("a"), gap("root"), gap("a"))
  const rollcall = createRollcall()
  rollcall.restore(JSON.parse(JSON.stringify(before.rollcall.snapshot())))
  const connection = rollcall.attach(signalAdapter())
  for (const id of ["a", "root"]) connection.push([tally(id, 1), report(id)])
  expect([connection.turn("root")?.usage, rollcall.get("a")?.usage]).toMatchObject([INCOMPLETE, INCOMPLETE])
})
