import type { AgentRequest } from "@agent-rollcall/node"
import { expect, test } from "vitest"
import { hang, spendOf } from "../support/chat-model.ts"
import { task } from "../support/opencode.ts"
import { latch, serve } from "./harness.ts"

const { join, calledFor, link } = await serve()
const done = { say: "Done." }
const bash = { calls: [{ tool: "bash", input: { command: "echo hello", description: "Greet" } }] }

test("Stop ends one child, then the tree, and leaves another client's session alone", async () => {
  const other = await join({ bystander: [{ calls: [task("spared")] }], spared: [hang] })
  void (await other.start()).send("bystander")
  await calledFor("spared")
  const { start, child, ends, rollcall } = await join({
    two: [{ calls: [task("a"), task("b")] }],
    a: [hang],
    b: [hang],
    next: [done],
  })
  const thread = await start()
  const turn = thread.send("two")
  await Promise.all([calledFor("a"), calledFor("b")])
  const [a = "", b = ""] = [child("a")?.id, child("b")?.id]
  expect(await rollcall.stop(a)).toEqual({ confirmed: [a], unconfirmed: [] })
  expect(child("b")?.status).toBe("running")
  expect(await thread.stop()).toEqual({ confirmed: [thread.id, b], unconfirmed: [] })
  expect(await turn).toMatchObject({ status: "interrupted" })
  expect([ends("a"), ends("b")]).toEqual([["interrupted"], ["interrupted"]])
  expect(await thread.send("next")).toMatchObject({ status: "completed", result: "Done." })
  expect(rollcall.list()).toHaveLength(2)
  expect(other.child("spared")?.status).toBe("running")
})

test("a Stop right after the prompt is not lost", async () => {
  const thread = await (await join({ hasty: [hang] })).start()
  const turn = thread.send("hasty")
  expect(await thread.stop()).toEqual({ confirmed: [thread.id], unconfirmed: [] })
  expect(await turn).toMatchObject({ status: "interrupted" })
  expect(await thread.request("GET /session/status")).not.toHaveProperty(thread.threadId)
})

test("Stop withdraws an open request", async () => {
  const asked: Array<AgentRequest> = []
  const { start, child } = await join(
    { blocked: [{ calls: [task("asker")] }], asker: [bash] },
    { onRequest: (request) => (asked.push(request), new Promise(() => {})) },
  )
  const thread = await start()
  void thread.send("blocked")
  await expect.poll(() => asked.length).toBe(1)
  expect((await thread.stop()).unconfirmed).toEqual([])
  expect(child("asker")?.status).toBe("interrupted")
  expect(asked[0]?.signal.aborted).toBe(true)
})

test("catching up finds a child that ended in the gap, one that lived in it, and one that asks", async () => {
  const gap = latch()
  const { start, child, ends } = await join(
    {
      gapped: [{ calls: [task("early")] }, { calls: [task("unseen")] }, { calls: [task("late")] }, done],
      early: [{ say: "In the gap.", after: gap.after }],
      unseen: [{ fail: 400 }],
      late: [bash, done],
    },
    { onRequest: () => "allow", reconnectAttempts: Infinity },
  )
  const turn = (await start()).send("gapped")
  await calledFor("early")
  await expect.poll(() => child("early")?.status).toBe("running")
  link.cut()
  gap.open()
  await calledFor("late")
  await new Promise((resolve) => setTimeout(resolve, 1000))
  expect(child("early")?.status).toBe("running")
  link.mend()
  expect(await turn).toMatchObject({ status: "completed", usage: { ...spendOf(4), complete: true } })
  expect(child("early")).toMatchObject({ run: 1, result: "In the gap.", usage: { ...spendOf(1), complete: true } })
  expect(["early", "unseen", "late"].map(ends)).toEqual([["completed"], ["failed"], ["completed"]])
})

test("a stream that is lost for good leaves its children unknown", async () => {
  const { start, child, client } = await join(
    { doomed: [{ calls: [task("lost")] }], lost: [hang] },
    { reconnectAttempts: 2 },
  )
  const turn = (await start()).send("doomed")
  await calledFor("lost")
  await expect.poll(() => child("lost")?.status).toBe("running")
  link.cut()
  expect((await client.closed).message).toContain("was lost")
  expect(await turn).toMatchObject({ status: "unknown" })
  expect(child("lost")).toMatchObject({ status: "unknown", cause: "connection_lost" })
})
