import { acp } from "@agent-rollcall/acp-adapter"
import { createRollcall, manualClock } from "@agent-rollcall/core"
import { exportAcp } from "@agent-rollcall/feed/acp"
import { AgentApp, ClientApp } from "@agentclientprotocol/sdk"
import { expect, it, vi } from "vitest"
import { roundTrip, surviving } from "./exports/round-trip.ts"

/** A provider whose frames are signals. */
const direct = {
  name: "direct",
  detect: () => false,
  open: () => ({ translate: (signals) => ({ threadId: null, signals }) }),
}

function setUp(wire?) {
  const clock = manualClock()
  const agent = createRollcall({ clock })
  const trip = roundTrip(wire)
  agent.subscribe(trip.exporter.onEvent, trip.exporter)
  const failures = []
  agent.onDiagnostic((diagnostic) => failures.push(diagnostic))
  const connection = agent.attach(direct)
  const signal = (fields) => connection.signal([{ id: "kid", ...fields }])
  signal({ type: "root", id: "root" })
  signal({ type: "register", parentId: "root", nickname: "Nick" })
  return { ...trip, agent, clock, signal, failures }
}

const run = (key) => ({ type: "run", run: { key, sorts: true } })
const SIGNALS = [
  ...["1", "2", "3"].map(run),
  { type: "active" },
  { type: "active", waitingOn: "approval" },
  { type: "describe", name: "Name", prompt: "Task" },
  { type: "report", status: "completed" },
  { type: "report", status: "completed", result: "Result" },
  { type: "report", status: "failed", error: "Error" },
  { type: "report", status: "cancelled", cause: "timeout" },
  { type: "hint", source: "idle", status: "completed" },
  { type: "hint", source: "system_error", status: "failed", error: "Hinted" },
  { type: "hint", source: "lost_sight", status: "unknown" },
  { type: "linger", waiting: true },
  { type: "linger", waiting: false },
  { type: "call", messageId: "m", tokens: { inputTokens: 5, cachedInputTokens: 1, outputTokens: 2 }, exact: true },
]

it("brings any seeded life of a child back the same, at every step", () => {
  let seed = 1
  const next = (below) => (seed = (seed * 48_271) % 2_147_483_647) % below
  for (let life = 0; life < 400; life++) {
    const { agent, clock, signal, tree, failures } = setUp()
    const steps = []
    while (steps.length < 12) {
      const [step, ms] = [SIGNALS[next(SIGNALS.length)], next(2) * 2000]
      steps.push([step, ms])
      signal(step)
      clock.advance(ms)
      expect(tree().map(surviving), JSON.stringify(steps)).toEqual(agent.list().map(surviving))
    }
    expect(failures).toEqual([])
  }
})

it("sends only what changed, allows a cancel only while open, and gives the result before the end", () => {
  const { signal, sent } = setUp()
  signal(run("1"))
  signal({ type: "output", activity: "Reading" })
  signal({ type: "report", status: "completed", result: "Done." })
  expect(
    sent.map(({ sessionId, update: { sessionUpdate, sessionId: _, _meta, ...fields } }) => [sessionId, fields]),
  ).toEqual([
    ["root", { title: "Nick", capabilities: { cancel: {} } }],
    ["root", { state: { state: "running" } }],
    ["kid", expect.objectContaining({ recipientSessionId: "root", content: [{ type: "text", text: "Done." }] })],
    ["root", { state: { state: "idle", stopReason: "end_turn" }, capabilities: null }],
  ])
})

it("tells the client on close that it has lost sight of the open children", () => {
  const { signal, exporter, tree } = setUp()
  signal(run("1"))
  exporter.close()
  expect(tree()).toMatchObject([{ status: "unknown", cause: "lost_sight" }])
})

it.each([
  ["falls back on ACP's own fields when _meta has another shape", `"one"`, 1],
  ["follows a run number that leaps only so far", "9007199254740991", 1000],
])("%s", (_, told, listed) => {
  const { signal, tree } = setUp((text) => text.replace(`"run":1,`, `"run":${told},`))
  signal(run("1"))
  expect(tree()).toMatchObject([{ status: "running", run: listed }])
})

it("lets a client of the real SDK see an agent's child, and stop it", async () => {
  const [inAgent, inClient] = [createRollcall(), createRollcall()]
  const stop = async ({ id }) => (provider.signal([{ type: "report", id, status: "interrupted" }]), true)
  const provider = inAgent.attach({ ...direct, control: () => ({ stop }) }, { request: async () => {} })
  const agent = new AgentApp()
    .onRequest("initialize", ({ client }) => {
      const exporter = exportAcp((update) => client.notify("session/update", update), { cancel: true })
      inAgent.subscribe(exporter.onEvent, exporter)
      return { protocolVersion: 1 }
    })
    .onNotification("session/cancel", async ({ params }) => void (await inAgent.stop(params.sessionId)))
  const reader = inClient.attach(acp, { request: (method, params) => connection.agent.notify(method, params) })
  const connection = new ClientApp()
    .onNotification("session/update", ({ params }) => void reader.push({ method: "session/update", params }))
    .connect(agent)
  await connection.agent.request("initialize", { protocolVersion: 1, clientCapabilities: { subagents: {} } })

  provider.signal([
    { type: "root", id: "root" },
    { type: "register", id: "kid", parentId: "root" },
    { type: "active", id: "kid" },
  ])
  await vi.waitFor(() => expect(inClient.get("kid")?.status).toBe("running"))
  expect(await inClient.stop("kid")).toEqual({ confirmed: ["kid"], unconfirmed: [] })
  expect(inAgent.get("kid").status).toBe("interrupted")
  expect(inClient.list().map(surviving)).toEqual(inAgent.list().map(surviving))
  connection.close()
})
