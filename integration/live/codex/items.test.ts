import { join } from "node:path"
import type { AgentRequest } from "@agent-rollcall/node"
import type { Item } from "@agent-rollcall/core"
import { expect, test } from "vitest"
import { latch, setUp } from "./harness.ts"
import { configure, readSaved, turnBy, withFeature } from "./spend.ts"

const options = ["a", "b"].map((label) => ({ label, description: label }))
const questions = [{ id: "which", header: "Which", question: "Which one?", options }]
const ask = { call: { name: "request_user_input", arguments: JSON.stringify({ questions }) } }

const inPlanMode = {
  input: [{ type: "text", text: "Plan it." }],
  collaborationMode: { mode: "plan", settings: { model: "gpt-5.5" } },
}

test("a file approval names its files", async () => {
  const input = "*** Begin Patch\n*** Add File: a.txt\n+a\n*** Add File: b.txt\n+b\n*** End Patch\n"
  const { spawn, rollcall, options } = await setUp("v1", {
    root: [{ spawn: ["editor"] }, { wait: ["editor"] }],
    editor: [{ call: { type: "custom_tool_call", name: "apply_patch", input } }],
  })
  const asked: Array<AgentRequest | Item> = []
  rollcall.onItem(({ item }) => item.kind === "request" && asked.push(item))
  const client = await spawn({ onRequest: (request) => (asked.push(request), "deny") })
  const thread = await client.start({ params: { approvalPolicy: "on-request", sandbox: "read-only" } })
  await thread.send("Delegate.").then(thread.settled)
  const summary = `Edit ${join(options.cwd, "a.txt")}, ${join(options.cwd, "b.txt")}`
  expect(asked).toMatchObject([{ summary }, { summary }])
})

test("a turn in plan mode waits for its question, and has its plan as its result", async () => {
  const { spawn, rollcall, options } = await setUp("v1", {
    root: [ask, { text: "<proposed_plan>\n1. Do it.\n</proposed_plan>" }],
  })
  let status: string | undefined
  let whenAsked: string | undefined
  rollcall.onTurn((turn) => (status = turn.status))
  const client = await spawn({ onRequest: () => ((whenAsked = status), "deny") })
  const thread = await client.start()
  const expected = { result: "1. Do it.\n", usage: { complete: true } }
  expect(await turnBy(rollcall, thread, "turn/start", inPlanMode)).toMatchObject(expected)
  expect(whenAsked).toBe("waiting")
  await client.close()
  expect((await readSaved(options)).turns.get(thread.id)).toMatchObject(expected)
})

test("a question that does not block is no wait", async () => {
  const { spawn, rollcall, options } = await setUp("v1", { root: [ask] })
  configure(options, withFeature("default_mode_request_user_input = true"))
  let status: string | undefined
  const seen: Array<unknown> = []
  rollcall.onTurn((turn) => (status = turn.status))
  const client = await spawn({ onRequest: ({ params }) => (seen.push(params, status), "deny") })
  await (await client.start()).send("Ask.")
  expect(seen).toMatchObject([{ isBlocking: false }, "running"])
})

test("a child's sleep and compaction are items, live and saved", async () => {
  const { spawn, rollcall, options, child, exactUsage } = await setUp("v2", {
    root: [{ spawn: ["sleeper"] }, { wait: ["sleeper"] }],
    sleeper: [{ call: { namespace: "clock", name: "sleep", arguments: '{"duration_ms":20}' }, spends: 260_000 }],
  })
  const items: Array<Item> = []
  rollcall.onItem(({ item }) => items.push(item))
  const client = await spawn()
  const thread = await client.start()
  await thread.send("Delegate.").then(thread.settled)
  await client.close()
  expect(items.filter(({ kind }) => kind === "tool_call")).toMatchObject([
    { name: "sleep", input: { durationMs: 20 } },
    { name: "contextCompaction" },
  ])
  expect(child("sleeper")?.usage).toMatchObject(exactUsage("sleeper"))
  expect((await readSaved(options)).items).toEqual(items)
})

test.each([
  ["an empty message", { text: "" }],
  ["no message", { call: { type: "reasoning", summary: [] } }],
])("a child that ends with %s has no result, whatever it remarked before", async (_, last) => {
  const sent = latch()
  const { spawn, options, child } = await setUp("v1", {
    root: [{ spawn: ["mute"] }],
    mute: [{ remarks: 0, shell: "true", after: sent.after }, last],
  })
  const client = await spawn()
  const thread = await client.start()
  await thread.send("Delegate.").then(sent.open).then(thread.settled)
  await client.close()
  expect(child("mute")).toMatchObject({ status: "completed", result: null })
  expect((await readSaved(options)).rollcall.list()).toMatchObject([{ status: "completed", result: null }])
})
