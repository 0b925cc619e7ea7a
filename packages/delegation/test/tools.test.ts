import { createRollcall } from "@agent-rollcall/core"
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client"
import { Ajv } from "ajv"
import { request } from "node:http"
import { describe, expect, it, onTestFinished } from "vitest"
import { createDelegation, createDispatcher, toolDefinitions } from "../src/index.ts"
import { serveHttp } from "../src/mcp/index.ts"

const NAMES = ["spawn_subagent", "subagent_status", "wait_subagents", "cancel_subagent"]
const HANG = { name: "slow", instructions: "hang" }

function setUp(options = {}) {
  const rollcall = createRollcall()
  const run = async (instructions, { signal, tier }) =>
    instructions === "hang"
      ? new Promise<string>((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)))
      : `${instructions} on ${tier.model}`
  const delegation = createDelegation(rollcall, {
    runners: { echo: { reportsUsd: true, run } },
    default: { provider: "echo", model: "small" },
    roles: { reviewer: [{ provider: "echo", model: "large" }] },
    ...options,
  })
  onTestFinished(() => delegation.close())
  const as = (callerId) => async (name, args) =>
    JSON.parse((await createDispatcher(delegation, { callerId })(name, args)).text)
  return { rollcall, delegation, as, call: as("root") }
}

it("tells a model nothing of the app's data or a panel's fields, by any tool or transport", async () => {
  const { rollcall, delegation } = setUp()
  const spent = { inputTokens: 9, outputTokens: 9, cacheWriteTokens: 1, reasoningTokens: 1 }
  const { id, ended } = delegation.spawn({ parentId: "root", name: "a", work: async ({ commit }) => commit(spent) })
  await ended
  rollcall.setAppData(id, { note: "for the app alone" })
  const server = await serveHttp(delegation)
  onTestFinished(() => server.close())
  const client = new Client({ name: "test", version: "1" })
  const headers = { authorization: `Bearer ${server.grant({ callerId: "root" }).token}` }
  await client.connect(new StreamableHTTPClientTransport(new URL(server.url), { requestInit: { headers } }))
  onTestFinished(() => client.close())

  const dispatch = createDispatcher(delegation, { callerId: "root" })
  const told = [JSON.stringify(await client.listTools())]
  for (const [index, args] of [HANG, { id }, { ids: [id] }, { id }].entries()) {
    told.push(JSON.stringify(await dispatch(NAMES[index], args)))
    told.push(JSON.stringify(await client.callTool({ name: NAMES[index], arguments: args })))
  }
  for (const text of told) {
    expect(text).toContain("rootTurnId")
    expect(text).not.toMatch(/appData|app alone|earlierRuns|estimatedCostUsd|cacheWriteTokens|lastActivityAt/)
  }
  const { value } = await dispatch("subagent_status", { id })
  expect([Object.keys(value).length, value.appData]).toEqual([28, { note: "for the app alone" }])
})

describe("the dispatcher", () => {
  it("spawns under a role, and waits for the result", async () => {
    const { call } = setUp()
    const { id } = await call("spawn_subagent", '{"name":"a","instructions":"look","role":"reviewer","model":null}')
    const { subagents } = await call("wait_subagents", { ids: [id] })
    expect(subagents).toMatchObject([{ id, rootId: "root", status: "completed", result: "look on large" }])
  })

  it("gives the present state at a timeout, and cancels with the dependents", async () => {
    const { call } = setUp()
    const { id } = await call("spawn_subagent", HANG)
    const next = await call("spawn_subagent", { name: "b", instructions: "then", depends_on: [id] })
    expect((await call("wait_subagents", { ids: [id], timeout_ms: 20 })).subagents[0].status).toBe("running")
    expect((await call("cancel_subagent", { id })).status).toBe("cancelled")
    expect((await call("subagent_status", { id: next.id })).status).toBe("cancelled")
  })

  it.each([
    ["spawn_subagent", { name: "a" }, "instructions: is missing"],
    ["spawn_subagent", { ...HANG, name: " " }, "name:"],
    ["spawn_subagent", { ...HANG, max_budget_usd: -1 }, "max_budget_usd:"],
    ["spawn_subagent", { ...HANG, parentId: "other" }, "parentId: is unexpected"],
    ["spawn_subagent", { ...HANG, depends_on: "x" }, "depends_on:"],
    ["wait_subagents", { ids: [] }, "ids:"],
    ["wait_subagents", { ids: ["x"], timeout_ms: "soon" }, "timeout_ms:"],
  ])("refuses %s %j, as its JSON Schema does", async (name, args, fault) => {
    const { call, rollcall } = setUp()
    expect((await call(name, args)).error).toContain(fault)
    expect(rollcall.list()).toEqual([])
    const { inputSchema } = toolDefinitions()[NAMES.indexOf(name)]!
    expect(new Ajv().validate(inputSchema, args)).toBe(false)
  })

  it("names the roles, the tools and a limit", async () => {
    const { call, rollcall } = setUp({ maxFanOut: 1 })
    expect((await call("spawn_subagent", { ...HANG, role: "poet" })).error).toContain("reviewer")
    expect((await call("constructor", {})).error).toContain(NAMES.join(", "))
    expect((await call("spawn_subagent", "{")).error).toContain("not valid JSON")
    await call("spawn_subagent", HANG)
    expect((await call("spawn_subagent", HANG)).error).toContain("1")
    expect(rollcall.list()).toHaveLength(1)
  })

  it("treats all but the caller's descendants as unknown", async () => {
    const { call, as, rollcall } = setUp()
    const [a, b] = [await call("spawn_subagent", HANG), await call("spawn_subagent", HANG)]
    const { id } = await as(a.id)("spawn_subagent", HANG)
    expect((await call("subagent_status", { id })).parentId).toBe(a.id)
    for (const caller of ["other-root", b.id, id]) {
      const { error } = await as(caller)("subagent_status", { id: "nobody" })
      const unknown = { error: error.replace("nobody", id) }
      expect(await as(caller)("subagent_status", { id })).toEqual(unknown)
      expect(await as(caller)("cancel_subagent", { id })).toEqual(unknown)
      expect(await as(caller)("wait_subagents", { ids: [id] })).toEqual(unknown)
      expect(await as(caller)("spawn_subagent", { ...HANG, depends_on: [id] })).toEqual(unknown)
    }
    expect(rollcall.list().map(({ endedAt }) => endedAt)).toEqual([null, null, null])
  })
})

describe("MCP over HTTP", () => {
  async function listening() {
    const { delegation, rollcall } = setUp()
    const server = await serveHttp(delegation)
    onTestFinished(server.close)
    return { delegation, rollcall, server }
  }

  async function connect({ url, grant }, callerId) {
    const client = new Client({ name: "test", version: "1" })
    const headers = { authorization: `Bearer ${grant({ callerId }).token}` }
    await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }))
    onTestFinished(() => client.close())
    return client
  }

  it("serves each token as its own caller", async () => {
    const { server, rollcall } = await listening()
    const [one, two] = [await connect(server, "one"), await connect(server, "two")]
    const { tools } = await one.listTools()
    expect(tools.map(({ name }) => name)).toEqual(NAMES)
    expect(tools[0]?.description).toContain("reviewer")
    const { content, structuredContent } = await one.callTool({ name: "spawn_subagent", arguments: HANG })
    expect(content).toEqual([{ type: "text", text: JSON.stringify(structuredContent) }])
    const status = { name: "subagent_status", arguments: { id: rollcall.list()[0]?.id } }
    expect(await one.callTool(status)).toMatchObject({ isError: false, structuredContent: { rootId: "one" } })
    expect(await two.callTool(status)).toMatchObject({ isError: true })
  })

  it("refuses a wrong token, host, origin or size", async () => {
    const { server } = await listening()
    const { token, revoke } = server.grant({ callerId: "root" })
    const usual = {
      authorization: `Bearer ${token}`,
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
    }
    const post = (headers) =>
      new Promise((resolve, reject) =>
        request(server.url, { method: "POST", agent: false, headers: { ...usual, ...headers } }, (response) =>
          resolve(response.resume().statusCode),
        )
          .on("error", reject)
          .end('{"jsonrpc":"2.0","id":1,"method":"tools/list"}'),
      )
    expect(await post({})).toBe(200)
    expect(await post({ authorization: "" })).toBe(401)
    expect(await post({ authorization: "Bearer wrong" })).toBe(401)
    expect(await post({ host: "example.test" })).toBe(403)
    expect(await post({ origin: "https://example.test" })).toBe(403)
    expect(await post({ "content-length": 5_000_000 })).toBe(413)
    await revoke()
    expect(await post({})).toBe(401)
  })

  it("says that a port is in use", async () => {
    const { server, delegation } = await listening()
    const port = Number(new URL(server.url).port)
    await expect(serveHttp(delegation, { port })).rejects.toThrow(`Port ${port} is in use`)
  })
})

it.each([
  ["wait_subagents", { ids: [] }, "ids: Expected at least one id"],
  ["wait_subagents", { ids: ["a"], timeout_ms: -1 }, "timeout_ms: Expected a number from 0 to 86400000"],
  ["spawn_subagent", { ...HANG, max_budget_usd: 0 }, "max_budget_usd: Expected a number above 0"],
  ["spawn_subagent", { ...HANG, name: "a".repeat(201) }, "name: Expected at most 200 characters"],
  ["spawn_subagent", { ...HANG, depends_on: Array(1001).fill("a") }, "depends_on: Expected at most 1000 ids"],
])("words a fault of %s by the rule that was broken (%#)", async (tool, args, fault) => {
  expect((await setUp().call(tool, args)).error).toBe(`Wrong arguments. ${fault}`)
})

it("gives the schemas their limits, and no titles", () => {
  const json = JSON.stringify(toolDefinitions())
  expect(json).toContain('"maxLength":200')
  expect(json).not.toContain('"title"')
})
