import { expect, test } from "vitest"
import { checkDeliveries, play, stepThrough } from "../src/index.ts"
import { family, framesOf, plain } from "./plain-wire.ts"

test("goes to a state, a line or a frame, and no further", () => {
  const replay = stepThrough(plain, family)
  expect(replay.until("alpha", "running").line).toBe(3)
  expect(replay.until("a", { status: "running", usage: { inputTokens: 0 } }).line).toBe(3)
  expect(replay.step().child("beta").status).toBe("pending")
  expect(replay.to(5).child("beta").status).toBe("running")
  expect(replay.to(({ signal }) => signal.type === "hint").line).toBe(6)
  expect(replay.finish().tree()).toMatchInlineSnapshot(`
    "alpha: failed, ≥0 in 0 out, "\\u001b[2J\\u009b\\u202eboom\\nline"
      beta: completed (idle), ≥0 in 0 out"
  `)
})

test("a grace passes by advance, or in the gap before the next frame", () => {
  const replay = stepThrough(plain, family).to(6)
  replay.advance(1999).expect("beta", "running").advance(1).expect("beta", { status: "completed", cause: "idle" })
  const timed = family.map((frame, index) => ({ ...frame, at: index * 60_000 }))
  expect(stepThrough(plain, timed).until("beta", "completed").expect("alpha", "running").line).toBe(6)
})

test("an exit, recorded or asked for, ends the open children", () => {
  const recorded = stepThrough(plain, [...family.slice(0, 3), { type: "runtime_exit" }]).finish()
  const asked = stepThrough(plain, family).to(3).end("process_exited").finish()
  expect(recorded.child("alpha")).toMatchObject({ status: "interrupted", cause: "process_exited" })
  expect(asked.events).toEqual(recorded.events)
})

test("a failed expectation prints the tree and the child's frames, as text", () => {
  expect(() => stepThrough(plain, family).until("alpha", "completed")).toThrowErrorMatchingInlineSnapshot(`
    [ExpectationFailed: When the frames run out, "alpha" has {"status":"failed"}, not {"status":"completed"}.

    alpha: failed, ≥0 in 0 out, "\\u001b[2J\\u009b\\u202eboom\\nline"
      beta: running, ≥0 in 0 out

    The last 4 of 4 frames that led there:
        2 < {"signal":{"type":"register","id":"a","parentId":"root","name":"alpha"}}
        3 < {"signal":{"type":"run","id":"a","run":{"key":"1","sorts":true}}}
        4 < {"signal":{"type":"register","id":"b","parentId":"a","name":"beta"}}
        7 < {"signal":{"type":"report","id":"a","run":{"key":"1","sorts":true},"status":"failed","error":"\\u001b[2J\\u009b\\u202eboom\\nline"}}]
  `)
})

test("says why it cannot go somewhere", () => {
  const twins = [...family, ...framesOf({ type: "register", id: "c", parentId: "root", name: "beta" })]
  const replay = () => stepThrough(plain, twins)
  expect(() => replay().child("alpha")).toThrow('At line 0, no child is named "alpha".')
  expect(() => replay().finish().child("beta")).toThrow("names several children")
  expect(() => replay().to(9)).toThrow("The recording ends at line 8, before line 9.")
  expect(() => replay().to(3).to(2)).toThrow("Line 2 is past")
  expect(() => replay().to(() => false)).toThrow("No frame after line 0 passes the test.")
  expect(() => replay().advance(-1)).toThrow(RangeError)
  expect(() => stepThrough(plain, [])).toThrow("The recording is empty.")
})

test("takes a recording's text, also of one line with no end", () => {
  const lines = family.map((frame) => JSON.stringify(frame))
  expect(stepThrough(plain, lines.join("\n")).finish().tree()).toBe(stepThrough(plain, family).finish().tree())
  expect(stepThrough(plain, lines[0]).finish().line).toBe(1)
  expect(() => stepThrough(plain, "")).toThrow("The recording is empty.")
  expect(() => stepThrough(plain, "missing.jsonl")).toThrow("ENOENT")
})

test("refuses another provider's recording, but not an excerpt that detect misses", () => {
  const other = [{ type: "system", subtype: "init" }]
  for (const start of [stepThrough, play, (...given) => checkDeliveries(...given, () => {})]) {
    expect(() => start(plain, other)).toThrow("No line of the recording is recognisable as a frame from plain.")
  }
  expect(play({ ...plain, detect: () => false }, family).subagents).toHaveLength(2)
})

test("a RegExp matches text, and is printed as one", () => {
  const boom = { error: /boom/g }
  const replay = stepThrough(plain, family).until("alpha", boom).expect("alpha", boom)
  expect(() => replay.expect("alpha", { result: /null/i })).toThrow('has {"result":null}, not {"result":/null/i}.')
  expect(() => replay.expect("alpha", { name: /x/ })).toThrow('has {"name":"alpha"}, not {"name":/x/}.')
})

test("it takes the options of a Rollcall, and finds a child by the fields of a panel", () => {
  const tokens = { inputTokens: 1e6, cachedInputTokens: 0, outputTokens: 0 }
  const frames = framesOf(
    { type: "root", id: "root" },
    { type: "register", id: "a", parentId: "root", model: "big" },
    { type: "describe", id: "a", summary: "Half way." },
    { type: "call", id: "a", messageId: "m1", tokens, exact: true },
    { type: "task", id: "a", taskId: "s1", status: "running" },
  )
  const replay = stepThrough(plain, frames, { prices: { big: { input: 2, output: 8 } } })
  expect(replay.until("a", { summary: /Half/ }).line).toBe(3)
  expect(replay.until("a", { estimatedCostUsd: 2 }).line).toBe(4)
  expect(replay.finish().rollcall.tasks()).toMatchObject([{ id: "s1", status: "unknown" }])
})

test("text that the provider holds back is no fault of a recording", () => {
  const open = () => ({ translate: (frame) => ({ ...plain.open().translate(frame), withheld: "Turn it on." }) })
  expect(play({ ...plain, open }, family).diagnostics).toEqual([])
})
