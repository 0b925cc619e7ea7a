// Clauses of the rules that `npm run mutate` could break with no other test of the core noticing.

import { expect, test } from "vitest"
import { active, ask, idle, register, report, run, setup, working } from "./harness.ts"

const inUnsortedRun = (key) => ({ run: { key, sorts: false } })

test("rule 1: a whole line of held descendants becomes visible with its first", () => {
  const { push, news } = setup()
  push(register("c", "b"), register("b", "a"))
  expect(news()).toEqual([])
  push(register("a"))
  expect(news()).toEqual(["started a pending", "started b pending", "started c pending"])
})

test("rule 2: a registration that brings a new detail replaces none that is known", () => {
  const { push, get } = setup()
  const details = (text) => ({ name: text, nickname: text, role: text, model: text, prompt: text })
  push(register("a", "root", details("first")), register("a", "root", { ...details("second"), spawnCallId: "call" }))
  expect(get("a")).toMatchObject({ ...details("first"), spawnCallId: "call" })
})

test("rule 3: the late end of an older run is known by its key, also when keys do not sort", () => {
  const { push, get } = setup()
  push(register("a"), run("a", "", inUnsortedRun("x")), run("a", "", inUnsortedRun("y")))
  push(report("a", "failed", inUnsortedRun("x")))
  expect(get("a")).toMatchObject({ status: "running", run: 2 })
})

test("rule 3: a stale end with no key does not close the present run", () => {
  const { push, get, clock } = working()
  push(active("a", { at: 500 }), idle("a", { at: 400 }), report("a", "failed", { at: 400 }))
  clock.advance(2000)
  expect(get("a").status).toBe("running")
  push(report("a", "failed", { at: 600 }))
  expect(get("a").status).toBe("failed")
})

test("rule 3: a message to the child reopens nothing, and is not its result", () => {
  const { push, get, clock } = working()
  push(idle("a"))
  clock.advance(2000)
  push({ type: "output", id: "a", item: { kind: "text", id: "m", role: "user", text: "One more thing." } })
  expect(get("a")).toMatchObject({ status: "completed", cause: "idle", result: null })
})

test("rule 3: a tree has not settled for one grace while a thread is likely to be woken", () => {
  const { push, rollcall, clock } = working()
  push([report("a"), { type: "expect", id: "a" }])
  clock.advance(1999)
  expect(rollcall.isSettled("root")).toBe(false)
  clock.advance(1)
  expect(rollcall.isSettled("root")).toBe(true)
})

test("a child waits while its provider flags it, though no request was seen", () => {
  const { push, get } = working()
  push(active("a", { waitingOn: "input" }))
  expect(get("a")).toMatchObject({ status: "waiting", waitingOn: "input" })
})

test("a notice that takes the flag down ends a request whose answer was not seen", () => {
  const { push, news } = working()
  push(active("a", { waitingOn: "approval" }), ask("a", "request"), active("a"))
  expect(news()).toEqual(["updated a waiting", "updated a running"])
})

test("rule 6: the exit of its process ends no turn of a root that had none", () => {
  const { push, connection } = setup()
  push({ type: "wake", id: "root", by: "timer" })
  connection.end("process_exited")
  expect(connection.turn("root")).toMatchObject({ status: "pending", cause: null })
})
