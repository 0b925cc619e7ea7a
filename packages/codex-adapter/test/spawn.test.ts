import { fileURLToPath } from "node:url"
import type { AgentRequest } from "@agent-rollcall/node"
import { createRollcall, type Diagnostic } from "@agent-rollcall/core"
import { expect, onTestFinished, test, vi } from "vitest"
import { type CodexProcessOptions, spawnCodex } from "../src/index.ts"
import { spawned, turn } from "./frames.ts"

const KEY = "not-for-anyone-to-see"
const fake = {
  bin: fileURLToPath(new URL("fake-app-server.mjs", import.meta.url)),
  env: { PATH: process.env.PATH, FAKE_KEY: KEY },
}

async function open(options: CodexProcessOptions = {}) {
  const rollcall = createRollcall({ limits: { stopOneMs: 30 } })
  const diagnostics: Array<Diagnostic> = []
  rollcall.onDiagnostic((diagnostic) => diagnostics.push(diagnostic))
  const client = await spawnCodex(rollcall, { ...fake, ...options })
  onTestFinished(client.close)
  const thread = await client.start({ rootId: "mine" })
  await client.request("emit", { frames: [spawned("child"), turn("started", "child")] })
  return { rollcall, client, thread, diagnostics }
}

test("a child gets its nickname and role, under the app's id for the root", async () => {
  const { rollcall, diagnostics } = await open({ prefix: "a:" })
  await expect.poll(() => rollcall.get("a:child")).toMatchObject({ nickname: "Ada", role: "scout", rootId: "mine" })
  expect(diagnostics).toEqual([])
})

test("a missing binary and a mute one each say what to do", async () => {
  await expect(spawnCodex(createRollcall(), { bin: "/no/such/codex" })).rejects.toMatchObject({
    _tag: "ProviderUnavailable",
    message: expect.stringContaining("Install it"),
  })
  const mute = spawnCodex(createRollcall(), { ...fake, args: ["--mute"], requestTimeoutMs: 50 })
  await expect(mute).rejects.toMatchObject({ _tag: "RequestTimeout", method: "initialize" })
})

test("an overloaded request is sent again, and a rejected one shows no secret", async () => {
  const { client } = await open()
  expect(await client.request("busy", { times: 3 })).toBe(4)
  await expect(client.request("leak")).rejects.toMatchObject({
    _tag: "RequestRejected",
    code: -32600,
    message: "codex rejected leak: Bad key [masked].",
  })
})

test("stray text, a flood on stderr, a split character and a 20 MB frame do no harm", async () => {
  const { client, diagnostics } = await open()
  expect(await client.request("noise")).toBe("🙂")
  expect(await client.request("huge")).toHaveLength(20_000_000)
  expect(diagnostics.map(({ code }) => code)).toEqual(["invalid_json", "invalid_frame", "invalid_json"])
})

test("an exit ends the open children and requests, with its code and stderr", async () => {
  const { client, rollcall, thread } = await open()
  const exit = { code: 3, signal: null, wasClosed: false, stderr: "panic with [masked]" }
  await expect(client.request("crash")).rejects.toMatchObject({ _tag: "ConnectionClosed", exit })
  expect((await client.closed).exit).toEqual(exit)
  expect(rollcall.get("child")).toMatchObject({ cause: "process_exited", error: expect.stringContaining("code 3") })
  await expect(thread.send("More.")).rejects.toMatchObject({ _tag: "ConnectionClosed" })
})

test("onFrame gets deltas too, and one that throws harms nothing", async () => {
  const owners: Array<string> = []
  const { client, diagnostics } = await open({
    onFrame(frame, { owner }) {
      if (!JSON.stringify(frame).includes("delta")) return
      owners.push(owner)
      throw new Error("Oops.")
    },
  })
  const params = { threadId: "child", turnId: "child-turn", itemId: "m", delta: "Hi" }
  await client.request("emit", { frames: [{ method: "item/agentMessage/delta", params }] })
  expect(owners).toEqual(["child"])
  expect(diagnostics).toMatchObject([{ code: "listener_failed" }])
})

const asking = (method: string) => ({
  method,
  params: { threadId: "child", permissions: { network: { enabled: true }, fileSystem: null } },
})
const denied = { decision: { denied: { rejection: expect.any(String) } } }

test.each([
  ["item/commandExecution/requestApproval", { decision: "accept" }, { decision: "decline" }],
  ["item/fileChange/requestApproval", { decision: "accept" }, { decision: "decline" }],
  ["execCommandApproval", { decision: "approved" }, denied],
  ["applyPatchApproval", { decision: "approved" }, denied],
  [
    "item/permissions/requestApproval",
    { permissions: { network: { enabled: true } }, scope: "turn" },
    { permissions: {}, scope: "turn" },
  ],
  [
    "mcpServer/elicitation/request",
    { action: "accept", content: {}, _meta: null },
    { action: "decline", content: null, _meta: null },
  ],
  ["item/tool/requestUserInput", { answers: {} }, { answers: {} }],
])("%s has its own yes and no, though its id is also ours", async (method, yes, no) => {
  const [willing, silent] = await Promise.all([open({ onRequest: () => "allow" }), open()])
  expect(await willing.client.request("ask", asking(method))).toEqual({ result: yes })
  expect(await silent.client.request("ask", asking(method))).toEqual({ result: no })
})

test("a request that Rollcall does not know is refused, unless the app answers it raw", async () => {
  const { client } = await open({ onRequest: ({ method }) => (method === "known" ? { raw: 7 } : "allow") })
  expect(await client.request("ask", asking("known"))).toEqual({ result: 7 })
  expect(await client.request("ask", asking("novel"))).toMatchObject({ error: { code: -32601 } })
})

test("the child waits while it asks, and a question that is resolved elsewhere is withdrawn", async () => {
  const asked: Array<AgentRequest> = []
  const { client, rollcall } = await open({ onRequest: (request) => new Promise(() => asked.push(request)) })
  const params = { threadId: "child", questions: [{ question: "Which one?" }] }
  await client.request("emit", { frames: [{ id: 0, method: "item/tool/requestUserInput", params }] })
  expect(asked).toMatchObject([{ kind: "input", summary: "Which one?", subagent: { id: "child", status: "waiting" } }])
  const resolved = { method: "serverRequest/resolved", params: { threadId: "child", requestId: 0 } }
  await client.request("emit", { frames: [resolved] })
  expect([asked[0]?.signal.aborted, rollcall.get("child")?.status]).toEqual([true, "running"])
})

test("args that are no list leave no connection attached", async () => {
  const rollcall = createRollcall()
  const attach = vi.spyOn(rollcall, "attach")
  await expect(spawnCodex(rollcall, { ...fake, args: JSON.parse("{}") })).rejects.toThrow(TypeError)
  expect(attach).not.toHaveBeenCalled()
})
