import { expect, test } from "vitest"
import { item, rootStarted, spawned, turn, usage } from "./frames.ts"
import { feed } from "./support.ts"

const around = (frame: unknown) =>
  feed([rootStarted(), spawned("a"), frame, usage("a", 10, 10), turn("completed", "a")])

test.each([
  [{ method: "turn/completed", params: { threadId: "a" } }, "turn is missing"],
  [{ method: "turn/completed", params: { threadId: "a", turn: { id: "t", status: "odd" } } }, "turn.status"],
  [{ method: "thread/status/changed", params: { threadId: 7, status: { type: "idle" } } }, "threadId"],
  [{ method: "thread/started" }, "thread is missing"],
  [usage("a", -10, 10), "tokenUsage.total.inputTokens"],
  [item("completed", "a", { type: "subAgentActivity", id: "x", kind: "started" }), "item.agentThreadId"],
  [[], "not an object"],
])("%j gives a diagnostic, and the rest counts", (frame, cause) => {
  const { diagnostics, child } = around(frame)
  expect(diagnostics).toEqual([
    { code: "invalid_frame", provider: "codex", line: 3, message: expect.stringContaining(cause) },
  ])
  expect(child()).toMatchObject({ status: "completed", run: 1, usage: { inputTokens: 10 } })
})

test.each([
  [{ method: "future/notice", params: { threadId: "a" } }, "child"],
  [{ method: "constructor", params: 3 }, "connection"],
  [{ method: "thread/status/changed", params: { threadId: "a", status: { type: "dreaming" } } }, "child"],
  [item("completed", "root", { type: "futureItem" }), "root"],
  [{ id: 1, error: { code: -32600 } }, "connection"],
])("%j passes in silence, tagged %s", (frame, owner) => {
  const { diagnostics, tags, events } = around(frame)
  expect(diagnostics).toEqual([])
  expect(tags[2]?.owner).toBe(owner)
  expect(events).toEqual(around({}).events)
})
