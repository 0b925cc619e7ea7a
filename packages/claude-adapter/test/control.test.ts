import { createRollcall, manualClock } from "@agent-rollcall/core"
import { setImmediate as flush } from "node:timers/promises"
import { describe, expect, it } from "vitest"
import { claude } from "../src/index.ts"
import { ended, init, list, result, started } from "./frames.ts"

function attach(...frames: Array<object>) {
  const clock = manualClock()
  const rollcall = createRollcall({ clock })
  const requests: Array<object> = []
  const connection = rollcall.attach(claude, {
    request: async (subtype, params) => requests.push({ subtype, ...params }),
  })
  const push = (...more: Array<object>) => more.forEach((frame) => connection.push({ session_id: "root", ...frame }))
  push(...frames)
  const initialize = (fields: object) =>
    connection.sent({ type: "control_request", request: { subtype: "initialize", ...fields } })
  /** How long the tree takes to settle if nothing more comes. */
  function wait() {
    const from = clock.now()
    while (!rollcall.isSettled("root") && clock.now() - from < 5000) clock.advance(50)
    return clock.now() - from
  }
  return { rollcall, connection, clock, requests, push, initialize, wait }
}

const woken = (text: string) => result(text, { origin: { kind: "task-notification" } })
const aborted = result("", { terminal_reason: "aborted_streaming" })
const toolResult = { type: "user", message: { content: [{ type: "tool_result", tool_use_id: "call" }] } }
const shell = (id: string, more = {}) => started(id, { task_type: "local_bash", ...more })
const queued = { type: "command_lifecycle", command_uuid: "p", state: "queued" }

describe("a root that Claude may wake", () => {
  it.each([
    ["no child", 0, [result()]],
    ["a foreground child", 0, [started("a", { is_backgrounded: false }), ended("a"), result()]],
    ["an end after the turn", 2000, [started("a"), result(), ended("a")]],
    ["an end late in the turn", 2000, [started("a"), ended("a"), result()]],
    ["an end that a tool result followed", 250, [started("a"), ended("a"), toolResult, result()]],
    ["a stopped child", 250, [started("a"), result(), ended("a", "stopped")]],
    ["the end of its own shell", 2000, [list(shell("s")), shell("s"), result(), ended("s")]],
    ["the woken turn", 0, [started("a"), result(), ended("a"), init("2"), woken("x")]],
    [
      "one of two woken turns",
      2000,
      [started("a"), started("b"), ended("a"), ended("b"), result(), init("2"), woken("")],
    ],
    ["a turn with a prompt queued behind it", 2000, [queued, result()]],
  ])("settles after %s in %i ms", (_, ms, frames) => {
    expect(attach(init(), ...frames).wait()).toBe(ms)
  })

  it("settles at once when the connection ends", () => {
    const { connection, wait } = attach(init(), started("a"), result(), ended("a"))
    connection.end("process_exited")
    expect(wait()).toBe(0)
  })

  it("does not hold a Stop for the whole grace", async () => {
    const { rollcall, wait } = attach(init(), started("a"), result(), ended("a"))
    const stopping = rollcall.stop("root")
    await flush()
    expect(wait()).toBe(250)
    expect((await stopping).unconfirmed).toEqual([])
  })

  it("is interrupted again if a stopped child wakes it", async () => {
    const { rollcall, requests, push, wait } = attach(init(), started("a"), result())
    const stopping = rollcall.stop("root")
    push(ended("a", "stopped"))
    await flush()
    push(init("2"), aborted)
    wait()
    expect(await stopping).toEqual({ confirmed: ["root", "a"], unconfirmed: [] })
    const interrupt = { subtype: "interrupt", cancel_queued: true }
    expect(requests).toEqual([interrupt, { subtype: "stop_task", task_id: "a" }, interrupt])
  })
})

it("stops the shells of a tree that has settled", async () => {
  const { rollcall, requests } = attach(init(), list(shell("s")), shell("s"), result())
  await rollcall.stop("root")
  expect(requests).toContainEqual({ subtype: "stop_task", task_id: "s" })
})

it("stops one turn only if the first initialize spared the others", async () => {
  const late = attach(init())
  late.initialize({})
  late.initialize({ perTaskStopAffordance: true })
  await expect(late.rollcall.stop("root", { scope: "turn" })).rejects.toMatchObject({ _tag: "StopRefused" })

  const { rollcall, initialize, push, requests } = attach(init(), shell("old"), result(), init("2"), shell("new"))
  initialize({ perTaskStopAffordance: true })
  push(list(shell("old"), shell("new")))
  const stopping = rollcall.stop("root", { scope: "turn" })
  push(aborted)
  await stopping
  expect(requests).toEqual([{ subtype: "interrupt" }, { subtype: "stop_task", task_id: "new" }])
})

it("catches up with the app's own hooks, and ends whoever the list has dropped", async () => {
  const { rollcall, connection, initialize, push, requests, clock } = attach(init(), started("a"), started("b"))
  const hooks = { PreToolUse: [{ hookCallbackIds: ["mine"] }] }
  initialize({ hooks })
  await connection.catchUp()
  push(list(started("b")))
  clock.advance(2000)
  expect(requests).toEqual([{ subtype: "initialize", hooks }])
  expect(rollcall.list().map(({ status }) => status)).toEqual(["unknown", "running"])
})

it("ends a turn that ended in the gap, with its foreground child", async () => {
  const clock = manualClock()
  const rollcall = createRollcall({ clock })
  const connection = rollcall.attach(claude, { request: async () => ({ session_state: "idle" }) })
  for (const frame of [init(), started("a", { is_backgrounded: false })])
    connection.push({ session_id: "root", ...frame })
  await connection.catchUp()
  clock.advance(2000)
  expect([connection.turn("root")?.status, rollcall.get("a")?.status]).toEqual(["unknown", "unknown"])
})

describe("a child whose task_started was missed", () => {
  const block = { type: "tool_use", id: "call", name: "Agent", input: { description: "Job" } }
  const agentCall = { type: "assistant", message: { content: [block] } }
  const listed = list({ task_id: "a", run_id: "a-1", task_type: "local_agent", description: "Job" })

  it("is found in the list that follows a catch-up", async () => {
    const { rollcall, connection, push } = attach(init(), agentCall)
    await connection.catchUp()
    push(listed)
    expect(rollcall.get("a")).toMatchObject({ name: "Job", status: "running" })
  })

  it("is not awaited for a call that comes after its task", () => {
    const nextRun = list({ task_id: "a", run_id: "a-2", task_type: "local_agent", description: "Job" })
    const { rollcall } = attach(init(), started("a", { tool_use_id: "call" }), agentCall, ended("a"), nextRun)
    expect(rollcall.get("a")).toMatchObject({ run: 2, status: "running" })
  })

  it("does not take the notice of its interruption for its prompt", () => {
    const message = { content: "[Request interrupted by user]" }
    const notice = { type: "user", parent_tool_use_id: "call", agent_id: "a", message }
    expect(attach(init(), agentCall, notice).rollcall.list()).toEqual([])
  })

  it("is found in a list once its call has returned", () => {
    expect(attach(init(), agentCall, listed).rollcall.get("a")).toBeUndefined()
    expect(attach(init(), agentCall, toolResult, listed).rollcall.get("a")?.name).toBe("Job")
  })
})
