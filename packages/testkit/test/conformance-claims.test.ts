// What the suite knows with no set-up: the other wires. And a truth that allows several ends.

import { fieldsOf } from "@agent-rollcall/core/adapter"
import { expect, test } from "vitest"
import { conformance } from "../src/index.ts"
import { framesOf, plain } from "./plain-wire.ts"

const recording = framesOf(
  { type: "root", id: "root" },
  { type: "register", id: "a", parentId: "root" },
  { type: "task", id: "a", taskId: "s1", status: "running" },
  { type: "task", id: "a", taskId: "s1", status: "failed" },
  { type: "report", id: "a", status: "failed" },
)

const checkOf = (wanted, truth, adapter = plain) =>
  conformance({ adapter, runs: 1, recordings: [{ recording, subagents: [], owners: {}, ...truth }] }).find(
    ({ promise }) => promise === wanted,
  ).run

const detecting = (claims, ...more) =>
  checkOf(
    "detects-its-wire",
    { recording: [...recording, ...more] },
    { ...plain, detect: (frame) => plain.detect(frame) || Boolean(claims(fieldsOf(frame))) },
  )

test.each([
  ["Codex", ({ method }) => method === "turn/started"],
  ["Claude Code", ({ session_id }) => session_id],
  ["OpenCode", ({ properties }) => properties],
  ["OpenCode", ({ durable }) => durable],
  ["an ACP agent", ({ jsonrpc }) => jsonrpc],
  ["Copilot CLI", ({ result }) => result?.protocolVersion > 2],
  ["Pi", ({ toolCallId }) => toolCallId],
  ["Qwen Code's stream-json", ({ permission_mode }) => permission_mode],
  ["Gemini CLI's stream-json", ({ type }) => type === "init"],
])("a detect that claims a frame of %s is found out", (wire, claims) => {
  expect(detecting(claims)).toThrow(`That is a frame of ${wire}.`)
})

test("an adapter may claim the wire of its recordings, under any name and in any envelope", () => {
  const claims = ({ method }) => method === "turn/started"
  const frame = { method: "item/started", params: {} }
  expect(detecting(claims, frame)).not.toThrow()
  expect(detecting(claims, { tenant: "t1", payload: frame })).not.toThrow()
})

test("a new wire may share a word with a known one, but not claim its other frames", () => {
  expect(detecting(({ type }) => type === "result", { type: "result" })).not.toThrow()
  expect(detecting(({ type }) => /^(result|tool_use)$/.test(type), { type: "result" })).toThrow("Gemini")
})

test("an adapter for Claude Code's wire may not take Qwen Code's for it", () => {
  const init = { type: "system", subtype: "init", session_id: "s" }
  expect(detecting(({ type }) => type === "system", init)).toThrow("Qwen")
})

test("any status of a list passes, and no other", () => {
  const child = (status) => checkOf("ends-for-the-right-reason", { subagents: [{ id: "a", status }] })
  expect(child(["unknown", "failed"])).not.toThrow()
  expect(child(["unknown", "interrupted"])).toThrow("ends as failed (reported), not as unknown or interrupted.")
  expect(() => child([])).toThrow("gives no status for a.")

  const task = (status) => checkOf("every-task-ends", { tasks: [{ id: "s1", status }] })
  expect(task(["unknown", "failed"])).not.toThrow()
  expect(task(["unknown", "interrupted"])).toThrow('s1 is "failed", not "unknown or interrupted"')
})
