import { expect, it } from "vitest"
import { KEPT_SPANS, runsOfRecord } from "../src/runs.ts"
import { recordHistory, tree } from "./feed-harness.ts"

function recorded() {
  const own = tree()
  const history = recordHistory(own.rollcall)
  const span = ({ from, to }) => `${from.at}-${to?.at ?? ""}`
  const bars = () => history.runs("a").map((run) => [span(run), run.status, ...run.waits.map(span)].join(" "))
  const after = (ms, action, ...args) => (own.clock.advance(ms), action("a", ...args))
  return { ...own, history, bars, after }
}

it("has a bar for each run, with its waits", () => {
  const { spawn, wait, unwait, end, run, after, bars } = recorded()
  spawn("a")
  after(10, wait)
  after(10, unwait)
  after(10, wait, "another")
  after(10, end, "failed")
  after(10, run, "t2")
  expect(bars()).toEqual(["1000-1040 failed 1010-1020 1030-1040", "1050- running"])
})

it("keeps the array when an event moves no bar", () => {
  const { spawn, act, after, history } = recorded()
  spawn("a")
  const runs = history.runs("a")
  after(10, act, "reading")
  expect(history.child("a").subagent.activity).toBe("reading")
  expect(history.runs("a")).toBe(runs)
})

it("shows the time that a child worked before it registered", () => {
  const { push, run, end, after, bars, clock } = recorded()
  push({ type: "root", id: "root" })
  run("a", "t1")
  after(50, end)
  clock.advance(50)
  push({ type: "register", id: "a", parentId: "root" })
  expect(bars()).toEqual(["1000-1050 completed"])
})

it("ends a bar when its record does, and takes a correction and a reopening in the same bar", () => {
  const { spawn, push, act, end, clock, bars, history, rollcall } = recorded()
  const idle = () => (push({ type: "hint", id: "a", source: "idle", status: "completed" }), clock.advance(5000))
  spawn("a")
  act("a", "reading")
  idle()
  expect(history.runs("a")).toMatchObject([{ inferred: true, cause: "idle", to: { at: rollcall.get("a").endedAt } }])
  push({ type: "active", id: "a" })
  expect(bars()).toEqual(["1000- running"])
  idle()
  end("a", "failed")
  expect(history.runs("a")).toMatchObject([{ inferred: false, cause: "reported", status: "failed" }])
})

it("leaves no run open behind a newer one", () => {
  const { spawn, run, wait, after, bars } = recorded()
  spawn("a")
  after(10, wait)
  after(10, run, "t2")
  expect(bars()).toEqual(["1000-1020 unknown 1010-1020", "1020- running"])
})

it("keeps the end of a run that waited on its background work until the next", () => {
  const { spawn, run, end, push, after, bars, history } = recorded()
  spawn("a")
  after(10, end)
  push({ type: "linger", id: "a", waiting: true })
  after(10, run, "t2")
  expect(bars()).toEqual(["1000-1020 completed 1010-1020", "1020- running"])
  expect(history.runs("a")[0]).toMatchObject({ cause: "reported", inferred: false })
})

it("keeps only the latest runs and waits", () => {
  const { spawn, run, end, wait, push, history } = recorded()
  spawn("a")
  for (let n = 0; n < 150; n++) {
    end("a")
    run("a", `u${1000 + n}`)
  }
  for (let n = 0; n < 150; n++) {
    push({ type: "wait", id: "a", requestId: `q${n}`, reason: "input" })
    push({ type: "unwait", id: "a", requestId: `q${n}` })
  }
  wait("a")
  const runs = history.runs("a")
  expect([runs.length, runs.at(-1).run, runs.at(-1).waits.length]).toEqual([KEPT_SPANS, 151, KEPT_SPANS])
  expect(runs.at(-1).earlierWaits).toBe(51)
})

it("keeps the start of a run's error with that run, also when it comes after the end", () => {
  const { spawn, run, end, push, history } = recorded()
  spawn("a")
  end("a", "failed")
  push({ type: "report", id: "a", status: "failed", error: "x".repeat(5000) })
  run("a", "t2")
  expect(history.runs("a").map(({ error }) => error)).toEqual(["x".repeat(300), undefined])
})

it("makes one bar of a record alone, over all its runs", () => {
  const { spawn, run, end, after, rollcall } = recorded()
  spawn("a")
  after(10, end)
  after(10, run, "t2")
  after(10, end)
  expect(runsOfRecord(rollcall.get("a"), 7)).toMatchObject([{ run: 2, from: { at: 1000 }, to: { seq: 7, at: 1030 } }])
})
