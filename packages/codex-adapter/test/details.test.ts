import { expect, test } from "vitest"
import { item, rootStarted, spawned } from "./frames.ts"
import { feed, recording } from "./support.ts"

test("version 1 gives the prompt, the model, the spawning call and the root's turn", () => {
  const frames = recording("v1-single")
  const { threadId: rootId, turn } = frames.find(({ method }) => method === "turn/started").params
  expect(feed(frames).child()).toMatchObject({
    provider: "codex",
    rootId,
    rootTurnId: turn.id,
    name: null,
    model: "gpt-5.5",
    prompt: "Task alpha: do the work.",
    spawnCallId: "call_1_0",
  })
})

test("version 2 gives the name in the path and the model, but no prompt", () => {
  expect(feed(recording("v2-single")).child()).toMatchObject({ name: "alpha", model: "gpt-6.3-astra", prompt: null })
})

test("the answer to thread/read gives the nickname", () => {
  expect(feed(recording("v1-early-read")).child().name).toBe("Harvey")
})

test("thread/started registers a child with its nickname and role", () => {
  const thread_spawn = { parent_thread_id: "root", agent_nickname: "Kepler", agent_role: "explorer" }
  const started = { method: "thread/started", params: { thread: { id: "a", source: { subAgent: { thread_spawn } } } } }
  expect(feed([rootStarted(), started]).child()).toMatchObject({
    id: "a",
    rootId: "root",
    name: "Kepler",
    role: "explorer",
  })
})

test.each([
  ["v1-approval", [null, "Running /bin/bash -c 'echo approved'", null, "Writing", null]],
  ["v1-nested", [null, "Waiting for its children", null, "Writing", null]],
  [
    "v1-retry",
    [null, expect.stringMatching(/^Retrying.*1\/2/), expect.stringMatching(/^Retrying.*2\/2/), "Writing", null],
  ],
])("%s shows the current activity", (name, activities) => {
  expect(feed(recording(name)).history("activity")).toEqual(activities)
})

test("a child's items are its own, and a result has the id of its call", () => {
  const command = "/bin/bash -c 'echo approved'"
  expect(feed(recording("v1-approval")).items).toMatchObject([
    { kind: "text", role: "user", text: "Task alpha: do the work." },
    { kind: "tool_call", id: "call_2_0", name: "shell", input: { command } },
    { kind: "request", id: "0", reason: "approval", callId: "call_2_0", summary: command },
    { kind: "tool_result", id: "call_2_0", output: "approved\n", isError: false },
    { kind: "text", role: "assistant", text: "alpha finished." },
  ])
})

test.each([
  [{ type: "commandExecution", command: "false", exitCode: 1 }, "shell", true],
  [{ type: "fileChange", changes: [{ path: "a.ts" }], status: "declined" }, "fileChange", true],
  [{ type: "mcpToolCall", server: "docs", tool: "find", status: "completed" }, "docs/find", false],
  [{ type: "dynamicToolCall", tool: "deploy", success: false }, "deploy", true],
  [{ type: "webSearch", query: "effect" }, "webSearch", false],
])("%j is a tool call and its result, even if its start was missed", (fields, name, isError) => {
  const { items } = feed([rootStarted(), spawned("a"), item("completed", "a", { id: "call", ...fields })])
  expect(items).toMatchObject([
    { kind: "tool_call", id: "call", name },
    { kind: "tool_result", id: "call", isError },
  ])
})
