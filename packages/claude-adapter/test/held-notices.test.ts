import { createRollcall } from "@agent-rollcall/core"
import { expect, test } from "vitest"
import { Gate } from "../src/live/gate.ts"
import { ended, init, result, started } from "./frames.ts"

const NOTICE = { prompt: "<task-notification>a was stopped</task-notification>" }
const usage = { input_tokens: 100, output_tokens: 10 }
const FINISHED = { id: "first", status: "completed", result: "Done.", usage: { inputTokens: 100, complete: true } }

const aborted = (requests: number) =>
  result("", {
    uuid: "aborted",
    is_error: true,
    terminal_reason: "aborted_streaming",
    num_turns: requests,
    usage: { input_tokens: 0, output_tokens: 0 },
  })

/** A Stop is under way, and has ended the root's background child. */
function stopping(isRootDone = true) {
  const rollcall = createRollcall({ limits: { graceMs: 400 } })
  const gate = new Gate()
  const asked: Array<string> = []
  const connection = rollcall.attach(gate.adapter, { request: async (subtype) => asked.push(subtype) })
  gate.isInPlace = true
  gate.tell = (note) => connection.sent(note)
  function push(...frames: Array<object>): void {
    for (const frame of frames) {
      connection.push({ ...frame, session_id: "s" })
      gate.afterFrame({ ...frame }, connection)
    }
  }
  push(init("first"), started("a"), ...(isRootDone ? [result("Done.", { usage, num_turns: 1 })] : []))
  const stopped = rollcall.stop("s")
  push(ended("a", "stopped"))
  return { rollcall, gate, asked, push, stopped, latest: () => connection.turn("s") }
}

test("a refused notice is no turn, though Stop interrupts it and waits for it", async () => {
  const { rollcall, gate, asked, push, stopped, latest } = stopping()
  expect(await gate.pass(NOTICE, undefined)).toMatchObject({ decision: "block" })
  push(init("notice"))
  expect([rollcall.isSettled("s"), asked]).toEqual([false, ["interrupt", "stop_task", "interrupt", "interrupt"]])
  push(aborted(0))
  expect(await stopped).toEqual({ confirmed: ["a"], unconfirmed: [] })
  expect(latest()).toMatchObject(FINISHED)
})

test.each([
  ["that the hook never saw", false, 0],
  ["that reached the model in spite of the hook", true, 1],
])("a notice %s is a turn, and makes usage a lower bound", async (_, isRefused, requests) => {
  const { gate, push, stopped, latest } = stopping()
  if (isRefused) await gate.pass(NOTICE, undefined)
  push(init("notice"), aborted(requests))
  await stopped
  expect(latest()).toMatchObject({ id: "notice", status: "interrupted", usage: { incompleteReason: "call_abandoned" } })
})

test("the end of the stopped turn counts, though the hook ran ahead of it", async () => {
  const { gate, push, stopped, latest } = stopping(false)
  await gate.pass(NOTICE, undefined)
  push({ ...aborted(1), uuid: "own" }, init("notice"), aborted(0))
  expect((await stopped).unconfirmed).toEqual([])
  expect(latest()).toMatchObject({ id: "first", status: "interrupted", cause: "reported" })
})

test.each(["the hook", "its state"])("a notice that was dropped hides no prompt that %s tells of", async (teller) => {
  const { gate, push, stopped, latest } = stopping()
  await gate.pass(NOTICE, undefined)
  await stopped
  gate.open()
  if (teller === "the hook") await gate.pass({ prompt: "Go on." }, undefined)
  else push({ type: "command_lifecycle", state: "started", command_uuid: "p" })
  push(init("next"))
  expect(latest()).toMatchObject({ id: "next", status: "running" })
})
