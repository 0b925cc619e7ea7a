import { fileURLToPath } from "node:url"
import type { AgentRequest } from "@agent-rollcall/node"
import { createRollcall } from "@agent-rollcall/core"
import { expect, onTestFinished, test } from "vitest"
import { type AcpDialect, type AcpProcessOptions, spawnAcp } from "../src/index.ts"

const AGENT = fileURLToPath(new URL("fake-agent.mjs", import.meta.url))

async function spawn(options: Partial<AcpProcessOptions> = {}, rollcall = createRollcall()) {
  const client = await spawnAcp(rollcall, { bin: process.execPath, args: [AGENT], ...options })
  onTestFinished(client.close)
  return client
}

test("prompts wait their turn, and one that fails is a result", async () => {
  const thread = await (await spawn()).start()
  expect(await Promise.all(["one", "fail", "three"].map(thread.send))).toMatchObject([
    { status: "completed", result: "one" },
    { status: "failed", error: "Boom." },
    { status: "completed", result: "three" },
  ])
})

test("an interrupt answers the open request as cancelled", async () => {
  const asked: Array<AgentRequest> = []
  const thread = await (await spawn({ onRequest: (request) => new Promise(() => asked.push(request)) })).start()
  const turn = thread.send("ask")
  await expect.poll(() => asked).toHaveLength(1)
  await thread.interrupt()
  expect([(await turn).result, asked[0]?.signal.aborted]).toEqual(["cancelled", true])
})

test("allow never picks a lasting permission", async () => {
  const thread = await (await spawn({ onRequest: () => "allow" })).start()
  expect((await thread.send("ask")).result).toBe("cancelled")
})

test("what the agent cannot do is refused by name", async () => {
  await expect(spawn({ args: [AGENT, "9"] })).rejects.toThrow("version 9 of ACP")
  const client = await spawn()
  await expect(client.resume("s")).rejects.toThrow("can neither load nor resume")
  await expect(client.start({ model: "m" })).rejects.toThrow("no choice of model")
})

test("an agent with no option for its model is asked in the earlier way", async () => {
  const rollcall = createRollcall()
  const thread = await (await spawn({}, rollcall)).start({ model: "second", params: { hasModels: true } })
  await thread.send("one")
  expect(rollcall.root(thread.id)).toMatchObject({ model: "second" })
})

test("an app's dialect lists and stops a child, whose request is withdrawn, and keeps a private one back", async () => {
  const acme: AcpDialect = {
    name: "acme",
    detect: (frame) => JSON.stringify(frame).includes('"delegate"'),
    childIn: ({ id, status }) =>
      id === "job" ? { state: status === "failed" ? "interrupted" : "running" } : undefined,
    ownerOf: ({ job }) => job,
    stop: ({ id }, request) => request("acme/kill", { id }),
    privateRequests: ["acme/ping"],
  }
  const rollcall = createRollcall()
  const asked: Array<AgentRequest> = []
  const client = await spawn(
    { dialects: [acme], onRequest: (request) => new Promise(() => asked.push(request)) },
    rollcall,
  )
  const turn = (await client.start()).send("delegate")
  await expect.poll(() => rollcall.get("job")?.status).toBe("waiting")
  expect(await rollcall.stop("job")).toEqual({ confirmed: ["job"], unconfirmed: [] })
  expect((await turn).result).toBe("cancelled")
  expect(asked).toMatchObject([{ method: "session/request_permission", signal: { aborted: true } }])
})
