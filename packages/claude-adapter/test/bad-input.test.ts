import { expect, test } from "vitest"
import { feed } from "./support.ts"

const task = { type: "system", session_id: "s", task_id: "a1", run_id: "r1" }

const around = (frame: unknown) =>
  feed([
    { ...task, subtype: "task_started", task_type: "local_agent", is_backgrounded: true },
    frame,
    { ...task, subtype: "task_notification", status: "completed", summary: "Done." },
  ])

test.each([
  [{ ...task, subtype: "task_started", task_id: 7 }, "task_id"],
  [{ ...task, subtype: "task_updated" }, "patch is missing"],
  [{ ...task, subtype: "task_notification", status: "odd" }, "status"],
  [{ ...task, subtype: "task_progress", usage: { tool_uses: "many" } }, "usage.tool_uses"],
  [{ type: "system", session_id: "s", subtype: "background_tasks_changed", tasks: null }, "tasks"],
  [{ type: "assistant", session_id: "s", agent_id: "a1" }, "message is missing"],
  [{ type: "control_request", request: { subtype: "can_use_tool" } }, "request_id is missing"],
  [null, "not an object"],
])("%j gives a diagnostic, and the rest counts", (frame, cause) => {
  const { diagnostics, rollcall } = around(frame)
  expect(diagnostics).toEqual([
    { code: "invalid_frame", provider: "claude", line: 2, message: expect.stringContaining(cause) },
  ])
  expect(rollcall.list()).toMatchObject([{ status: "completed", run: 1, result: "Done." }])
})

test.each([
  [{ ...task, subtype: "task_future" }, "child"],
  [{ ...task, subtype: "task_updated", patch: { status: "dreaming" } }, "child"],
  [{ ...task, subtype: "task_started", task_id: "m1", task_type: "mcp_task" }, "root"],
  [{ type: "constructor", session_id: "s" }, "root"],
  [{ type: "keep_alive" }, "connection"],
])("%j passes in silence, tagged %s", (frame, owner) => {
  const { diagnostics, tags, events } = around(frame)
  expect(diagnostics).toEqual([])
  expect(tags[1]?.owner).toBe(owner)
  expect(events).toEqual(around({}).events)
})
