import { expect, test } from "vitest"
import { rootStarted, spawned, turn } from "./frames.ts"
import { feed, recording, until } from "./support.ts"

test.each([
  ["v2-fail", "a failure that the parent's thread never shows", ["pending", "running", "failed"]],
  ["v2-child-interrupt", "an interrupt that the parent's thread never shows", ["pending", "running", "interrupted"]],
  ["v2-message-finished-child", "a message starts no run", ["pending", "running", "completed"]],
  ["v2-interrupt-finished-child", "an interrupt after the end changes nothing", ["pending", "running", "completed"]],
  ["v1-close", "closing a finished child keeps its outcome", ["pending", "running", "completed"]],
  ["v1-close-running", "closeAgent's stale `running` revives nothing", ["pending", "running", "interrupted"]],
  ["v1-archive-parent", "archiving the parent interrupts", ["pending", "running", "interrupted"]],
  ["v1-retry", "an error that is retried is no end", ["pending", "running", "completed"]],
  ["v2-followup", "a follow-up is a new run", ["pending", "running", "completed", "running", "completed"]],
  [
    "v1-fail-then-followup",
    "sendInput's stale `errored` fails nothing",
    ["pending", "running", "failed", "running", "completed"],
  ],
])("%s: %s", (name, _, statuses) => {
  expect(feed(recording(name)).history("status")).toEqual(statuses)
})

test.each(["v1-outlive", "v1-parent-fails", "v2-parent-interrupt"])("%s: the parent's end ends no child", (name) => {
  const { child, rollcall, tags } = feed(until(recording(name), ({ method }) => method === "turn/completed"))
  expect(tags.at(-1)?.owner).toBe("root")
  expect(child().status).toBe("running")
  expect(rollcall.isSettled(child().rootId)).toBe(false)
})

test("a child that messages its parent does not become its parent", () => {
  const { rollcall, diagnostics } = feed(recording("v2-child-messages-parent"))
  expect(rollcall.list()).toMatchObject([{ name: "alpha", parentId: null }])
  expect(diagnostics).toEqual([])
})

test.each(["v1-review", "v1-wait-unknown-id", "v2-ws-observer.observer"])("%s has no subagent", (name) => {
  expect(feed(recording(name)).events).toEqual([])
})

test.each(["v1-sigkill", "v1-sigterm", "v1-stdin-eof", "v2-sigkill"])("%s: only the exit ends the child", (name) => {
  const { rollcall, connection } = feed(recording(name))
  expect(rollcall.list().at(-1)?.status).toBe("running")
  connection.end("process_exited")
  expect(rollcall.list().at(-1)).toMatchObject({ status: "interrupted", cause: "process_exited", inferred: true })
})

test("with no turn/completed for an unsubscribed child, idle ends it as inferred", () => {
  const { child, connection } = feed(recording("v2-unsubscribe-child"))
  connection.end()
  expect(child()).toMatchObject({ status: "completed", cause: "idle", inferred: true, usage: { complete: false } })
})

test.each(["v1-fail", "v2-fail"])("%s: an end before the registration is replayed once", (name) => {
  const frames = recording(name)
  const spawns = frames.filter(({ params }) => params?.item?.kind === "started" || params?.item?.tool === "spawnAgent")
  const { events, connection } = feed(frames.filter((frame) => !spawns.includes(frame)))
  expect(events).toEqual([])
  for (const frame of spawns) connection.push(frame)
  expect(events).toMatchObject([
    { type: "started" },
    { type: "ended", subagent: { status: "failed", error: expect.stringContaining("invalid_request") } },
  ])
})

test.each([
  ["the idle of loading a thread does not complete its killed run", [], "unknown"],
  ["an idle after the one of loading still ends a run", [statusOfChild("idle"), statusOfChild("active")], "completed"],
  ["a stale `notLoaded` hides no idle after work", [turn("started", "child")], "completed"],
])("%s", (_, between, status) => {
  const read = { id: 1, result: { thread: { id: "child", parentThreadId: "root", status: { type: "notLoaded" } } } }
  const before = [rootStarted(), spawned("child"), turn("started", "child")]
  const { child, connection } = feed([...before, read, ...between, statusOfChild("idle")])
  connection.end()
  expect(child().status).toBe(status)
})

function statusOfChild(type: string) {
  return { method: "thread/status/changed", params: { threadId: "child", status: { type } } }
}
