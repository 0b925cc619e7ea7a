import { expect, test } from "vitest"
import { ended, init, list, result, started } from "./frames.ts"
import { feed } from "./support.ts"

const play = (...frames: Array<object>) => feed([init(), ...frames].map((frame) => ({ ...frame, session_id: "s" })))
function playAll(...frames: Array<object>) {
  const fed = play(...frames)
  fed.connection.end()
  return fed
}

const says = (id: string | undefined, block: object, message = {}, more = {}) => ({
  type: "assistant",
  agent_id: id,
  message: {
    id: JSON.stringify(block),
    model: "m",
    content: [block],
    usage: { input_tokens: 9, output_tokens: 0 },
    ...message,
  },
  ...more,
})
const text = (words: string) => ({ type: "text", text: words })
const apiError = (id: string, words: string, error = "server_error") =>
  says(id, text(words), { model: "<synthetic>" }, { error })
const spawn = says(undefined, { type: "tool_use", id: "call", name: "Agent", input: { description: "Job" } })
const returns = (details: object, callId = "call") => ({
  type: "user",
  message: { content: [{ type: "tool_result", tool_use_id: callId, content: "" }] },
  tool_use_result: details,
})
const patch = (id: string, status: string) => ({ ...ended(id), subtype: "task_updated", patch: { status } })
const old = { run_id: undefined, tool_use_id: "call" }

test("a grandchild keeps its parent when the list drops it, though the parent shows late", () => {
  const entry = { task_id: "b", run_id: "b-1", task_type: "local_agent" }
  const { rollcall } = play(list({ ...entry, parent_task_id: "a" }), ended("a"), list(entry), started("a"))
  expect(rollcall.get("b")?.parentId).toBe("a")
})

test.each([
  ["an API error", apiError("a", "Overloaded"), "Overloaded"],
  ["the output limit", apiError("a", "Too much output", "max_output_tokens"), "Too much output"],
  ["a message that was cut off", says("a", text("Half"), { stop_reason: "max_tokens" }), "output tokens"],
])("a child that ends on %s has failed, whatever Claude calls it", (_, last, error) => {
  for (const end of [patch("a", "completed"), ended("a")]) {
    const failed = { status: "failed", result: null, error: expect.stringContaining(error) }
    expect(playAll(started("a"), last, end).child()).toMatchObject(failed)
  }
})

test("an error does not count once the child has recovered, or in its next run", () => {
  const failing = [started("a"), apiError("a", "Overloaded")]
  expect(play(...failing, says("a", text("found")), ended("a")).child().status).toBe("completed")
  const again = [started("a", { run_id: "a-2" }), { ...ended("a"), run_id: "a-2" }]
  expect(play(...failing, ended("a"), ...again).history("status")).toEqual([
    "running",
    "failed",
    "running",
    "completed",
  ])
})

test("an API error that only the summary shows is a failure, and a report about one is not", () => {
  const end = ended("a", "completed", "API Error: 500")
  expect(play(started("a"), end).child().status).toBe("failed")
  expect(play(started("a"), { ...end, usage: { total_tokens: 900 } }).child().status).toBe("completed")
})

test.each([
  [0, { status: "failed", error: "Credit is too low", result: null }],
  [900, { status: "completed", result: "Credit is too low" }],
])("a call that returns %i tokens as completed", (totalTokens, outcome) => {
  const back = returns({ status: "completed", agentId: "a", content: [text("Credit is too low")], totalTokens })
  const start = started("a", { ...old, is_backgrounded: false, description: "Job" })
  expect(play(spawn, start, { ...ended("a", "completed", "Job"), ...old }, back).child()).toMatchObject(outcome)
  expect(playAll(spawn, back).child()).toMatchObject(outcome)
})

test("a report that was handed back is the result, and its stub never is", () => {
  const handback = says("a", { type: "tool_use", id: "h", name: "SubagentHandback", input: { message: "Two bugs." } })
  const refused = {
    type: "user",
    agent_id: "a",
    message: { content: [{ type: "tool_result", tool_use_id: "h", is_error: true }] },
  }
  const stub = ended("a", "completed", `This agent's report was delivered to you as a message from "a".`)
  expect(play(started("a"), handback, stub).child().result).toBe("Two bugs.")
  expect(play(started("a"), stub).child()).toMatchObject({ status: "completed", result: null })
  expect(play(started("a"), handback, refused, ended("a")).child().result).toBe("found")
})

test("a title is no result, unless the child really said it", () => {
  const [start, end] = [started("a", { description: "Job" }), ended("a", "completed", "Job")]
  expect(play(start, end).child()).toMatchObject({ status: "completed", result: null })
  expect(play(start, { ...end, report_message_uuids: ["m"] }).child().result).toBe("Job")
})

test.each([
  [{ task: { task_id: "a", task_type: "local_agent", status: "completed", output: "Fine." } }, "completed", "Fine."],
  [{ task: { task_id: "a", task_type: "local_agent", status: "running", output: "So far" } }, "unknown", null],
  [{ message: "Stopped.", task_id: "a", task_type: "local_agent" }, "interrupted", null],
])("with no notification, the tool's result %j leaves it %s", (details, status, said) => {
  expect(playAll(started("a"), returns(details, "other")).child()).toMatchObject({ status, result: said, run: 1 })
})

test("a notification before its receipt ends the one run", () => {
  const receipt = returns({ status: "async_launched", agentId: "a" })
  const { child, diagnostics } = playAll(spawn, { ...ended("a"), ...old }, receipt)
  expect(child()).toMatchObject({ status: "completed", run: 1, result: "found", name: "Job" })
  expect(diagnostics).toEqual([])
})

test("a resumed process lists the agents that it closes, and nothing else", () => {
  const closed = (id: string, type?: string) => ({
    ...ended(id, "stopped", `Background agent "Job ${id}" didn't finish`),
    run_id: undefined,
    reason: "unfinished_at_resume",
    task_type: type,
  })
  const frames = [closed("a", "local_agent"), closed("shell"), closed("__orphan_summary__:agent", "local_agent")]
  const { rollcall } = play(...frames, result())
  expect(rollcall.list()).toMatchObject([{ id: "a", name: "Job a", status: "interrupted", cause: "reported" }])
  expect(rollcall.isSettled("s")).toBe(true)
})

test("a paused task waits, and then goes on in the same run", () => {
  const { history, child } = play(started("a"), patch("a", "paused"), list(), patch("a", "running"), ended("a"))
  expect(history("status")).toEqual(["running", "waiting", "running", "completed"])
  expect(child().run).toBe(1)
})

test("a teammate is listed once, and is done when it says that it is idle", () => {
  const spawned = returns({ status: "teammate_spawned", agent_id: "qa@team", name: "qa" })
  const notice = '<teammate-message teammate_id="qa">\n{"type":"idle_notification","from":"qa"}\n</teammate-message>'
  const task = started("t", { task_type: "in_process_teammate" })
  const { rollcall, diagnostics } = playAll(spawn, task, spawned, { type: "user", message: { content: notice } })
  expect(rollcall.list()).toMatchObject([{ id: "t", name: "qa", spawnCallId: "call", status: "completed" }])
  expect(diagnostics).toEqual([])
  expect(playAll(spawn, spawned).diagnostics).toMatchObject([{ code: "unlisted_child" }])
})

test("a notice's text ends a child that has no task lines, before or after its receipt, and no other", () => {
  const tags =
    '<task-id>a</task-id><status>completed</status><summary>Agent "Job" finished</summary><result>Fine.</result>'
  const notice = { type: "user", message: { content: `<task-notification>${tags}</task-notification>` } }
  const receipt = returns({ status: "async_launched", agentId: "a" })
  const done = { status: "completed", result: "Fine.", run: 1 }
  expect([play(spawn, receipt, notice).child(), play(spawn, notice, receipt).child()]).toMatchObject([done, done])
  expect(play(spawn, started("a"), receipt, notice).child().status).toBe("running")
})

test("Claude's words for an empty reply are no result", () => {
  const content = [text("(Subagent completed but returned no output.)")]
  const { child } = playAll(spawn, returns({ status: "completed", agentId: "a", content }))
  expect(child()).toMatchObject({ status: "completed", result: null })
})
