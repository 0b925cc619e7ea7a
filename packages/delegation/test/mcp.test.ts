import { createRollcall } from "@agent-rollcall/core"
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { Ajv } from "ajv"
import { once } from "node:events"
import { request } from "node:http"
import { createInterface } from "node:readline"
import { Readable } from "node:stream"
import { fileURLToPath } from "node:url"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { createDispatcher } from "../src/index.ts"
import { serveHttp } from "../src/mcp/index.ts"
import { delegationFor } from "./mcp-delegation.ts"
import { sampleOf } from "../../../checks/long.ts"

const HANG = { name: "slow", instructions: "hang" }
const CAP = 80_000
const soon = (check) => vi.waitFor(check, { timeout: 10_000 })

async function listening(rollcall = createRollcall()) {
  const notes: Array<string> = []
  const delegation = delegationFor((note) => notes.push(note), rollcall)
  const server = await serveHttp(delegation, { onError: ({ message }) => notes.push(message) })
  onTestFinished(() => server.close().then(delegation.close))
  const transportFor = (token) =>
    new StreamableHTTPClientTransport(new URL(server.url), {
      requestInit: { headers: { authorization: `Bearer ${token}` } },
    })
  return { notes, rollcall, delegation, server, transportFor }
}

async function connect(transport, version = "2025-11-25") {
  const mode = version === "2025-11-25" ? "legacy" : { pin: version }
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } })
  await client.connect(transport)
  onTestFinished(() => client.close())
  expect(client.getNegotiatedProtocolVersion()).toBe(version)
  // From here on, the client checks each answer against its tool's output schema.
  const { tools } = await client.listTools()
  async function call(name, args, options = {}) {
    const { content, structuredContent } = await client.callTool({ name, arguments: args }, options)
    const text = JSON.stringify(structuredContent)
    expect(content).toMatchObject([{ type: "text", text: expect.any(String) }])
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(CAP)
    return JSON.parse(text)
  }
  return { client, tools, call }
}

async function overHttp(version?) {
  const { notes, server, transportFor } = await listening()
  return { notes, ...(await connect(transportFor(server.grant({ callerId: "root" }).token), version)) }
}

async function overStdio(version) {
  const notes: Array<string> = []
  const args = ["--import", "tsx", fileURLToPath(new URL("mcp-stdio-server.ts", import.meta.url))]
  const transport = new StdioClientTransport({ command: process.execPath, args, stderr: "pipe" })
  if (transport.stderr instanceof Readable) createInterface(transport.stderr).on("line", (line) => notes.push(line))
  return { notes, ...(await connect(transport, version)) }
}

const WAYS = [
  ["HTTP", "2025-11-25", overHttp],
  ["HTTP", "2026-07-28", overHttp],
  ["stdio", "2025-11-25", overStdio],
  ["stdio", "2026-07-28", overStdio],
]

describe.each(sampleOf(WAYS, 3))("over %s under %s", { timeout: 60_000 }, (_, version, open) => {
  it("sends progress during a wait, and a cancel ends the wait but not the child", async () => {
    const { call, notes } = await open(version)
    const ids = [
      (await call("spawn_subagent", HANG)).id,
      (await call("spawn_subagent", { ...HANG, instructions: "a" })).id,
    ]
    const leave = new AbortController()
    const seen: Array<unknown> = []
    const onprogress = (progress) => seen.push(progress) === 2 && leave.abort()
    await expect(call("wait_subagents", { ids }, { signal: leave.signal, onprogress })).rejects.toThrow("abort")
    expect(seen).toMatchObject(
      [1000, 2000].map((progress) => ({ progress, total: 45_000, message: "1 of 2 have ended." })),
    )
    await soon(() => expect(notes).toEqual(["wait began", "wait ended"]))
    expect((await call("subagent_status", { id: ids[0] })).status).toBe("running")
  })

  it("tells a wrong call, an unknown tool and a fault of its own apart", async () => {
    const { client, call, notes } = await open(version)
    expect(await client.callTool({ name: "spawn_subagent", arguments: { ...HANG, role: "poet" } })).toMatchObject({
      isError: true,
    })
    await expect(call("constructor", {})).rejects.toMatchObject({ code: -32602 })
    await expect(call("spawn_subagent", { ...HANG, name: "bug" })).rejects.toMatchObject({ code: -32603 })
    await soon(() => expect(notes).toEqual(["The server failed in spawn_subagent: a bug"]))
  })
})

describe("revoking a token", { timeout: 60_000 }, () => {
  it.each(["2025-11-25", "2026-07-28"])("ends its open calls under %s, and no child or other call", async (version) => {
    const { server, delegation, notes, transportFor } = await listening()
    const [revoked, kept] = [server.grant({ callerId: "root" }), server.grant({ callerId: "root" })]
    const one = await connect(transportFor(revoked.token), version)
    const other = await connect(transportFor(kept.token), version)
    const { id } = await one.call("spawn_subagent", HANG)
    const ended = Promise.allSettled([1, 2].map(() => one.call("wait_subagents", { ids: [id] })))
    const waiting = other.call("wait_subagents", { ids: [id] })
    await soon(() => expect(notes).toHaveLength(3))

    await revoked.revoke()
    const reason = { code: -32603, message: expect.stringContaining("The token was revoked.") }
    expect(await ended).toMatchObject([{ reason }, { reason }])
    expect(notes.slice(3)).toEqual(["wait ended", "wait ended"])
    expect((await other.call("subagent_status", { id })).status).toBe("running")
    await delegation.cancel(id)
    expect(await waiting).toMatchObject({ subagents: [{ status: "cancelled" }] })
  })

  it("cancels the child of a spawn that had not answered", async () => {
    const rollcall = createRollcall()
    const { server, transportFor } = await listening({ ...rollcall, flush: async () => void grant.revoke() })
    const grant = server.grant({ callerId: "root" })
    const { call } = await connect(transportFor(grant.token))
    await expect(call("spawn_subagent", HANG)).rejects.toThrow("The token was revoked.")
    expect(rollcall.list()).toMatchObject([{ status: "cancelled" }])
  })

  it("cuts off a request whose body is still to come", async () => {
    const { server } = await listening()
    const { token, revoke } = server.grant({ callerId: "root" })
    const headers = { authorization: `Bearer ${token}`, expect: "100-continue" }
    const upload = request(server.url, { method: "POST", headers })
    await once(upload, "continue")
    const failed = once(upload, "error")
    await revoke()
    expect(await failed).toMatchObject([{ code: "ECONNRESET" }])
  })
})

it("gives output schemas that admit each answer and a tool error, and nothing else", async () => {
  const { tools, call } = await overHttp()
  const record = await call("spawn_subagent", HANG)
  const refusal = await call("subagent_status", {})
  const answers = [record, { subagents: [record] }, refusal, { ...record, status: "done" }, { id: "a", error: null }]
  const verdicts = tools.map(({ outputSchema }) => answers.map((answer) => new Ajv().validate(outputSchema!, answer)))
  const ofRecord = [true, false, true, false, false]
  expect(verdicts).toEqual([ofRecord, ofRecord, [false, true, true, false, false], ofRecord])
})

describe("an answer past the cap", () => {
  it("loses its prompt before its result", async () => {
    const { call } = await overHttp()
    const instructions = "é".repeat(30_000)
    const { id, cut } = await call("spawn_subagent", { name: "short", instructions: "a" })
    expect([id, cut]).toEqual([expect.any(String), undefined])
    const long = await call("spawn_subagent", { name: "long", instructions })
    await call("wait_subagents", { ids: [long.id] })
    expect(await call("subagent_status", { id: long.id })).toMatchObject({
      result: instructions,
      prompt: expect.stringMatching(/^é+… \[cut\]$/),
      truncated: ["prompt"],
      cut: { fields: ["prompt"], omitted: 0 },
    })
  })

  it("shares the room among long texts, however they are escaped, and spares short ones", async () => {
    const { call } = await overHttp()
    const ids: Array<string> = []
    for (const instructions of ["\u0001".repeat(60_000), "short", "😀".repeat(15_000)]) {
      ids.push((await call("spawn_subagent", { name: "a", instructions })).id)
    }
    const { subagents, cut } = await call("wait_subagents", { ids })
    expect(subagents.map(({ truncated }) => truncated)).toEqual([["prompt", "result"], [], ["prompt", "result"]])
    expect(subagents[2].result).toMatch(/^😀{2000,}… \[cut\]$/u)
    expect(cut).toMatchObject({ fields: ["prompt", "result"], note: expect.stringContaining(`${CAP} bytes`) })
  })

  it("says how many records it leaves out", async () => {
    const { call } = await overHttp()
    const { id } = await call("spawn_subagent", { name: "a", instructions: "a" })
    const { subagents, cut } = await call("wait_subagents", { ids: Array(1000).fill(id) })
    expect(subagents.length).toBeGreaterThan(100)
    expect(cut).toMatchObject({ fields: [], omitted: 1000 - subagents.length })
  })
})

describe("a cancel in a request of its own", () => {
  async function raw(rollcall?) {
    const { server, delegation, ...rest } = await listening(rollcall)
    const { id: child } = delegation.spawn({ parentId: "root", ...HANG })
    function client({ token } = server.grant({ callerId: "root" }), session = {}) {
      const headers = {
        authorization: `Bearer ${token}`,
        "content-type": "application/json",
        accept: "application/json, text/event-stream",
        "mcp-protocol-version": "2025-11-25",
        ...session,
      }
      const post = (message) =>
        fetch(server.url, { method: "POST", headers, body: JSON.stringify({ jsonrpc: "2.0", ...message }) })
      const call = async (id, name, args) =>
        (await post({ id, method: "tools/call", params: { name, arguments: args } })).text()
      const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "raw", version: "1" } }
      return {
        call,
        wait: (id) => call(id, "wait_subagents", { ids: [child] }),
        cancel: async (requestId) => (await post({ method: "notifications/cancelled", params: { requestId } })).status,
        async session() {
          const response = await post({ id: 0, method: "initialize", params })
          await response.text()
          return { "mcp-session-id": response.headers.get("mcp-session-id") }
        },
      }
    }
    return { ...rest, server, client, endChild: () => delegation.cancel(child) }
  }

  it("ends the response with no answer", async () => {
    const { client, notes } = await raw()
    const { wait, cancel } = client()
    const response = wait(0)
    await soon(() => expect(notes).toEqual(["wait began"]))
    expect(await cancel(0)).toBe(202)
    expect(await response).toBe("")
  })

  it("reaches no call of another token, of another client with the same token, or with another id", async () => {
    const { server, client, notes, endChild } = await raw()
    const grant = server.grant({ callerId: "root" })
    const [one, two] = [client(grant, await client(grant).session()), client(grant, await client(grant).session())]
    const [three, four] = [client(), client()]
    await Promise.all([two.cancel(7), four.cancel(7)])
    const responses = [one.wait(7), three.wait(7)]
    await soon(() => expect(notes).toHaveLength(2))
    await Promise.all([two.cancel(7), four.cancel(7), one.cancel("7"), three.cancel(8)])
    await endChild()
    for (const response of responses) expect(await response).toContain('"status":"cancelled"')
  })

  it("counts once if it overtakes its call, and not at all if it trails it", async () => {
    const { client, rollcall } = await raw()
    const { call, cancel } = client()
    await cancel(1)
    expect(await call(1, "spawn_subagent", HANG)).toBe("")
    expect(rollcall.list()).toHaveLength(1)
    await cancel(1)
    expect(await call(1, "spawn_subagent", HANG)).toContain('"isError":false')
  })

  it("cancels the child of a spawn that had not answered", async () => {
    const rollcall = createRollcall()
    let onFlush = async () => {}
    const { client } = await raw({ ...rollcall, flush: () => onFlush() })
    const { call, cancel } = client()
    onFlush = async () => void (await cancel(1))
    expect(await call(1, "spawn_subagent", HANG)).toBe("")
    await soon(() => expect(rollcall.list().map(({ status }) => status)).toEqual(["running", "cancelled"]))
  })
})

it.each([
  ["never answers", () => new Promise<void>(() => {})],
  ["has failed", () => Promise.reject(new Error("The disk is full."))],
])("spawns, waits and cancels while the store %s", async (_, flush) => {
  const { delegation } = await listening({ ...createRollcall(), flush })
  const dispatch = createDispatcher(delegation, { callerId: "root" })
  const { id } = JSON.parse((await dispatch("spawn_subagent", HANG)).text)
  const waited = await dispatch("wait_subagents", { ids: [id], timeout_ms: 0 })
  expect(waited.value).toMatchObject({ subagents: [{ status: "running" }] })
  expect((await dispatch("cancel_subagent", { id })).value).toMatchObject({ id, status: "cancelled" })
})
