import { setTimeout as sleep } from "node:timers/promises"
import { codex, type CodexWebSocketOptions, connectCodex } from "@agent-rollcall/codex-adapter"
import type { AgentRequest } from "@agent-rollcall/node"
import { createRollcall, type Rollcall, type Subagent } from "@agent-rollcall/core"
import { describe, expect, onTestFinished, test, vi } from "vitest"
import { listeningCodex, TOKEN } from "../support/codex-socket.ts"
import type { MultiAgentVersion, Scripts } from "../support/codex.ts"
import { latch, setUp, VERSIONS } from "./harness.ts"

const hang = { hang: true } as const

async function setUpSocket(version: MultiAgentVersion, scripts: Scripts, more: Partial<CodexWebSocketOptions> = {}) {
  const all = await setUp(version, scripts)
  const line = await listeningCodex(all.options)
  onTestFinished(line.close)
  // What a recorder would keep, played into a second tree that can ask nothing.
  const replayed = createRollcall()
  const copy = replayed.attach(codex)
  const attach: Rollcall["attach"] = (adapter, options) => {
    const connection = all.rollcall.attach(adapter, options)
    return {
      ...connection,
      push: (frame) => (copy.push(frame), connection.push(frame)),
      sent: (frame) => (copy.sent(frame), connection.sent(frame)),
    }
  }
  const options = { url: line.url, token: TOKEN, reconnectDelayMs: 5, reconnectAttempts: Infinity, ...more }
  const client = await connectCodex({ ...all.rollcall, attach }, options)
  onTestFinished(client.close)
  /** The model has answered so many of an agent's requests, and Codex has had time to take the last. */
  async function answered(name: string, count: number) {
    const seen = () => all.model.requests.filter(({ agent, outcome }) => agent === name && outcome === "answered")
    await expect.poll(() => seen().length).toBeGreaterThanOrEqual(count)
    await sleep(400)
  }
  return { ...all, line, client, replayed, answered }
}

const outcomes = (rollcall: Rollcall) =>
  Object.fromEntries(
    rollcall
      .list()
      .map(({ id, parentId, status, run, result, usage }: Subagent) => [id, { parentId, status, run, result, usage }]),
  )

describe.each(VERSIONS)("Codex %s over a WebSocket", (version) => {
  test.each([true, false])("a cut reaches the true state (experimentalApi: %s)", async (experimentalApi) => {
    const [gap, mended] = [latch(), latch()]
    const { client, line, child, model, exactUsage, answered, rollcall, replayed, events, diagnostics } =
      await setUpSocket(
        version,
        {
          root: [{ spawn: ["ender"] }, { spawn: ["brief", "lasting"], after: gap.after }],
          ender: [{ text: "Ended in the gap.", after: gap.after }],
          brief: [{ http: 400 }],
          lasting: [{ shell: "true" }, { text: "Outlived the gap.", after: mended.after }],
        },
        { capabilities: { experimentalApi } },
      )
    const thread = await client.start()
    const turn = thread.send("Delegate.")
    await expect.poll(() => [model.open(), child("ender")?.status]).toEqual([["ender", "root"], "running"])
    line.cut()
    gap.open()
    await Promise.all([answered("root", 3), answered("ender", 1), answered("brief", 1), answered("lasting", 1)])
    expect(rollcall.list()).toMatchObject([{ status: "running" }])

    line.mend()
    expect(await turn).toMatchObject({ status: "completed", result: "root is done.", usage: exactUsage("root") })
    expect(child("ender")).toMatchObject({
      status: "completed",
      result: "Ended in the gap.",
      usage: exactUsage("ender"),
    })
    expect(child("brief")).toMatchObject({ status: "failed", error: expect.stringContaining("Scripted HTTP 400") })
    expect(child("lasting")?.status).toBe("running")
    mended.open()
    await thread.settled()
    expect(child("lasting")).toMatchObject({ status: "completed", run: 1, usage: exactUsage("lasting") })
    expect(events.filter(({ type }) => type === "ended")).toHaveLength(3)
    expect(outcomes(replayed)).toEqual(outcomes(rollcall))
    expect(diagnostics).toEqual([])
  })

  test("a follow-up and a grandchild that came and went in the gap are found", async () => {
    const gap = latch()
    const { client, line, child, model, exactUsage, answered } = await setUpSocket(version, {
      root: [{ spawn: ["helper"] }, { followUp: "helper", after: gap.after }],
      helper: [{ text: "First." }, { spawn: ["leaf"] }, { wait: ["leaf"] }],
      leaf: [{ text: "A leaf.", after: 200 }],
    })
    const thread = await client.start()
    void thread.send("Delegate.")
    await expect.poll(() => [model.open(), child("helper")?.status]).toEqual([["root"], "completed"])
    line.cut()
    gap.open()
    await answered("helper", 4)
    line.mend()
    await thread.settled()
    expect(child("helper")).toMatchObject({
      status: "completed",
      run: 2,
      result: "helper is done.",
      usage: exactUsage("helper"),
    })
    expect(child("leaf")).toMatchObject({ parentId: child("helper")?.id, result: "A leaf.", usage: exactUsage("leaf") })
  })

  test("an approval that was open at the cut is asked again", async () => {
    const signals: Array<AbortSignal> = []
    const { client, line, child } = await setUpSocket(
      version,
      { root: [{ spawn: ["asker"] }], asker: [{ shell: "true", escalate: true }] },
      { onRequest: ({ signal }) => (signals.push(signal) === 1 ? new Promise(() => {}) : "allow") },
    )
    const thread = await client.start({ params: { approvalPolicy: "on-request", sandbox: "read-only" } })
    await thread.send("Delegate.")
    await expect.poll(() => signals).toHaveLength(1)
    line.cut()
    line.mend()
    await thread.settled()
    expect(signals.map(({ aborted }) => aborted)).toEqual([true, false])
    expect(child("asker")?.status).toBe("completed")
  })

  test("of two apps on one server, each answers only for its own child and grandchild", async () => {
    const shell = { shell: "true", escalate: true }
    const scripts = { root: [{ spawn: ["asker"] }], asker: [shell, { spawn: ["leaf"] }], leaf: [shell] }
    const asked: Array<AgentRequest> = []
    const overheard: Array<unknown> = []
    const decided = latch()
    const { client, line, child, watch } = await setUpSocket(version, scripts, {
      onRequest: (request) => (asked.push(request), decided.after().then(() => "allow")),
    })
    const other = watch()
    const onRequest = vi.fn(() => "deny" as const)
    const onFrame = (frame, { isRequest }) => isRequest && overheard.push(frame)
    const stranger = await connectCodex(other.rollcall, { url: line.url, token: TOKEN, onRequest, onFrame })
    onTestFinished(stranger.close)
    await stranger.start()
    const thread = await client.start({ params: { approvalPolicy: "on-request", sandbox: "read-only" } })
    await thread.send("Delegate.")
    await expect.poll(() => [asked.length, overheard.length]).toEqual([1, 1])
    await sleep(400)
    expect([child("asker")?.status, asked[0]?.signal.aborted]).toEqual(["waiting", false])
    decided.open()
    await expect.poll(() => child("leaf")?.status).toBe("completed")
    expect(asked.map(({ rootId }) => rootId)).toEqual([thread.id, thread.id])
    expect([overheard.length, onRequest.mock.calls, other.rollcall.list(), other.diagnostics]).toEqual([2, [], [], []])
  })

  test("an app that resumes a root takes over its child's open approval", async () => {
    const scripts = { root: [{ spawn: ["asker"] }], asker: [{ shell: "true", escalate: true }] }
    const { client, line, child, watch } = await setUpSocket(version, scripts, {
      onRequest: () => new Promise(() => {}),
    })
    const heir = await connectCodex(watch().rollcall, { url: line.url, token: TOKEN, onRequest: () => "allow" })
    onTestFinished(heir.close)
    const thread = await client.start({ params: { approvalPolicy: "on-request", sandbox: "read-only" } })
    await thread.send("Delegate.")
    await expect.poll(() => child("asker")?.status).toBe("waiting")
    await sleep(400)
    await heir.resume(thread.threadId)
    await expect.poll(() => child("asker")?.status).toBe("completed")
  })

  test("an ephemeral tree settles after a cut, with its ends inferred", async () => {
    const gap = latch()
    const { client, line, child, model, answered } = await setUpSocket(version, {
      root: [{ spawn: ["ender", "hanger"] }],
      ender: [{ text: "Unseen.", after: gap.after }],
      hanger: [hang],
    })
    const thread = await client.start({ params: { ephemeral: true } })
    await thread.send("Delegate.")
    await expect.poll(model.open).toEqual(["ender", "hanger"])
    line.cut()
    gap.open()
    await answered("ender", 1)
    line.mend()
    await expect.poll(() => child("ender")).toMatchObject({ status: "completed", inferred: true })
    expect((await thread.stop()).confirmed).toEqual([child("hanger")?.id])
    expect(model.open()).toEqual([])
  })

  test("a server that was killed and restarted leaves no child open, and takes the next turn", async () => {
    const { client, line, child, model } = await setUpSocket(version, { root: [{ spawn: ["hanger"] }], hanger: [hang] })
    const thread = await client.start()
    await thread.send("Delegate.")
    await expect.poll(model.open).toEqual(["hanger"])
    await line.restart()
    await thread.settled()
    expect(child("hanger")?.status).toBe("interrupted")
    expect((await thread.send("Again.")).status).toBe("completed")
  })

  test("closing the client stops its trees", async () => {
    const { client, child, model } = await setUpSocket(version, { root: [{ spawn: ["hanger"] }], hanger: [hang] })
    await (await client.start()).send("Delegate.")
    await expect.poll(model.open).toEqual(["hanger"])
    await client.close()
    expect(child("hanger")).toMatchObject({ status: "interrupted", cause: "reported" })
    await expect.poll(model.open).toEqual([])
  })
})

test("a tree does not settle on the answer to turn/start, nor stay open after a refusal or a steer", async () => {
  const steered = latch()
  const { client, rollcall } = await setUpSocket("v2", {
    root: [{ text: "One." }, { text: "Two.", after: steered.after }],
  })
  const thread = await client.start()
  const start = () => thread.request("turn/start", { input: [{ type: "text", text: "Go." }] })
  await start()
  expect(await thread.settled()).toMatchObject({ status: "completed", result: "One." })
  await expect(thread.request("turn/start", { input: 1 })).rejects.toMatchObject({ _tag: "RequestRejected" })
  expect(rollcall.isSettled(thread.id)).toBe(true)
  await start()
  await start()
  const settledAtEnd = new Promise((resolve) =>
    rollcall.onTurn(({ status }) => status === "completed" && resolve(rollcall.isSettled(thread.id))),
  )
  steered.open()
  expect(await settledAtEnd).toBe(true)
})

test("a wrong token and an unknown thread give tagged errors", async () => {
  const { client, line, rollcall } = await setUpSocket("v2", {})
  await expect(connectCodex(rollcall, { url: line.url, token: "wrong" })).rejects.toMatchObject({
    _tag: "Unauthorized",
  })
  await expect(client.resume(crypto.randomUUID())).rejects.toMatchObject({ _tag: "RequestRejected" })
})
