import { once } from "node:events"
import { createRollcall } from "@agent-rollcall/core"
import { expect, onTestFinished, test } from "vitest"
import { WebSocketServer } from "ws"
import { type CodexWebSocketOptions, connectCodex } from "../src/index.ts"
import { fakeCodex, finished, working } from "./fake-codex.ts"
import { spawned, turn } from "./frames.ts"

const TOKEN = "the-right-token"

async function serve() {
  const threads = { root: finished("root", null), child: working("child", "root") }
  const { answer } = fakeCodex(threads)
  const state = { token: TOKEN, joins: 0, requests: [], swallow: (_method: string) => false }
  const verifyClient = ({ req }) => req.headers.authorization === `Bearer ${state.token}`
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0, verifyClient })
  server.on("connection", (socket) => {
    state.joins++
    socket.on("message", (data) => {
      const { id, method, params } = JSON.parse(String(data))
      state.requests.push({ method, params })
      if (id === undefined || state.swallow(method)) return
      const result = method === "thread/start" ? { thread: { id: "root" } } : answer(method, params)
      socket.send(JSON.stringify({ id, result }))
    })
  })
  await once(server, "listening")
  const drop = () => server.clients.forEach((socket) => socket.terminate())
  const shutDown = () => (drop(), server.close())
  onTestFinished(shutDown)
  return { threads, state, server, drop, shutDown, url: `ws://127.0.0.1:${server.address().port}` }
}

async function join(options: Partial<CodexWebSocketOptions> = {}) {
  const fake = await serve()
  const rollcall = createRollcall({ limits: { stopOneMs: 30 } })
  const client = await connectCodex(rollcall, { url: fake.url, token: `${TOKEN}\n`, reconnectDelayMs: 2, ...options })
  onTestFinished(client.close)
  const thread = await client.start({ params: { sandbox: "read-only" } })
  const frames = [turn("started", "root"), spawned("child"), turn("started", "child"), turn("completed", "root")]
  for (const socket of fake.server.clients) for (const frame of frames) socket.send(JSON.stringify(frame))
  await expect.poll(() => rollcall.get("child")?.status).toBe("running")
  return { ...fake, rollcall, client, thread }
}

test("a refused token, a bad address and a server that is gone each say what to do, and show no token", async () => {
  const { url, shutDown } = await serve()
  const failure = (options: CodexWebSocketOptions) => connectCodex(createRollcall(), options).catch((error) => error)
  const errors = [
    await failure({ url: `${url}/?key=a-secret`, token: "a-secret" }),
    await failure({ url, token: "a-secret\non two lines" }),
    await failure({ url: "a-secret" }),
    await (shutDown(), failure({ url, token: "a-secret" })),
  ]
  expect(errors.map(({ _tag }) => _tag)).toEqual([
    "Unauthorized",
    "Unauthorized",
    "ProviderUnavailable",
    "ProviderUnavailable",
  ])
  for (const { stack } of errors) expect(stack).not.toContain("a-secret")
})

test("the token reaches no diagnostic", async () => {
  const { client, rollcall } = await join({ onFrame: () => Promise.reject(new Error(`It got ${TOKEN} back.`)) })
  const messages: Array<string> = []
  rollcall.onDiagnostic(({ message }) => messages.push(message))
  await client.request("model/list")
  await expect.poll(() => messages.at(-1)).toBe("onFrame threw: It got [masked] back.")
})

test("after a drop the root is resumed with its settings, and the child's end is found", async () => {
  const { threads, drop, thread, rollcall, state } = await join()
  threads.child = finished("child", "root")
  drop()
  await thread.settled()
  expect(rollcall.get("child")).toMatchObject({ status: "completed", result: "child is done." })
  const resumed = { method: "thread/resume", params: { threadId: "root", excludeTurns: true, sandbox: "read-only" } }
  expect(state.requests).toContainEqual(resumed)
})

test("a silent socket is replaced", async () => {
  const { threads, server, thread, rollcall } = await join({ silenceMs: 200 })
  threads.child = finished("child", "root")
  for (const socket of server.clients) socket.pause()
  await thread.settled()
  expect(rollcall.get("child")?.status).toBe("completed")
})

test("a drop in the middle of catching up is one more drop", async () => {
  const { threads, drop, thread, rollcall, state } = await join()
  threads.child = finished("child", "root")
  state.swallow = (method) => method === "thread/resume" && state.joins === 2 && (drop(), true)
  drop()
  await thread.settled()
  expect([state.joins, rollcall.get("child")?.status]).toEqual([3, "completed"])
})

test.each([true, false])("a turn whose answer is lost is not sent twice (it began: %s)", async (hasBegun) => {
  const { threads, drop, thread, state } = await join()
  state.swallow = (method) => {
    if (method !== "turn/start") return false
    if (hasBegun) threads.root.turns.push({ id: "second", status: "completed" })
    drop()
    return true
  }
  const outcome = await thread.send("Go.").catch((error) => error)
  expect(outcome).toMatchObject(hasBegun ? { id: "second", status: "completed" } : { _tag: "ConnectionClosed" })
  expect(state.requests.filter(({ method }) => method === "turn/start")).toHaveLength(1)
})

test("children become unknown only when it gives up", async () => {
  const { shutDown, client, rollcall } = await join({ reconnectAttempts: 3 })
  shutDown()
  expect((await client.closed).message).toContain("Could not reach codex")
  expect(rollcall.get("child")).toMatchObject({ status: "unknown", cause: "connection_lost" })
  await expect(client.request("model/list")).rejects.toMatchObject({ _tag: "ConnectionClosed" })
})

test("a token that is refused later ends the retries", async () => {
  const { state, drop, client } = await join({ reconnectAttempts: Infinity })
  state.token = "another"
  drop()
  expect((await client.closed).message).toContain("refused the token")
})
