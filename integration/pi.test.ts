// What Pi's recordings give besides statuses, and what comes of the frames that they lack.

import { readFileSync } from "node:fs"
import { createRollcall, manualClock } from "@agent-rollcall/core"
import { replay } from "@agent-rollcall/node"
import { pi } from "@agent-rollcall/pi-adapter"
import { expect, test } from "vitest"

const textOf = (name) => readFileSync(new URL(`../recordings/pi/${name}.jsonl`, import.meta.url), "utf8")
const framesOf = (name, edit = (text) => text) =>
  edit(textOf(name))
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))

function attached(frames, options = {}) {
  const clock = manualClock()
  const rollcall = createRollcall({ clock, transcripts: true, ...options })
  const diagnostics = []
  rollcall.onDiagnostic(({ code }) => diagnostics.push(code))
  const connection = rollcall.attach(pi)
  for (const frame of frames) connection.push(frame)
  const statuses = () => Object.fromEntries(rollcall.list().map(({ id, status }) => [id, status]))
  return { rollcall, connection, clock, diagnostics, statuses }
}

const prompt = (timestamp, content = "Go.") => ({ type: "message_end", message: { role: "user", content, timestamp } })
const start = (toolName, args) => ({ type: "tool_execution_start", toolCallId: "c", toolName, args })
const end = (result, isError) => ({
  type: "tool_execution_end",
  toolCallId: "c",
  toolName: "subagent",
  result,
  isError,
})
const job = { agent: "scout", task: "Look." }
const returned = (entry) => end({ details: { mode: "single", results: [{ ...job, ...entry }] } }, false)

test("a grandchild has its details, its transcript and its turn", async () => {
  const { rollcall } = attached(framesOf("nested"))
  const [root] = rollcall.roots()
  expect(root).toMatchObject({
    id: framesOf("nested")[0].data.sessionId,
    state: "idle",
    title: "[[actor:root]] Delegate the survey.",
    turn: { status: "completed", result: "Parent done." },
    usage: { inputTokens: 2300, cachedInputTokens: 150, outputTokens: 29, complete: true },
    costUsd: null,
  })
  expect(root.mayHaveUnseenChildren).toBeUndefined()
  expect(rollcall.get("call_deep")).toMatchObject({
    name: "surveyor",
    model: "mock/m",
    toolCalls: 1,
    rootTurnId: root.turn.id,
    can: { stop: false, send: false },
  })
  const { items, complete } = await rollcall.transcript("call_deep")
  expect(items.map(({ kind }) => kind)).toEqual(["text", "text", "tool_call", "tool_result", "text"])
  expect(complete).toBe(true)
})

test("a grandchild that was torn down with its parent has no whole transcript", async () => {
  const { rollcall } = attached(framesOf("nested-cancel"))
  expect(await rollcall.transcript("call_deep")).toMatchObject({ items: [], complete: false })
  expect(rollcall.roots()[0].turn.status).toBe("interrupted")
})

test("the children of a child that crashed may work on", () => {
  const crashed = framesOf("nested-cancel", (text) => text.replaceAll('"status":"aborted"', '"status":"failed"'))
  expect(attached(crashed).statuses()).toEqual({ call_a: "failed", call_deep: "unknown" })
})

test("a task is pending until its turn in the queue comes", () => {
  const { statuses } = attached(framesOf("tasks-queued").slice(0, 18))
  expect(Object.values(statuses())).toEqual(["running", "running", "running", "running", "pending"])
})

test("a child with more messages than the core remembers has each counted once", async () => {
  const usage = { input: 1, output: 1, totalTokens: 2 }
  const messages = Array.from({ length: 300 }, (_, n) => ({ role: "assistant", content: `${n}`, usage }))
  const update = returned({ status: "running", messages })
  const { rollcall } = attached([{ ...update, type: "tool_execution_update", partialResult: update.result }, update])
  expect(rollcall.get("c").usage).toMatchObject({ inputTokens: 300, outputTokens: 300 })
  expect((await rollcall.transcript("c")).items).toHaveLength(300)
})

test("reasoning, cache writes and dollars are passed on", async () => {
  const usage = {
    input: 1,
    cacheRead: 2,
    cacheWrite: 4,
    output: 8,
    reasoning: 3,
    totalTokens: 15,
    cost: { total: 0.5 },
  }
  const content = [
    { type: "thinking", thinking: "Hm." },
    { type: "text", text: "Done." },
  ]
  const { rollcall } = attached([returned({ status: "completed", messages: [{ role: "assistant", content, usage }] })])
  expect(rollcall.get("c")).toMatchObject({
    result: "Done.",
    costUsd: 0.5,
    usage: { inputTokens: 7, cachedInputTokens: 2, cacheWriteTokens: 4, reasoningTokens: 3, complete: true },
  })
  expect((await rollcall.transcript("c")).items[0]).toMatchObject({ kind: "reasoning", text: "Hm." })
})

test("a call that is blocked fails its child, with the reason", () => {
  const blocked = end({ content: [{ type: "text", text: "Blocked." }], details: {} }, true)
  const { rollcall } = attached([start("subagent", job), blocked])
  expect(rollcall.get("c")).toMatchObject({ status: "failed", error: "Blocked." })
})

test("a child whose last frame is lost ends with the next, or else as unknown after its turn", () => {
  const frames = framesOf("nested").filter(({ type }) => type !== "tool_execution_end")
  expect(attached(frames).statuses().call_a).toBe("completed")
  const { statuses, clock } = attached(frames.filter(({ message }) => message?.role !== "toolResult"))
  expect(statuses().call_a).toBe("running")
  clock.advance(2000)
  expect(statuses().call_a).toBe("unknown")
})

test("another extension's tool makes the root say that children may be unseen", () => {
  const after = (tool) => attached([prompt(1), start(tool, {})]).rollcall.roots()[0].mayHaveUnseenChildren
  expect([after("bash"), after("spawn_team")]).toEqual([undefined, true])
})

test("a tool named subagent that has another form is reported", () => {
  const { connection, diagnostics } = attached([start("subagent", { goal: "Look." }), end({ content: [] }, false)])
  connection.end()
  expect(diagnostics).toEqual(["unlisted_child"])
})

test("a turn lasts through a retry, and fails with the model's last error", () => {
  const failure = { role: "assistant", stopReason: "error", errorMessage: "Overloaded.", timestamp: 2 }
  const frames = [prompt(1), { type: "message_end", message: failure }, { type: "agent_end", willRetry: true }]
  const { rollcall, connection } = attached(frames)
  expect(rollcall.roots()[0].state).toBe("working")
  connection.push({ type: "agent_settled", aborted: false })
  expect(rollcall.roots()[0]).toMatchObject({ state: "idle", turn: { status: "failed", error: "Overloaded." } })
})

test("each prompt is a turn, and one that comes again is none", () => {
  const settled = { type: "agent_settled", aborted: false }
  const { rollcall, connection } = attached([])
  const turns = []
  rollcall.onTurn(({ status }) => turns.push(status))
  for (const frame of [prompt(9), settled, { type: "agent_start" }, prompt(10), settled, prompt(9)])
    connection.push(frame)
  expect(turns.filter((status) => status === "completed")).toHaveLength(2)
  expect(rollcall.roots()[0].state).toBe("idle")
})

test("two processes that never name their sessions are two roots", () => {
  const { rollcall } = attached([prompt(1)])
  rollcall.attach(pi).push(prompt(2))
  expect(rollcall.roots()).toHaveLength(2)
})

test("a session that Pi saved is refused, and not read as having no children", async () => {
  const saved = [framesOf("retry-json")[0], { ...prompt(1), type: "message" }].map((row) => JSON.stringify(row))
  await expect(replay(createRollcall(), saved.join("\n"), { adapters: [pi] })).rejects.toThrow("recognisable")
})
