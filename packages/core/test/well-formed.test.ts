import { expect, test } from "vitest"
import { wellFormed } from "../src/projection/frames.ts"

const tokens = { inputTokens: 1, cachedInputTokens: 0, outputTokens: 1 }
const checking = (signal) => () => wellFormed({ threadId: null, signals: [signal] })

test.each([
  ["id", { type: "root", id: 1 }],
  ["parentId", { type: "register" }],
  ["model", { type: "describe", model: 1 }],
  ["run", { type: "run" }],
  ["run.key", { type: "active", run: {} }],
  ["status", { type: "report", status: "done" }],
  ["source", { type: "hint", status: "failed" }],
  ["reason", { type: "wait", requestId: "1" }],
  ["item.id", { type: "output", item: {} }],
  ["tokens.cachedInputTokens", { type: "total", tokens: { inputTokens: 1, outputTokens: 1 } }],
  ["inherited", { type: "total", tokens, inherited: 1 }],
  ["tier", { type: "run", run: { key: "1" }, tier: null }],
  ["tier", { type: "run", run: { key: "1" }, tier: { provider: "codex" } }],
  ["cause", { type: "report", status: "cancelled", cause: "bored" }],
  ["incompleteReason", { type: "tally", tokens, steps: 1, costUsd: null }],
  ["incompleteReason", { type: "tally", tokens, steps: 1, costUsd: null, incompleteReason: "lost" }],
  ["messageId", { type: "call", tokens }],
])("a bad %s is named", (field, signal) => {
  expect(checking({ id: "a", ...signal })).toThrow(`${signal.type} signal whose ${field} is missing or wrong.`)
})

test("an unknown type is quoted", () => {
  expect(checking({ type: "spawn\n" })).toThrow('the unknown type "spawn\\n".')
  expect(checking(null)).toThrow("whose type is missing")
})
