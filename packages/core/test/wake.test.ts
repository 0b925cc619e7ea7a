import { expect, test } from "vitest"
import { report, run, setup } from "./harness.ts"

test("a root's turn tells that it will wake by itself, until it no longer will", () => {
  const { rollcall, push } = setup()
  push(run("root"), report("root"))
  const told = []
  rollcall.onTurn(({ status, willWake }) => void told.push([status, willWake]))
  for (const by of ["goal", "goal", "timer", null]) push({ type: "wake", id: "root", by })
  expect(told).toEqual([
    ["completed", "goal"],
    ["completed", "timer"],
    ["completed", undefined],
  ])
})
