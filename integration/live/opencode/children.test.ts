import type { AgentRequest } from "@agent-rollcall/node"
import { RequestRejected, Unauthorized } from "@agent-rollcall/core"
import { Subagents } from "@agent-rollcall/effect3"
import { OpenCode } from "@agent-rollcall/effect3/opencode"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { expect, test, vi } from "vitest"
import { spendOf } from "../support/chat-model.ts"
import { task } from "../support/opencode.ts"
import { latch, serve } from "./harness.ts"

const { join, cwd, options, scripts } = await serve()
const done = { say: "Done." }
const bash = { calls: [{ tool: "bash", input: { command: "echo hello", description: "Greet" } }] }

test("children complete, fail and retry side by side", async () => {
  const { start, child, ends } = await join({
    three: [{ calls: [task("good"), task("bad"), task("flaky")] }, done],
    good: [{ say: "All good." }],
    bad: [{ fail: 400 }],
    flaky: [{ fail: 503 }, { say: "At last." }],
  })
  const turn = await (await start()).send("three")
  expect(turn).toMatchObject({ status: "completed", result: "Done.", usage: { ...spendOf(2), complete: true } })
  expect(child("good")).toMatchObject({
    role: "general",
    model: "m",
    prompt: "good",
    result: "All good.",
    rootTurnId: turn.id,
  })
  expect(child("good")?.usage).toMatchObject({ ...spendOf(1), complete: true })
  expect(child("bad")).toMatchObject({ cause: "reported", error: "scripted failure" })
  expect(child("flaky")?.usage).toMatchObject({ ...spendOf(1), incompleteReason: "call_abandoned" })
  expect(["good", "bad", "flaky"].map(ends)).toEqual([["completed"], ["failed"], ["completed"]])
})

test("a child waits for permission, and one that is denied has not completed", async () => {
  const asked: Array<AgentRequest> = []
  const { start, child, ends } = await join(
    { asking: [{ calls: [task("allowed"), task("denied")] }, done], allowed: [bash, done], denied: [bash] },
    { onRequest: (request) => (asked.push(request), request.subagent?.name === "allowed" ? "allow" : "deny") },
  )
  await (await start()).send("asking")
  const request = {
    kind: "approval",
    summary: "bash: echo hello",
    subagent: { status: "waiting", waitingOn: "approval" },
  }
  expect(asked).toMatchObject([request, request])
  expect(child("allowed")).toMatchObject({ status: "completed", usage: { ...spendOf(2), complete: true } })
  expect(child("denied")).toMatchObject({ cause: "reported", error: expect.stringContaining("rejected permission") })
  expect(ends("denied")).toEqual(["interrupted"])
})

test("of two apps on one server, each answers only for its own child", async () => {
  const decided = latch()
  const overheard = latch()
  const onRequest = vi.fn(() => "deny" as const)
  const stranger = await join(
    {},
    { onRequest, onFrame: (frame) => JSON.stringify(frame).includes("permission.asked") && overheard.open() },
  )
  await stranger.start()
  const { start, child } = await join(
    { sharing: [{ calls: [task("owned")] }, done], owned: [bash, done] },
    { onRequest: () => decided.after().then(() => "allow") },
  )
  const turn = (await start()).send("sharing")
  await overheard.after()
  decided.open()
  await turn
  expect([child("owned")?.status, onRequest.mock.calls, stranger.rollcall.list()]).toEqual(["completed", [], []])
})

test("a question takes a raw answer", async () => {
  const questions = [{ question: "Which colour?", header: "Colour", options: [{ label: "Red", description: "Warm" }] }]
  const asked: Array<AgentRequest> = []
  const { start, rollcall } = await join(
    {
      quiz: [{ calls: [task("curious")] }, done],
      curious: [{ calls: [{ tool: "question", input: { questions } }] }, done],
    },
    { onRequest: (request) => (asked.push(request), { raw: { answers: [["Red"]] } }) },
  )
  const outputs: Array<string> = []
  rollcall.onItem(({ item }) => item.kind === "tool_result" && outputs.push(item.output))
  await (await start()).send("quiz")
  expect(asked).toMatchObject([{ kind: "input", summary: "Which colour?", subagent: { waitingOn: "input" } }])
  expect(outputs).toEqual([expect.stringContaining("Red")])
})

test("a resumed child is one child with two runs, also to a client that comes later", async () => {
  const first = await join({
    once: [{ calls: [task("worker")] }, done],
    twice: [{ calls: () => [task("more", { task_id: first.child("worker")?.id })] }, done],
    worker: [{ say: "One." }],
    more: [{ say: "Two." }],
  })
  const thread = await first.start()
  await thread.send("once")
  await thread.send("twice")
  const later = await join({})
  await later.client.resume(thread.threadId)
  for (const { rollcall } of [first, later]) {
    expect(rollcall.list()).toMatchObject([
      { status: "completed", run: 2, result: "Two.", usage: { ...spendOf(2), complete: true } },
    ])
  }
})

test("a turn that cannot begin fails, and the next one runs", async () => {
  const { client, start } = await join({ fine: [done] })
  for (const wrong of [{ model: "scripted/absent" }, { agent: "absent" }]) {
    const thread = await client.start({ cwd, params: { title: "test" }, ...wrong })
    expect(await thread.send("anything")).toMatchObject({ status: "failed", error: expect.stringContaining("absent") })
  }
  const thread = await start()
  expect(await thread.send("unscripted")).toMatchObject({ status: "failed", error: "scripted failure" })
  expect(await thread.send("fine")).toMatchObject({ status: "completed", result: "Done." })
  await expect(client.resume("ses_absent")).rejects.toBeInstanceOf(RequestRejected)
})

test("a wrong password is refused", async () => {
  await expect(join({}, { password: "wrong" })).rejects.toBeInstanceOf(Unauthorized)
})

test("the Layer runs a turn", async () => {
  Object.assign(scripts, { layered: [{ calls: [task("inner")] }, done], inner: [bash, done] })
  const program = Effect.gen(function* () {
    const thread = yield* (yield* OpenCode).start({ cwd, rootId: "chat", model: "scripted/m" })
    const turn = yield* thread.send("layered")
    return { turn, children: (yield* Subagents).plain.list() }
  })
  const layer = OpenCode.layerHttp({ ...options, onRequest: () => Effect.succeed("allow") })
  expect(await Effect.runPromise(Effect.provide(program, Layer.provideMerge(layer, Subagents.layer)))).toMatchObject({
    // It had no title, and OpenCode does not report the call that made one.
    turn: { status: "completed", usage: { complete: false } },
    children: [{ rootId: "chat", status: "completed" }],
  })
})
