import { createRollcall, manualClock } from "@agent-rollcall/core"
import { expect, test } from "vitest"
import { opencode } from "../src/index.ts"

const sessionID = "child"
const event = (type: string, properties: object) => ({ type, properties: { sessionID, ...properties } })
const status = (type: string) => event("session.status", { status: { type } })
const [busy, idle] = [status("busy"), status("idle")]
const prompt = (id: string, created: number) =>
  event("message.updated", { info: { id, sessionID, role: "user", time: { created } } })
const tokens = { input: 5, output: 2, reasoning: 1, cache: { read: 3, write: 2 } }

function step(parentID: string, created: number, end: object, ...parts: Array<object>) {
  const info = { id: `step${created}`, sessionID, parentID, role: "assistant" }
  return [
    event("message.updated", { info: { ...info, time: { created } } }),
    ...parts.map((part) =>
      event("message.part.updated", { part: { id: "part", sessionID, messageID: info.id, ...part } }),
    ),
    event("message.updated", { info: { ...info, time: { created, completed: created + 1 }, tokens, ...end } }),
  ]
}

const stop = { finish: "stop" }
const call = (state: object) => ({
  type: "message.part.updated",
  properties: { part: { id: "p", sessionID: "root", messageID: "m", type: "tool", tool: "task", callID: "c", state } },
})

function after(...frames: Array<unknown>) {
  const clock = manualClock()
  const rollcall = createRollcall({ clock })
  const problems: Array<string> = []
  rollcall.onDiagnostic(({ message }) => problems.push(message))
  const connection = rollcall.attach(opencode)
  connection.push({ type: "session.created", properties: { info: { id: "root" } } })
  connection.push(event("session.created", { info: { id: sessionID, parentID: "root" } }))
  for (const frame of frames.flat()) connection.push(frame)
  clock.advance(5000)
  return { ...rollcall.get(sessionID), problems }
}

test("idle with no last step is no success", () => {
  const frames = [prompt("a", 1), busy, ...step("a", 2, { finish: "tool-calls" }), idle]
  expect(after(frames)).toMatchObject({ status: "interrupted", cause: "idle" })
})

test("a stop that comes with a tool call ends nothing", () => {
  const tool = { type: "tool", tool: "read", callID: "c", state: { status: "completed", output: "" } }
  expect(after(prompt("a", 1), step("a", 2, stop, tool)).status).toBe("running")
})

test("a compaction after an overflow is part of the run", () => {
  const overflow = event("session.error", { error: { name: "ContextOverflowError" } })
  const compacted = [
    prompt("a", 1),
    ...step("a", 2, {}),
    overflow,
    prompt("b", 4),
    ...step("b", 5, { ...stop, summary: true }),
  ]
  expect(after(compacted).status).toBe("running")
  expect(after(compacted, prompt("c", 7), step("c", 8, stop), busy, idle)).toMatchObject({
    status: "completed",
    run: 1,
  })
})

test("a run whose id has wrapped around is still the newer one", () => {
  const first = [prompt("msg_ff", 1), ...step("msg_ff", 2, stop), idle]
  expect(after(first, prompt("msg_00", 5), busy)).toMatchObject({ status: "running", run: 2 })
  expect(after(first, prompt("msg_00", 5), busy, step("msg_ff", 2, stop))).toMatchObject({ status: "running", run: 2 })
})

test("an earlier call's return, and a background call's, end no run", () => {
  const returned = { status: "completed", output: "", metadata: { sessionId: sessionID }, time: { end: 4 } }
  expect(after(prompt("a", 1), call(returned)).status).toBe("completed")
  expect(after(prompt("b", 5), call(returned)).status).toBe("running")
  const metadata = { sessionId: sessionID, background: true }
  expect(after(prompt("a", 1), call({ ...returned, metadata })).status).toBe("running")
})

test.each([
  [13, 3],
  [12, 2],
])("with a total of %i, reasoning counts once", (total, outputTokens) => {
  const { usage } = after(prompt("a", 1), step("a", 2, { ...stop, tokens: { ...tokens, total } }), idle)
  expect(usage).toMatchObject({ inputTokens: 10, cachedInputTokens: 3, outputTokens, complete: true })
})

test("a model that reports no tokens gives no exact figure", () => {
  expect(after(prompt("a", 1), step("a", 2, { ...stop, tokens: {} }), idle).usage?.complete).toBe(false)
})

test("a frame of the wrong shape is named and skipped", () => {
  expect(after(prompt("a", 1), event("session.status", { status: 4 }), event("new.kind", {}))).toMatchObject({
    status: "running",
    problems: [expect.stringContaining("session.status frame is skipped: status cannot be this number")],
  })
})

test.each([
  ["its start", step("a", 2, { finish: "tool-calls" }).slice(0, 1)],
  ["its tool", step("a", 2, {}, { type: "tool", tool: "read", state: { status: "running" } }).slice(1, 2)],
])("usage is not complete while a step has shown only %s", (_, shown) => {
  const frames = [prompt("a", 1), ...shown, ...step("a", 4, stop), idle]
  expect(after(frames).usage).toMatchObject({ inputTokens: 10, incompleteReason: "partly_reported" })
  const late = step("a", 2, { finish: "tool-calls" }).slice(1)
  expect(after(frames, late).usage).toMatchObject({ inputTokens: 20, complete: true })
})

test("a child that is called again begins a new run, though the end of the last was never seen", () => {
  const calledAgain = call({ status: "running", metadata: { sessionId: sessionID }, time: { start: 5 } })
  expect(after(prompt("a", 1), busy, calledAgain, prompt("b", 6)).run).toBe(2)
})

test("a step that answers a missed prompt begins a new run", () => {
  expect(after(prompt("a", 1), busy, step("b", 6, stop), idle)).toMatchObject({ run: 2, status: "completed" })
})

test("an error in a run whose start was missed ends that run, and no other", () => {
  const error = { name: "APIError", data: { message: "Bad request" } }
  const frames = [busy, event("session.error", { error }), idle, prompt("a", 1), step("a", 2, { error }), idle]
  expect(after(...frames)).toMatchObject({ run: 1, status: "failed", cause: "reported" })
  const [, closed] = step("a", 2, { error, tokens: {} })
  expect(after(event("session.error", { error }), idle, closed, idle)).toMatchObject({ run: 1, status: "failed" })
})

test("the repeat of a step's start does not undo the error that followed it", () => {
  const [opened] = step("a", 2, {})
  const fault = event("session.error", { error: { name: "APIError" } })
  expect(after(prompt("a", 1), opened, fault, idle, opened)).toMatchObject({ status: "failed", inferred: true })
})

test("the text of a missed step is not the result of the run before it", () => {
  const words = (id: string) => ({ id, type: "text", text: id, time: { end: 1 } })
  const first = [prompt("a", 1), ...step("a", 2, stop, words("first")), idle]
  const second = step("b", 6, stop, words("second"))
  expect(after(first, second[1])).toMatchObject({ run: 1, result: "first" })
  expect(after(first, second[1], prompt("b", 5), second, idle)).toMatchObject({ run: 2, result: "second" })
})

const saying = (id: string, text: string) => ({ id, type: "text", text, time: { start: 1, end: 2 } })
const looking = step("p1", 2, { finish: "tool-calls" }, saying("early", "Let me look."))

test("a last step with no words leaves no result, though its first event shows it as done", () => {
  const [, done] = step("p1", 4, stop)
  expect(after(prompt("p1", 1), looking, done, done, idle)).toMatchObject({ status: "completed", result: null })
})

test("a last step's words are the result, whether they come before or after its only event", () => {
  const [, words, done] = step("p1", 4, stop, saying("late", "Found."))
  expect(after(prompt("p1", 1), looking, done, words, idle).result).toBe("Found.")
  expect(after(prompt("p1", 1), looking, words, done, idle).result).toBe("Found.")
})

test("an earlier run counts, though only the end of its one step is seen, and late", () => {
  const [, lateEnd] = step("p1", 2, { tokens: undefined, error: { name: "MessageAbortedError" } })
  expect(after(prompt("p2", 10), step("p2", 11, stop), idle, lateEnd)).toMatchObject({ status: "completed", run: 2 })
})
