import { SendRefused } from "@agent-rollcall/core"
import { expect, test } from "vitest"
import { latch, setUp } from "./harness.ts"

const delegate = [{ spawn: ["kid"] }, { wait: ["kid"] }]

test("a message steers a working child, and gives it a new run once it has failed or completed", async () => {
  const { watch, model } = await setUp("v1", {
    root: [{ spawn: ["kid"] }],
    kid: [{ hang: true }, { http: 400 }, { text: "Second try." }, { text: "Third." }],
  })
  const { rollcall, spawn, child, events, diagnostics } = watch({ transcripts: true })
  const thread = await (await spawn()).start()
  await thread.send("Delegate.")
  await expect.poll(() => model.open()).toEqual(["kid"])
  const id = child("kid")?.id ?? ""
  expect(events[0]?.subagent.can).toEqual({ stop: true, send: true })

  // The first end is told before Codex has closed the turn, which would swallow the message.
  const sent: Array<Promise<void>> = []
  rollcall.subscribe(({ type, subagent: { run } }) => {
    if (type === "ended" && run < 3) sent.push(rollcall.send(id, `After run ${run}.`))
  })
  await rollcall.send(id, "Steer.")
  await expect.poll(() => child("kid")).toMatchObject({ run: 3, status: "completed", result: "Third." })
  await Promise.all(sent)
  expect(child("kid")).toMatchObject({
    can: { stop: false, send: true },
    usage: { ...model.usageOf("kid"), incompleteReason: "call_abandoned" },
    earlierRuns: [
      { run: 1, status: "failed", error: expect.stringContaining("Scripted HTTP 400"), endedAt: expect.any(Number) },
      { run: 2, status: "completed", result: "Second try.", error: null },
    ],
  })
  expect((await rollcall.transcript(id)).items).toMatchObject([
    { run: 1, role: "user", text: "Task kid: do the work." },
    { run: 1, role: "user", text: "Steer." },
    { run: 2, role: "user", text: "After run 1." },
    { run: 2, text: "Second try." },
    { run: 3, role: "user", text: "After run 2." },
    { run: 3, text: "Third." },
  ])
  expect(diagnostics).toEqual([])
})

test("a steer that makes Codex drop a call leaves the usage a lower bound", async () => {
  const { rollcall, spawn, child, model } = await setUp("v1", { root: [{ spawn: ["kid"] }], kid: [{ hang: true }] })
  const thread = await (await spawn()).start()
  await thread.send("Delegate.")
  await expect.poll(() => model.open()).toEqual(["kid"])
  await rollcall.send(child("kid")?.id ?? "", "Wrap up.")
  await thread.settled()
  expect(child("kid")).toMatchObject({ run: 1, status: "completed", usage: { incompleteReason: "call_abandoned" } })
  expect(model.requests.filter(({ agent }) => agent === "kid")).toMatchObject([{ outcome: "aborted" }, {}])
})

test("a message loads a child that was closed, or that an earlier process ran, but none that is archived", async () => {
  const close = {
    namespace: "multi_agent_v1",
    name: "close_agent",
    get arguments() {
      return JSON.stringify({ target: model.threadIdOf("kid") })
    },
  }
  const { rollcall, spawn, child, model, watch, exactUsage, diagnostics } = await setUp("v1", {
    root: [...delegate, { call: close }],
    kid: [{ text: "One." }, { text: "Two." }, { text: "Three." }],
  })
  const client = await spawn()
  const thread = await client.start()
  await thread.send("Delegate.").then(thread.settled)
  const id = child("kid")?.id ?? ""
  await rollcall.send(id, "Again.").then(thread.settled)
  expect(child("kid")).toMatchObject({ run: 2, status: "completed", result: "Two.", usage: exactUsage("kid") })
  await thread.close()
  expect(child("kid")?.can.send).toBe(false)
  await expect(rollcall.send(id, "Unheard.")).rejects.toThrow(/its root is closed/)
  await client.resume(thread.threadId)
  expect(child("kid")?.can.send).toBe(true)
  await client.close()
  expect(child("kid")?.can.send).toBe(false)

  const next = watch()
  const resumed = await (await next.spawn()).resume(thread.threadId)
  expect(next.child("kid")?.can).toEqual({ stop: false, send: true })
  await next.rollcall.send(id, "Once more.").then(resumed.settled)
  expect(next.child("kid")).toMatchObject({
    run: 3,
    result: "Three.",
    usage: model.usageOf("kid"),
    earlierRuns: [{ result: "One." }, { result: "Two." }],
  })

  await resumed.request("thread/archive", { threadId: id })
  await expect.poll(() => next.child("kid")?.can.send).toBe(false)
  await expect(next.rollcall.send(id, "And again.")).rejects.toThrow(/is archived/)
  expect([diagnostics, next.diagnostics]).toEqual([[], []])
})

test("a child of version 2 refuses a message, and says so beforehand", async () => {
  const answer = latch()
  const { rollcall, spawn, child, model, events, watch } = await setUp("v2", {
    root: [{ spawn: ["kid"] }],
    kid: [{ text: "Done.", after: answer.after }],
  })
  const client = await spawn()
  const thread = await client.start()
  await thread.send("Delegate.")
  await expect.poll(() => model.open()).toEqual(["kid"])
  const id = child("kid")?.id ?? ""
  const reason = /multi-agent version 2\. Ask the root to pass it on/
  await expect(rollcall.send(id, "Steer.")).rejects.toThrow(reason)
  answer.open()
  await thread.settled()
  await expect(rollcall.send(id, "Again.")).rejects.toBeInstanceOf(SendRefused)
  expect(events.filter(({ subagent }) => subagent.can.send)).toEqual([])
  expect(child("kid")).toMatchObject({ run: 1, status: "completed", usage: { complete: true } })
  await client.close()

  const next = watch()
  await (await next.spawn()).resume(thread.threadId)
  expect(next.child("kid")?.can.send).toBe(false)
  await expect(next.rollcall.send(id, "Again.")).rejects.toThrow(reason)
})
