import { expect, test } from "vitest"
import { RequestRejected, RequestTimeout, SendRefused, UnknownId } from "../src/index.ts"
import { register, report, root, run, setup } from "./harness.ts"
import { panel, restored, task } from "./panel.ts"

function steerable(send = async () => {}, options = {}) {
  const sent = []
  const context = panel({ ...options, control: { send: (child, text) => (sent.push([child, text]), send()) } })
  context.push(register("a", "root", { takesInput: true }), run("a"))
  return { ...context, sent }
}

test("`can` follows the child and its connection, with an event for each change", () => {
  const { push, get, connection, connect, events } = steerable()
  push(register("b", "root", { takesStop: false }), run("b"))
  expect([get("a").can, get("b").can]).toEqual([
    { stop: true, send: true },
    { stop: false, send: false },
  ])
  push(report("a"))
  expect(get("a").can).toEqual({ stop: false, send: true })
  connection.end()
  expect(events.findLast(({ subagent }) => subagent.id === "a").subagent.can).toEqual({ stop: false, send: false })
  const resumed = connect()
  resumed.push(root())
  expect(events.at(-1)).toMatchObject({ type: "updated", subagent: { id: "a", can: { send: true } } })
  resumed.end()
  expect(get("a").can.send).toBe(false)
})

test("nothing can be asked on a connection that only listens, or after a restore until one is attached", () => {
  const { push, get } = setup()
  push(register("a", "root", { takesInput: true }), run("a"))
  expect(get("a").can).toEqual({ stop: false, send: false })
  expect(restored(steerable().rollcall).get("a").can).toEqual({ stop: false, send: false })
})

test("a working child is steered, and stays in its run", async () => {
  const { rollcall, sent, get } = steerable()
  await rollcall.send("a", "Also the tests")
  expect(sent).toEqual([[{ id: "a", parentId: "root", runKey: "t1", mayBeOpen: true }, "Also the tests"]])
  expect(get("a")).toMatchObject({ status: "running", run: 1 })
})

test("after a message to a finished child, its tree has not settled before the new run shows", async () => {
  const { rollcall, push, clock } = steerable()
  push(report("a"))
  await rollcall.send("a", "Once more")
  expect(rollcall.isSettled("root")).toBe(false)
  push(run("a", "t2"), report("a"))
  expect(rollcall.isSettled("root")).toBe(true)
  await rollcall.send("a", "Never begun")
  clock.advance(rollcall.limits.graceMs)
  expect(rollcall.isSettled("root")).toBe(true)
})

test("a provider's refusal gives its reason with secrets masked, and leaves the tree settled", async () => {
  const secret = `sk-ant-api03-${"aB3".repeat(20)}`
  const { rollcall, push } = steerable(async () => {
    throw new RequestRejected("test", "steer", `closed for ${secret}`)
  })
  push(report("a"))
  const error = await rollcall.send("a", "Hello").catch((thrown) => thrown)
  expect(error).toBeInstanceOf(SendRefused)
  expect(error.message).toContain("closed for")
  expect(error.message).not.toContain(secret)
  expect(rollcall.isSettled("root")).toBe(true)
})

test("a request with no answer is no refusal, since the text may have been taken", async () => {
  const { rollcall } = steerable(() => Promise.reject(new RequestTimeout("test", "steer", 5)))
  await expect(rollcall.send("a", "Hello")).rejects.toThrow(RequestTimeout)
})

test("whoever cannot be given input is named, with the reason, and nothing is sent", async () => {
  const { rollcall, push, connection, sent } = steerable(undefined, { limits: { sendBytes: 8 } })
  push(task("a", "shell"))
  await expect(rollcall.send("nobody", "Hi")).rejects.toThrow(UnknownId)
  await expect(rollcall.send("root", "Hi")).rejects.toThrow("is a root")
  await expect(rollcall.send("shell", "Hi")).rejects.toThrow("is a background task")
  await expect(rollcall.send("a", " ")).rejects.toThrow(TypeError)
  await expect(rollcall.send("a", "€€€")).rejects.toThrow("longer than the limit of 8 bytes")
  connection.end()
  await expect(rollcall.send("a", "Hi")).rejects.toThrow("its connection has ended")
  expect(sent).toEqual([])

  const mute = panel()
  mute.push(register("a"), run("a"))
  await expect(mute.rollcall.send("a", "Hi")).rejects.toThrow("test takes none for its subagents")
})
