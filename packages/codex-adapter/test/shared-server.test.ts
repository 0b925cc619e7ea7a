import { once } from "node:events"
import { createRollcall, type Diagnostic } from "@agent-rollcall/core"
import { describe, expect, onTestFinished, test, vi } from "vitest"
import { WebSocketServer } from "ws"
import { codex, type CodexOptions, connectCodex } from "../src/index.ts"
import { fakeCodex, finished, working } from "./fake-codex.ts"
import { item, spawned, turn } from "./frames.ts"

const APPROVAL = "item/commandExecution/requestApproval"

async function join(options: CodexOptions = {}, stopOneMs = 30) {
  const threads = {
    root: finished("root", null),
    child: working("child", "root"),
    grandchild: working("grandchild", "child"),
    theirs: finished("theirs", null),
    stranger: working("stranger", "theirs"),
  }
  const refused: Array<string> = []
  const { answer, calls } = fakeCodex(threads, refused)
  const answered: Array<unknown> = []
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 })
  const send = (...frames: Array<object>) =>
    server.clients.forEach((socket) => frames.forEach((frame) => socket.send(JSON.stringify(frame))))

  function resultOf(method: string, params) {
    if (method === "review/start") return { reviewThreadId: "review" }
    if (method !== "thread/start") return answer(method, params)
    threads[params.model] = finished(params.model, null)
    return { thread: { id: params.model } }
  }
  server.on("connection", (socket) =>
    socket.on("message", (data) => {
      const { id, method, params } = JSON.parse(String(data))
      if (method === undefined) return answered.push(id)
      try {
        if (id !== undefined) send({ id, result: resultOf(method, params) })
      } catch (error) {
        send({ id, error: { code: -32600, message: error.message } })
      }
    }),
  )
  await once(server, "listening")
  const rollcall = createRollcall({ limits: { stopOneMs } })
  const diagnostics: Array<Diagnostic> = []
  rollcall.onDiagnostic((diagnostic) => diagnostics.push(diagnostic))
  const onRequest = vi.fn(() => "allow" as const)
  const client = await connectCodex(rollcall, { url: `ws://127.0.0.1:${server.address().port}`, onRequest, ...options })
  onTestFinished(() => client.close().then(() => server.close()))
  const start = (id: string) => client.start({ model: id })
  const thread = await start("root")
  const ask = (threadId: string, method = APPROVAL) => send({ id: threadId, method, params: { threadId } })
  /** Long enough for any ancestry here to be read, and for an answer to arrive. */
  async function roundTrips() {
    for (let count = 0; count < 6; count++) await client.request("anything")
  }
  const reads = () => calls.filter((call) => call.startsWith("thread/read"))
  const parts = { rollcall, client, thread, threads, calls, refused, answered, diagnostics, onRequest }
  return { ...parts, start, send, ask, roundTrips, reads }
}

describe("requests", () => {
  test.each([APPROVAL, "item/tool/requestUserInput", "mcpServer/elicitation/request", "item/tool/call", "new/kind"])(
    "another app's %s is left alone, and its threads are not listed",
    async (method) => {
      const { rollcall, send, ask, roundTrips, answered, onRequest, diagnostics } = await join()
      send({ method: "thread/started", params: { thread: { id: "theirs" } } })
      for (const threadId of ["stranger", "theirs"]) ask(threadId, method)
      send({ id: "old", method: "execCommandApproval", params: { conversationId: "stranger" } })
      await roundTrips()
      expect([answered, onRequest.mock.calls, diagnostics, rollcall.list()]).toEqual([[], [], [], []])
    },
  )

  test("our root, a grandchild that has not registered, and our review are answered", async () => {
    const { thread, ask, answered, onRequest } = await join({ rootId: "chat" })
    await thread.request("review/start")
    for (const threadId of ["root", "review", "grandchild"]) ask(threadId)
    await expect.poll(() => answered).toEqual(["root", "review", "grandchild"])
    expect(onRequest.mock.calls.map(([{ rootId }]) => rootId)).toEqual(["chat", "chat", "chat"])
  })

  test("one whose owner cannot be read waits, with a diagnostic, until it can", async () => {
    const { ask, refused, answered, diagnostics, roundTrips, reads } = await join()
    refused.push("thread/read")
    for (const threadId of ["child", "stranger"]) ask(threadId)
    await expect.poll(() => reads().length).toBeGreaterThan(3)
    expect([answered, diagnostics.map(({ code }) => code)]).toEqual([[], ["request_failed", "request_failed"]])
    refused.pop()
    await expect.poll(() => answered, { timeout: 20_000 }).toEqual(["child"])
    await roundTrips()
    expect(answered).toEqual(["child"])
  })

  test("a registration also tells the owner, but not after the request was resolved", async () => {
    const { send, ask, refused, answered, roundTrips } = await join()
    refused.push("thread/read")
    for (const threadId of ["child", "grandchild"]) ask(threadId)
    send({ method: "serverRequest/resolved", params: { threadId: "child", requestId: "child" } })
    const spawn = { type: "collabAgentToolCall", id: "c", tool: "spawnAgent", receiverThreadIds: ["grandchild"] }
    send(spawned("child"), item("completed", "child", spawn))
    await roundTrips()
    expect(answered).toEqual(["grandchild"])
  })

  test("the server's own request is served, but the login of another app is never refused", async () => {
    const { send, answered, roundTrips } = await join({ onRequest: undefined })
    send({ id: "login", method: "account/chatgptAuthTokens/refresh" }, { id: "other", method: "new/kind" })
    await roundTrips()
    expect(answered).toEqual(["other"])
  })
})

test("another app's root is not listed and not stopped, until this client resumes it", async () => {
  const { rollcall, client, thread, threads, send, calls, roundTrips, diagnostics } = await join(
    { rootId: "chat" },
    9000,
  )
  delete threads.child
  delete threads.grandchild
  send({ method: "thread/started", params: { thread: { id: "theirs" } } }, turn("started", "theirs"))
  await roundTrips()
  await thread.stop()
  const interrupted = calls.filter((call) => call.startsWith("turn/interrupt"))
  expect([thread.id, interrupted.filter((call) => /theirs|stranger/.test(call))]).toEqual(["chat", []])
  expect(rollcall.get("stranger")).toBeUndefined()
  threads.stranger = finished("stranger", "theirs")
  expect([(await client.resume("theirs", { rootId: "taken over" })).id, diagnostics]).toEqual(["taken over", []])
})

test("closing many threads reads no loaded thread twice, and leaves each one's children", async () => {
  const { thread, start, calls, reads } = await join()
  const many = await Promise.all(Array.from({ length: 10 }, (_, index) => start(`root-${index}`)))
  await Promise.all(many.map(({ close }) => close()))
  await thread.close()
  expect(reads().sort()).toEqual(["child", "grandchild", "stranger", "theirs"].map((id) => `thread/read ${id}`))
  expect(calls.slice(-3)).toEqual(["root", "child", "grandchild"].map((id) => `thread/unsubscribe ${id}`))
})

test("Stops share their readings, and give up on a thread that cannot be read", async () => {
  const reads: Array<unknown> = []
  const rollcall = createRollcall()
  const connection = rollcall.attach(codex, {
    async request(method, { threadId }) {
      if (method !== "thread/read") return { data: ["readable", "unreadable"] }
      reads.push(threadId)
      if (threadId === "unreadable") throw new Error("No such thread.")
      return { thread: { id: threadId } }
    },
  })
  const roots = Array.from({ length: 10 }, (_, index) => connection.declareRoot(`root-${index}`))
  await Promise.all(roots.map((id) => rollcall.stop(id)))
  for (const id of roots) await rollcall.stop(id)
  expect(reads).toEqual(["readable", "unreadable", "unreadable", "unreadable"])
})
