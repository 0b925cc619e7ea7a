import { createRollcall } from "@agent-rollcall/core"
import { expect, it } from "vitest"
import { tree, until } from "./feed-harness.ts"
import { costOfChild, costOfTree, detailOf, formatCost, nameOf, timeOf, whyItEnded } from "../src/display.ts"
import { runsOfRecord } from "../src/runs.ts"

it.each([
  ["completed", "reported", null, "It finished its work."],
  ["failed", "reported", null, "It ended with an error."],
  ["interrupted", "reported", null, "It was interrupted before it had finished."],
  ["interrupted", "reported", "app", "It was stopped on request."],
  ["interrupted", "idle", "app", "It was stopped on request."],
  ["cancelled", "cancel_requested", "app", "It was stopped on request."],
  ["interrupted", "reported", "guard", "It was stopped because a limit was passed."],
  ["completed", "reported", "app", "It finished its work. It had been asked to stop."],
  ["interrupted", "stop_unconfirmed", "app", "It was asked to stop, and did not confirm in time."],
  ["unknown", null, null, "The next run began before the end of this one was seen."],
  ["running", null, "app", ""],
])("says why a run is %s, by %s, with a Stop by %s", (status, cause, stoppedBy, why) => {
  expect(whyItEnded({ status, cause, stoppedBy })).toBe(why)
})

it.each([
  ["app", "It was stopped on request."],
  ["guard", "It was stopped because a limit was passed."],
])("says of a root's turn that the %s stopped it, and not of the next", async (by, why) => {
  const { spawn, run, end, spend, rollcall } = tree(createRollcall({ guard: { tokensPerRoot: 10, action: "stop" } }))
  spawn("a")
  run("root", "t1")
  if (by === "app") await rollcall.stop("root")
  else spend("a", 11)
  await until(() => rollcall.root("root").state === "idle")
  expect(whyItEnded(rollcall.root("root").turn)).toBe(why)
  if (by === "guard") return
  run("root", "t2")
  end("root", "interrupted")
  expect(rollcall.root("root").turn).not.toHaveProperty("stoppedBy")
})

it("says in a row that a child was stopped, unless it finished first", () => {
  const { spawn, rollcall } = tree()
  spawn("a")
  const asked = { ...rollcall.get("a"), cause: "reported", stoppedBy: "app" }
  expect(detailOf({ ...asked, status: "interrupted" })).toBe("stopped on request")
  expect(detailOf({ ...asked, status: "completed", result: "Done." })).toBe("Done.")
})

it.each([2, 21, 22, 150])("gives a child of %i runs their sum as its time, without the pauses", (count) => {
  const { spawn, run, end, clock, rollcall } = tree()
  spawn("a")
  for (let n = 1; n < count; n++) {
    clock.advance(10)
    // Every third run is overtaken by the next, with no end.
    if (n % 3 > 0) {
      end("a")
      clock.advance(500)
    }
    run("a", `u${1000 + n}`)
  }
  clock.advance(10)
  expect(timeOf(rollcall.get("a"), clock.now())).toBe(count * 10)
  end("a")
  clock.advance(500)
  expect(timeOf(rollcall.get("a"), clock.now())).toBe(count * 10)
})

it("leaves the wait for a recovery out of a child's time and bar, also after a follow-up", () => {
  const { spawn, act, clock, rollcall } = tree()
  spawn("a")
  clock.advance(700)
  act("a", "Reading")
  const lost = { ...rollcall.get("a"), status: "cancelled", cause: "host_restarted", endedAt: 86_400_000 }
  expect(timeOf(lost)).toBe(700)
  expect(runsOfRecord(lost, 1)).toMatchObject([{ from: { at: 1000 }, to: { at: 1700 } }])
  const resumed = { ...rollcall.get("a"), run: 2, earlierRuns: [lost], runStartedAt: 90_000_000 }
  expect(timeOf(resumed, 90_000_050)).toBe(50)
})

it.each([
  [0, 2.5, "~$2.50"],
  [0, null, "$0.00"],
  [0, 0, "$0.00"],
  [1, 2.5, "$1.00"],
])("shows a reported cost of %d beside an estimate of %s as %s", (costUsd, estimatedCostUsd, shown) => {
  const spent = { costUsd, estimatedCostUsd, costComplete: true, estimateComplete: true, usage: { complete: true } }
  expect([costOfChild(spent), costOfTree(spent)].map(formatCost)).toEqual([shown, shown])
})

it("names a child by its id if its name was blanked", () => {
  const names = ["[blanked]", "[blanked]12", "scout"].map((name) => nameOf({ id: "thread-12345678", name }))
  expect(names).toEqual(["12345678", "12345678", "scout"])
})

it("gives no time where the recording has none", () => {
  const { spawn, end, rollcall } = tree()
  spawn("a")
  end("a")
  expect(timeOf({ ...rollcall.get("a"), startedAt: null, endedAt: null })).toBeNull()
})
