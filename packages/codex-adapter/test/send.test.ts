import { setImmediate } from "node:timers/promises"
import { manualClock, SendRefused } from "@agent-rollcall/core"
import { expect, test } from "vitest"
import { answers, attach, frames, isFirstEnd, server, WORKER } from "./panel.ts"
import { recording, until } from "./support.ts"

const working = until(frames, ({ method }) => method === "turn/plan/updated")
const finished = until(frames, isFirstEnd)
const input = [{ type: "text", text: "More." }]
const accept = () => ({})
const shownAs = (type: string) => () => ({ thread: { ...answers.thread, status: { type } } })

function setUp(some: typeof frames, handlers: Parameters<typeof server>[0]) {
  const codex = server({ "thread/read": shownAs("idle"), ...handlers })
  const clock = manualClock()
  const attached = attach({ clock }, codex.request)
  attached.push(some)
  codex.calls.length = 0
  return { ...codex, ...attached, clock }
}

test("a child at work is steered in its turn", async () => {
  const { rollcall, calls } = setUp(working, { "turn/steer": accept })
  await rollcall.send(WORKER, "More.")
  expect(calls).toEqual([["turn/steer", { threadId: WORKER, expectedTurnId: working.at(-1).params.turnId, input }]])
})

test.each([
  ["has ended", finished, "idle", ["thread/read"]],
  ["has just ended", working, "idle", ["turn/steer", "thread/read"]],
  ["is not loaded", finished, "notLoaded", ["thread/read", "thread/resume"]],
])("a child that %s gets a new turn", async (_, some, status, before) => {
  const handlers = { "thread/read": shownAs(status), "thread/resume": shownAs("idle"), "turn/start": accept }
  const { rollcall, calls, methods } = setUp(some, handlers)
  await rollcall.send(WORKER, "More.")
  expect([methods(), calls.at(-1)?.[1]]).toEqual([[...before, "turn/start"], { threadId: WORKER, input }])
})

test("a child that is closed at the last moment is loaded, and messages keep their order", async () => {
  const taken: Array<unknown> = []
  let isLoaded = false
  const { rollcall } = setUp(finished, {
    "thread/resume": () => ((isLoaded = true), shownAs("idle")()),
    "turn/start": (params) => (isLoaded ? taken.push(params.input) : Promise.reject(new Error("thread not found: x"))),
  })
  await Promise.all([rollcall.send(WORKER, "One."), rollcall.send(WORKER, "Two.")])
  expect(taken).toMatchObject([[{ text: "One." }], [{ text: "Two." }]])
})

test("a message waits for a turn that has failed to be over", async () => {
  const failing = recording("v1-fail")
  const upToError = until(failing, ({ method }) => method === "error")
  const { rollcall, push, clock, methods } = setUp(upToError, { "turn/start": accept })
  const sending = rollcall.send(upToError.at(-1).params.threadId, "More.")
  await setImmediate()
  expect(methods()).toEqual(["thread/read"])
  push(failing.slice(upToError.length))
  clock.advance(10)
  await sending
  expect(methods()).toEqual(["thread/read", "turn/start"])
})

test.each([
  ["v1-single", true],
  ["v2-single", false],
])("the first event of a child in %s says whether it takes input, with no answer from Codex", (name, send) => {
  const { rollcall, push } = attach({}, () => new Promise(() => {}))
  const told: Array<boolean> = []
  rollcall.subscribe(({ subagent }) => told.push(subagent.can.send))
  push(recording(name))
  expect([...new Set(told)]).toEqual([send])
})

test("a child of version 2 is refused with the reason, and is not loaded for that", async () => {
  const source = { subAgent: { thread_spawn: { parent_thread_id: "root", agent_path: "/root/alpha" } } }
  const { rollcall, methods } = setUp(recording("v2-single"), {
    "thread/read": ({ threadId: id }) => ({ thread: { id, source, status: { type: "notLoaded" } } }),
  })
  const refusal = await rollcall.send(rollcall.list()[0].id, "More.").catch((error) => error)
  expect(refusal).toBeInstanceOf(SendRefused)
  expect([refusal.message, methods()]).toEqual([expect.stringContaining("multi-agent version 2"), ["thread/read"]])
})
