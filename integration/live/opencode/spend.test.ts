import { fieldsOf } from "@agent-rollcall/core/adapter"
import { expect, test } from "vitest"
import { spendOf } from "../support/chat-model.ts"
import { task } from "../support/opencode.ts"
import { serve } from "./harness.ts"

const { join, cwd } = await serve()
const done = { say: "Done." }

test("a child that is cut off has failed, and one with no last words has no result, live and read back", async () => {
  const first = await join({
    both: [{ calls: [task("long"), task("mute")] }, done],
    long: [{ say: "Half of", ends: "length" }],
    mute: [{ say: "Let me look.", calls: [{ tool: "read", input: { filePath: cwd } }] }, { say: "" }],
  })
  const thread = await first.start()
  await thread.send("both")
  const later = await join({})
  await later.client.resume(thread.threadId)
  for (const { child } of [first, later]) {
    expect(child("long")).toMatchObject({
      status: "failed",
      result: null,
      error: expect.stringContaining("output tokens"),
    })
    expect(child("mute")).toMatchObject({ status: "completed", result: null, usage: { ...spendOf(2), complete: true } })
  }
})

test("reading back shows a call that broke off, and does not vouch for the root's title", async () => {
  const first = await join({
    shaky: [{ calls: [task("broken")] }, done],
    broken: [{ say: "Half of", ends: "broken" }, { say: "Whole." }],
  })
  const thread = await first.client.start({ cwd })
  await thread.send("shaky")
  const later = await join({})
  const resumed = await later.client.resume(thread.threadId)
  for (const { child } of [first, later]) {
    expect(child("broken")).toMatchObject({ result: "Whole.", usage: { ...spendOf(1), complete: false } })
  }
  expect((await resumed.settled()).usage).toMatchObject({ ...spendOf(2), complete: false })
})

test("a fork does not count the steps that it copied", async () => {
  const { start, client } = await join({ origin: [done], onward: [done] })
  const thread = await start()
  await thread.send("origin")
  const { id } = fieldsOf(await thread.request(`POST /session/${thread.threadId}/fork`))
  const fork = await client.resume(String(id))
  expect((await fork.send("onward")).usage).toMatchObject(spendOf(1))
})
