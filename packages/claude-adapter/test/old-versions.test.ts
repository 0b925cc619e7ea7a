import { expect, test } from "vitest"
import { feed, recording } from "./support.ts"

const NEWER_FIELDS = ["run_id", "agent_id", "parent_task_id", "spawn_depth", "waiting_task_ids", "written_at"]

const aged = (name: string) =>
  JSON.parse(JSON.stringify(recording(name), (key, value) => (NEWER_FIELDS.includes(key) ? undefined : value)))

function endsOf(frames: Array<unknown>) {
  const ends = feed(frames).ends()
  return ends.map(({ subagent: { id, parentId, status, run, result, error } }) => ({
    id,
    parentId,
    status,
    run,
    result,
    error,
  }))
}

test.each([
  "foreground",
  "background",
  "parallel",
  "nested",
  "nested-background",
  "fail-retries-exhausted",
  "stop-task",
  "send-message-resume",
  "child-own-shell",
])("%s has the same ends with no run ids and no agent ids", (name) => {
  const expected = endsOf(recording(name))
  expect(expected).not.toEqual([])
  expect(endsOf(aged(name))).toEqual(expected)
})

test("a child's line is tied to it by its call, and is foreign until the call is known", () => {
  const frames = aged("foreground")
  const line = frames.find(({ parent_tool_use_id }) => parent_tool_use_id)
  const { connection, child } = feed(frames)
  expect(connection.push(line)).toMatchObject({ owner: "child", subagentId: child().id })
  expect(feed([line]).tags).toMatchObject([{ owner: "foreign" }])
})

test("when the notification only repeats the title, `ended` waits for the tool's result", () => {
  const task = { type: "system", session_id: "s", task_id: "a1", tool_use_id: "call" }
  const { connection, ends } = feed([
    { ...task, subtype: "task_started", task_type: "local_agent", description: "Count files" },
    { ...task, subtype: "task_notification", status: "completed", summary: "Count files" },
  ])
  expect(ends()).toEqual([])
  connection.push({
    type: "user",
    session_id: "s",
    message: { content: [{ type: "tool_result", tool_use_id: "call" }] },
    tool_use_result: { status: "completed", agentId: "a1", content: [{ type: "text", text: "Nine." }] },
  })
  expect(ends()).toMatchObject([{ subagent: { result: "Nine.", cause: "reported" } }])
})

test("a second notification opens no run, unless that run's start follows", () => {
  const task = { type: "system", session_id: "s", task_id: "a1", tool_use_id: "call" }
  const start = (uuid: string) => ({ ...task, uuid, subtype: "task_started", task_type: "local_agent" })
  const end = (uuid: string) => ({ ...task, uuid, subtype: "task_notification", status: "completed" })
  const { connection, child } = feed([start("1"), end("2"), end("4")])
  expect(child()).toMatchObject({ status: "completed", run: 1 })
  connection.push(start("3"))
  expect(child()).toMatchObject({ status: "completed", run: 2 })
})
