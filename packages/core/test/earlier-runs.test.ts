import { expect, test } from "vitest"
import { active, hint, idle, key, linger, register, report, run, say } from "./harness.ts"
import { describe, panel, restored } from "./panel.ts"

const inRun = (name, more = {}) => ({ run: key(name), ...more })

test("a child that failed and got a follow-up keeps the first run's status, error and times", () => {
  const { push, get, rollcall } = panel()
  push(register("a", "root", { at: 10 }), run("a", "t1", { at: 11 }), report("a", "failed", { error: "Boom", at: 20 }))
  expect(get("a")).toMatchObject({ earlierRuns: [], runStartedAt: 10 })
  push(run("a", "t2", { at: 30 }), report("a", "completed", { result: "Done", at: 40 }))
  const first = { run: 1, status: "failed", cause: "reported", stoppedBy: null, result: null, error: "Boom" }
  expect(get("a")).toMatchObject({ run: 2, error: null, startedAt: 10, runStartedAt: 30, endedAt: 40 })
  expect(get("a").earlierRuns).toEqual([{ ...first, startedAt: 10, endedAt: 20 }])
  expect(restored(rollcall).get("a")).toEqual(get("a"))
})

test.each([
  ["its last words", [say("a", "Said"), report("a")], { status: "completed", cause: "reported", result: "Said" }],
  ["a held hint", [say("a", "Said"), idle("a")], { status: "completed", cause: "idle", result: "Said" }],
  ["lingering", [report("a", "completed", { result: "R" }), linger("a")], { status: "completed", result: "R" }],
  ["no sign of an end", [say("a", "Said")], { status: "unknown", cause: null, result: null, endedAt: null }],
])("a run that was left with %s", (_, frames, expected) => {
  const { push, get } = panel()
  push(register("a"), run("a"), ...frames, run("a", "t2"))
  expect(get("a").earlierRuns).toMatchObject([expected])
})

test("a run's end that comes after the next has begun is put right, once", () => {
  const { push, get, events } = panel()
  push(register("a"), run("a"), say("a", "Said"), run("a", "t2"), hint("a", "system_error", "failed", inRun("t1")))
  expect(get("a").earlierRuns).toMatchObject([{ status: "failed", cause: "system_error" }])
  push(report("a", "completed", inRun("t1", { result: "Late" })))
  expect(get("a")).toMatchObject({ status: "running", earlierRuns: [{ status: "completed", result: "Late" }] })
  const count = events.length
  push(report("a", "completed", inRun("t1", { result: "Late" })), report("a", "failed", inRun("t1")))
  expect(events).toHaveLength(count)
})

test("runs that come in any order are numbered in their own", () => {
  const { push, get } = panel()
  const ended = (name) => report("a", "completed", inRun(name, { result: name }))
  push(register("a"), ended("t3"), ended("t1"), run("a", "t4"), ended("t2"))
  expect(get("a").run).toBe(4)
  expect(get("a").earlierRuns.map(({ run, result }) => `${run} ${result}`)).toEqual(["1 t1", "2 t2", "3 t3"])
})

test("a run with no key takes the key that later names it", () => {
  const { push, get } = panel()
  push(register("a"), active("a"), report("a", "failed"), active("a"), run("a", "t2"))
  push(report("a", "failed", inRun("t1", { error: "Why" })))
  expect(get("a")).toMatchObject({ run: 2, earlierRuns: [{ run: 1, status: "failed", error: "Why" }] })
})

test("past the limit, the first run and the latest are kept", () => {
  const { push, get } = panel({ limits: { earlierRuns: 3 } })
  push(register("a"), ...[1, 2, 3, 4, 5, 6, 7].flatMap((n) => [run("a", `t${n}`), report("a")]))
  expect(get("a").earlierRuns.map(({ run }) => run)).toEqual([1, 5, 6])
})

test("who stopped a run, and its summary, stay with that run", async () => {
  const { push, get, rollcall } = panel()
  push(register("a"), run("a"), describe("a", { summary: "Half way", cwd: "/w" }))
  await rollcall.stop("a")
  expect(get("a")).toMatchObject({ stoppedBy: "app", summary: "Half way" })
  push(run("a", "t2"))
  expect(get("a")).toMatchObject({ stoppedBy: null, summary: null, cwd: "/w", earlierRuns: [{ stoppedBy: "app" }] })
})
