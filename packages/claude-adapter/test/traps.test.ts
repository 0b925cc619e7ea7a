import { expect, test } from "vitest"
import { claude } from "../src/index.ts"
import { feed, recording, until } from "./support.ts"

test.each([
  ["stop-task", "lines after the end revive nothing", ["running", "interrupted"]],
  ["fail-retries-exhausted", "a tool result that says completed hides no failure", ["running", "failed"]],
  ["interrupt-foreground", "an error result after a stop is no failure", ["running", "interrupted"]],
  ["max-turns", "the turn limit is a completion", ["running", "completed"]],
  ["moved-to-background", "async_launched is no end", ["running", "completed"]],
  ["send-message-running", "a message to a running child starts no run", ["running", "completed"]],
  ["send-message-resume", "a message to a finished child does", ["running", "completed", "running", "completed"]],
  ["child-own-shell", "completed may be interim", ["running", "completed", "waiting", "running", "completed"]],
  ["child-own-shell-stopped", "a stop while it waits interrupts", ["running", "completed", "waiting", "interrupted"]],
])("%s: %s", (name, _, statuses) => {
  const { history, connection } = feed(recording(name))
  connection.end()
  expect(history("status")).toEqual(statuses)
})

test("a tree has not settled while a completed child's shell runs", () => {
  const frames = recording("child-own-shell")
  const notified = feed(until(frames, ({ subtype }) => subtype === "task_notification"))
  expect(notified.child().status).toBe("completed")
  expect(notified.rollcall.isSettled(notified.child().rootId)).toBe(false)
  expect(feed(until(frames, ({ state }) => state === "idle")).child().waitingOn).toBe("background")
})

test("the root's result ends no background child", () => {
  expect(feed(until(recording("background"), ({ type }) => type === "result")).child().status).toBe("running")
})

test("a parent's end ends no background grandchild", () => {
  const { child } = feed(until(recording("nested-background"), ({ subtype }) => subtype === "task_notification"))
  expect([child(0), child(1)]).toMatchObject([{ status: "completed" }, { status: "running", parentId: child(0).id }])
})

test("/clear changes the session id, and the root stays", () => {
  const frames = recording("clear")
  const sessions = [...new Set(frames.flatMap(({ session_id }) => session_id ?? []))]
  expect(sessions).toHaveLength(2)
  expect([...new Set(feed(frames).tags.flatMap(({ rootId }) => rootId ?? []))]).toEqual([sessions[0]])
})

test.each(["sigkill-background", "sigkill-foreground", "sigterm"])("%s: only the exit ends the child", (name) => {
  const { child, connection } = feed(recording(name))
  expect(child().status).toBe("running")
  connection.end("process_exited")
  expect(child()).toMatchObject({ status: "interrupted", cause: "process_exited", inferred: true })
})

test("a resumed session confirms the end of its child, restarts it, and lists it once", () => {
  const { rollcall, connection, history } = feed(recording("send-message-after-restart"))
  connection.end("process_exited")
  const resumed = rollcall.attach(claude, { time: "wire" })
  for (const frame of recording("claude-send-message-after-restart", "resumed")) resumed.push(frame)
  expect(history("cause")).toEqual([null, "process_exited", "reported", null, "reported"])
  expect(rollcall.list()).toMatchObject([{ status: "completed", run: 2, result: "Report from a." }])
})

test.each(["background-bash", "spawn-rejected"])("%s has no subagent", (name) => {
  expect(feed(recording(name)).events).toEqual([])
})

test("a shell's lines are its owner's from the first, and foreign if the child that owns it is not named", () => {
  const line = { type: "system", session_id: "s", task_id: "b1" }
  const tagsOf = (fields: object) =>
    feed([
      { ...line, subtype: "task_started", task_type: "local_bash", ...fields },
      { ...line, subtype: "task_notification", status: "completed" },
    ]).tags.map(({ owner }) => owner)
  expect(tagsOf({})).toEqual(["root", "root"])
  expect(tagsOf({ owned_by_subagent: true })).toEqual(["foreign", "foreign"])
})
