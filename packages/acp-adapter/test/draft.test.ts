import { expect, test } from "vitest"
import { setUp } from "./support.ts"

/** The draft is in no schema of the SDK's, so its frames are pushed unchecked. */
function draft() {
  const scene = setUp("v1")
  const tell = (sessionUpdate: string, fields: object, sessionId = "root") =>
    scene.connection.push({
      method: "session/update",
      params: { sessionId, update: { sessionUpdate, subagentSessionId: "kid", ...fields } },
    })
  return {
    ...scene,
    spawn: (more = {}, parent?: string) => tell("subagent_spawned", { name: "Kid", task: "Look.", ...more }, parent),
    end: (state: string, more = {}) => tell("subagent_state_update", { state, ...more }),
  }
}

test.each([
  ["completed", { status: "completed", cause: "reported", result: "Found it." }],
  ["failed", { status: "failed", cause: "reported", result: null }],
  ["cancelled", { status: "interrupted", cause: "reported", result: null }],
  ["disconnected", { status: "unknown", cause: "lost_sight" }],
  ["_paused", { status: "running" }],
])("a child works from its spawn until it is %s", (state, outcome) => {
  const { spawn, end, say, child, clock, diagnostics } = draft()
  spawn()
  expect(child()).toMatchObject({ status: "running", name: "Kid", prompt: "Look." })
  say("kid", "Found it.")
  end(state)
  clock.advance(2000)
  expect(child()).toMatchObject({ ...outcome, run: 1 })
  expect(diagnostics).toEqual([])
})

test("a spawn that comes late or twice reopens nothing, and silence is no result", () => {
  const { spawn, end, child, events } = draft()
  end("completed")
  spawn()
  spawn()
  end("completed")
  expect(child()).toMatchObject({ status: "completed", run: 1, name: "Kid", result: null })
  expect(events.filter((event) => event.startsWith("ended"))).toEqual(["ended completed"])
})

test("a grandchild is listed under its parent, with the call that Cursor names", () => {
  const { spawn, rollcall } = draft()
  spawn()
  spawn({ subagentSessionId: "grandkid", _meta: { cursor: { toolCallId: "call" } } }, "kid")
  expect(rollcall.get("grandkid")).toMatchObject({ parentId: "kid", spawnCallId: "call" })
})

test("a spawn of another shape is told of", () => {
  const { spawn, connection, diagnostics } = draft()
  spawn({ subagentSessionId: undefined, child: "kid" })
  connection.end("process_exited")
  expect(diagnostics.map(({ code }) => code)).toEqual(["invalid_frame", "unlisted_child"])
})
