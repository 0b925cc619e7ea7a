import { expect, test } from "vitest"
import { feed, recording } from "./support.ts"

test.each(["foreground", "background"])("%s gives the name, role, model, prompt, call and root's turn", (name) => {
  const frames = recording(name)
  const init = frames.find(({ subtype }) => subtype === "init")
  expect(feed(frames).child()).toMatchObject({
    provider: "claude",
    rootId: init.session_id,
    rootTurnId: init.uuid,
    name: "Job a",
    role: "general-purpose",
    model: "claude-sonnet-4-5",
    prompt: "[[actor:a]] Do job a.",
    spawnCallId: "toolu_a",
    result: "Report from a.",
  })
})

test.each([
  ["permission", [null, "Writing out.txt", "Running Shell a_touch", null]],
  ["retry", [null, "Reading notes.txt", "Retrying (1 of 10): overloaded", "Retrying (2 of 10): overloaded", null]],
])("%s shows the current activity, which never becomes the name", (name, activities) => {
  const { history } = feed(recording(name))
  expect(history("activity")).toEqual(activities)
  expect(history("name")).toEqual(["Job a"])
})

test("total_tokens is the context's size; spend counts each message once, and is never complete", () => {
  expect(feed(recording("foreground")).child()).toMatchObject({
    contextTokens: 17_929,
    steps: 3,
    toolCalls: 3,
    usage: { inputTokens: 37_800, incompleteReason: "partly_reported" },
  })
})

test("a child's items are its own, and a result has the id of its call", () => {
  expect(feed(recording("permission")).items).toMatchObject([
    { kind: "text", role: "user", text: "[[actor:a]] Do job a." },
    { kind: "tool_call", id: "toolu_a_write", name: "Write", input: { content: "x\n" } },
    { kind: "request", reason: "approval", callId: "toolu_a_write", summary: "Write: out.txt" },
    { kind: "tool_result", id: "toolu_a_write", isError: false },
    { kind: "tool_call", id: "toolu_a_touch", name: "Bash" },
    { kind: "request", callId: "toolu_a_touch" },
    { kind: "tool_result", id: "toolu_a_touch", output: "No.", isError: true },
  ])
  expect(feed(recording("background")).items.at(-1)).toMatchObject({
    kind: "text",
    role: "assistant",
    text: "Report from a.",
  })
})

test("a forked skill ends with the result of its call, not the title in its notification", () => {
  expect(feed(recording("forked-skill")).ends()).toMatchObject([
    { subagent: { name: "/demo", result: "Report from a." } },
  ])
})

test("a workflow's agents are its children", () => {
  const { rollcall, child } = feed(recording("workflow"))
  expect(rollcall.list()).toMatchObject([
    { name: "Two jobs", role: "workflow", parentId: null, status: "completed" },
    { name: "job-a", parentId: child().id, result: "Report from a.", toolCalls: 1 },
    { name: "job-b", parentId: child().id, result: "Report from b." },
  ])
})

test("a stopped workflow interrupts the agent that was working, and one that had failed stays failed", () => {
  const statuses = feed(recording("workflow-stopped"))
    .rollcall.list()
    .map(({ status }) => status)
  expect(statuses).toEqual(["interrupted", "failed", "interrupted"])
})
