import { readFileSync } from "node:fs"
import { createRollcall, type Delta, type Fields, SendRefused, type TranscriptItem } from "@agent-rollcall/core"
import { describe, expect, test } from "vitest"
import { acp } from "../src/index.ts"
import { idle, running, setUp, text } from "./support.ts"

describe.each([1, 2])("a recording of codex-acp in v%i", (version) => {
  test("gives the fields of root and child, and a whole transcript", async () => {
    const rollcall = createRollcall({ transcripts: true })
    const connection = rollcall.attach(acp)
    const recording = readFileSync(new URL(`../../../recordings/acp/v${version}-nested.jsonl`, import.meta.url), "utf8")
    for (const { rollcall: kind, frame } of recording
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line))) {
      if (kind === "inbound") connection.push(frame)
      if (kind === "outbound") connection.sent(frame)
    }
    expect(rollcall.roots()).toMatchObject([{ title: "Delegate.", cwd: "~/project", model: "gpt-6.3-astra" }])
    const leaf = rollcall.list().find(({ result }) => result === "A leaf.")
    expect(leaf).toMatchObject({ cwd: "~/project", effort: "low", contextWindow: 258_400, costUsd: null })
    expect(await rollcall.transcript(leaf?.id ?? "")).toMatchObject({
      complete: true,
      items: [{ kind: "tool_call" }, { output: expect.stringMatching(/^hello\r?\n$/) }, { text: "A leaf." }],
    })
    // Its command ran in a terminal, but not in the background.
    expect(rollcall.tasks()).toEqual([])
  })
})

function listening(version: Parameters<typeof setUp>[0]) {
  const scene = setUp(version)
  const [thoughts, deltas]: [Array<TranscriptItem>, Array<Delta>] = [[], []]
  scene.rollcall.onTranscript(({ item }) => thoughts.push(item))
  scene.rollcall.onDelta((delta) => deltas.push(delta))
  scene.patch({ state: running })
  return { ...scene, transcript: thoughts, deltas }
}

function talk({ update, say, patch }: ReturnType<typeof setUp>): void {
  for (const word of ["Let me ", "think."]) update("kid", "agent_thought_chunk", { content: text(word) })
  for (const word of ["One ", "thing."]) say("kid", word)
  update("kid", "agent_thought_chunk", { messageId: "m", content: text("Hm.") })
  say("kid", "Another", "m")
  update("kid", "tool_call", { toolCallId: "c", title: "Read" })
  say("kid", " thing.", "m")
  patch({ state: idle("end_turn") })
}

test("deltas add up to the items that follow, and a message has one id whoever listens", () => {
  const [all, plain] = [listening("v1"), setUp("v1")]
  plain.patch({ state: running })
  for (const scene of [all, plain]) talk(scene)
  const written = all.transcript.filter(({ kind }) => kind !== "tool_call")
  const textOf = ({ id, kind }: TranscriptItem) =>
    all.deltas.flatMap((delta) => (delta.itemId === id && delta.kind === kind ? [delta.text] : [])).join("")
  expect(written.map(textOf)).toEqual(["Let me think.", "One thing.", "Hm.", "Another", " thing."])
  expect(written).toMatchObject(written.map((item) => ({ text: textOf(item) })))
  expect(all.items).toEqual(plain.items)
  expect(all.child()?.result).toBe("Another thing.")
})

test("a whole thought, a message that is sent whole and then grows, and a tool's output", () => {
  const { update, say, transcript, deltas } = listening("v2")
  update("kid", "agent_thought", { messageId: "t", content: [text("Hm.")] })
  update("kid", "agent_message", { messageId: "m", content: [text("One")] })
  say("kid", " two", "m")
  update("kid", "tool_call_update", { toolCallId: "c", title: "Read" })
  update("kid", "tool_call_content_chunk", { toolCallId: "c", content: { type: "content", content: text("out") } })
  update("kid", "tool_call_update", { toolCallId: "c", status: "completed" })
  expect(transcript).toMatchObject([{ kind: "reasoning", text: "Hm." }, { text: "One two" }, {}, { output: "out" }])
  expect(deltas.map(({ kind, text }) => `${kind} ${text}`)).toEqual([
    "reasoning Hm.",
    "text One",
    "text  two",
    "tool_result out",
  ])
})

const entries = (status: string) => [{ content: "Look", status, priority: "low" }]

test("each version of a plan is one item", () => {
  const [v1, v2] = [listening("v1"), listening("v2-unstable")]
  for (const status of ["pending", "pending", "completed"]) v1.update("kid", "plan", { entries: entries(status) })
  expect(v1.transcript).toMatchObject(["pending", "completed"].map((status) => ({ steps: [{ text: "Look", status }] })))
  v2.update("kid", "plan_update", { plan: { type: "items", planId: "p", entries: entries("in_progress") } })
  v2.update("kid", "plan_update", { plan: { type: "markdown", planId: "p", content: "# Plan" } })
  v2.update("kid", "plan_removed", { planId: "p" })
  expect(v2.transcript).toMatchObject([
    { steps: [{ status: "in_progress" }] },
    { text: "# Plan" },
    { text: null, steps: [] },
  ])
})

describe("dollars", () => {
  function billing() {
    const scene = setUp("v1")
    const bill = (id: string, amount: number, currency = "USD") =>
      scene.update(id, "usage_update", { used: 1, size: 10, cost: { amount, currency } })
    return { ...scene, bill, root: () => scene.rollcall.root("root") }
  }

  test("a session's figure is a running total, and only dollars count", () => {
    const { patch, bill, child } = billing()
    patch({ state: running })
    bill("kid", 5, "credits")
    bill("kid", 0)
    expect(child()).toMatchObject({ costUsd: null, contextWindow: 10 })
    for (const amount of [0.1, 0.25, 0.25, -1, 1e308]) bill("kid", amount)
    expect(child()?.costUsd).toBe(0.25)
  })

  test("a root's figure is its own until it has a child, and is never added to its children's", () => {
    const { prompt, patch, bill, root } = billing()
    prompt(1, "root")
    bill("root", 0.125)
    expect(root()).toMatchObject({ costUsd: 0.125, tree: { costUsd: 0.125 } })
    patch({ state: running })
    bill("kid", 0.25)
    expect(root()?.tree.costUsd).toBe(0.375)
    bill("root", 0.5)
    expect(root()).toMatchObject({ costUsd: 0.125, costComplete: false, tree: { costUsd: 0.5, costComplete: false } })
  })
})

test("a child has its parent's folder until it is told another", () => {
  const { connection, patch, update, child, rollcall } = setUp("v1")
  connection.sent({ id: 1, method: "session/new", params: { cwd: "/app" } })
  connection.push({ id: 1, result: { sessionId: "root" } })
  patch()
  expect(child()?.cwd).toBe("/app")
  patch({ cwd: "/app/tree" })
  update("kid", "subagent_update", { sessionId: "leaf" })
  patch({ cwd: null })
  expect([child()?.cwd, rollcall.get("leaf")?.cwd]).toEqual(["/app", "/app/tree"])
})

test("can.stop follows the child's capabilities, and a message is refused", async () => {
  const { patch, child, rollcall } = setUp("v1", { request: async () => {} })
  const cans = [{ state: running }, { capabilities: { cancel: {} } }, { title: "Kid" }, { capabilities: null }].map(
    (fields) => (patch(fields), child()?.can),
  )
  expect(cans).toEqual([false, true, true, false].map((stop) => ({ stop, send: false })))
  await expect(rollcall.send("kid", "More.")).rejects.toThrow(SendRefused)
})

describe("background work", () => {
  const [terminal, call] = [
    { type: "terminal", terminalId: "t" },
    { type: "tool_call", toolCallId: "c" },
  ]
  const capabilities = { cancel: {} }

  function working(...background: Array<object>) {
    const asked: Array<[string, Fields]> = []
    const scene = setUp("v2-unstable", { request: async (method, params) => void asked.push([method, params]) })
    const { patch, update } = scene
    patch({ state: running })
    update("kid", "terminal_update", { terminalId: "t", command: "npm start", capabilities })
    update("kid", "tool_call_update", { toolCallId: "c", title: "Watch" })
    update("kid", "state_update", idle("end_turn", { background }))
    const exit = (exitStatus: object) => update("kid", "terminal_update", { terminalId: "t", exitStatus })
    return { ...scene, asked, exit }
  }

  test("all that is listed is a task, but for a child", () => {
    const { rollcall, patch } = working(terminal, call, { type: "subagent", sessionId: "x" }, { type: "_timer" })
    // A mirror that lags ends none of them.
    patch({ state: { ...running, background: [] } })
    expect(rollcall.tasks()).toMatchObject([
      { kind: "shell", description: "npm start", ownerId: "kid", status: "running", can: { stop: true } },
      { kind: "other", description: "Watch", status: "running", can: { stop: false } },
      { kind: "other", status: "running", can: { stop: false } },
    ])
    expect(rollcall.root("root")?.taskCount).toBe(3)
  })

  test.each([
    [{ exitCode: 0 }, "completed"],
    [{ exitCode: 2 }, "failed"],
    [{ signal: "SIGTERM" }, "interrupted"],
    [{}, "unknown"],
  ])("a terminal that exits with %o is %s", (exitStatus, status) => {
    const { rollcall, exit, update } = working(terminal)
    exit(exitStatus)
    update("kid", "state_update", idle(undefined, { background: [] }))
    expect(rollcall.tasks()).toMatchObject([{ status, description: "npm start" }])
  })

  test("a call ends with its status, and a task that only leaves the list is unknown", () => {
    const { rollcall, update } = working(terminal, call)
    update("kid", "tool_call_update", { toolCallId: "c", status: "completed" })
    update("kid", "state_update", idle(undefined, { background: [] }))
    expect(rollcall.tasks()).toMatchObject([{ status: "unknown", inferred: true }, { status: "completed" }])
  })

  test("a task is asked to stop only while the agent allows it", async () => {
    const { rollcall, asked, exit } = working(terminal, call)
    const [shell = "", watch = ""] = rollcall.tasks().map(({ id }) => id)
    expect((await rollcall.stop(watch)).unconfirmed).toMatchObject([{ reason: "Its provider cannot stop it." }])
    const stopping = rollcall.stop(shell)
    exit({})
    expect(await stopping).toEqual({ confirmed: [shell], unconfirmed: [] })
    expect(asked).toEqual([["terminal/cancel", { sessionId: "kid", terminalId: "t" }]])
    expect(rollcall.tasks()[0]).toMatchObject({ status: "interrupted", stoppedBy: "app" })
  })

  test("Stop cancels a command that only then becomes a task, and names a task that cannot be cancelled", async () => {
    const { rollcall, asked, exit, patch, update } = working(call)
    update("kid", "state_update", { ...running, background: [call] })
    patch({ capabilities })
    const unconfirmed = [{ id: rollcall.tasks()[0]?.id, reason: "Its provider cannot stop it." }]
    const stopping = rollcall.stop("kid")
    update("kid", "state_update", idle("cancelled", { background: [call, terminal] }))
    await expect.poll(() => asked.map(([method]) => method)).toEqual(["session/cancel", "terminal/cancel"])
    exit({})
    expect(await stopping).toEqual({ confirmed: ["kid"], unconfirmed })
    expect(rollcall.tasks()).toMatchObject([{ status: "running", stoppedBy: null }, { status: "interrupted" }])
  })

  test("Stop of a child that only waits for its terminal cancels that", async () => {
    const { rollcall, asked, exit, child, update, clock } = working(terminal)
    expect(child()).toMatchObject({ waitingOn: "background", can: { stop: true } })
    const stopping = rollcall.stop("kid")
    exit({})
    update("kid", "state_update", idle(undefined, { background: [] }))
    clock.advance(2000)
    expect(await stopping).toEqual({ confirmed: ["kid"], unconfirmed: [] })
    expect(asked.map(([method]) => method)).toEqual(["terminal/cancel"])
  })
})

describe("a transcript", () => {
  const said = { sessionUpdate: "agent_message_chunk", content: text("Done.") }
  const state = (state: object) => ({ sessionUpdate: "subagent_update", sessionId: "kid", state })
  const [begun, ended] = [state(running), state(idle("end_turn"))]
  const announced = { sessionUpdate: "subagent_update", sessionId: "kid" }

  function transcriptOf(updates: ReadonlyArray<Fields>, method = "session/prompt") {
    const rollcall = createRollcall({ transcripts: true })
    const connection = rollcall.attach(acp)
    connection.sent({ id: 1, method, params: { sessionId: "root" } })
    for (const update of updates) {
      connection.push({ method: "session/update", params: { sessionId: update.sessionId ? "root" : "kid", update } })
    }
    return rollcall.transcript("kid")
  }

  const prompt = { sessionUpdate: "user_message", messageId: "u", content: [text("Go.")] }
  const usage = { inputTokens: 9, cachedInputTokens: 0, outputTokens: 1, complete: true, incompleteReason: null }
  const nulls = { waitingOn: null, error: null, nickname: null, model: null, spawnCallId: null, costUsd: null }
  const record = {
    ...nulls,
    run: 1,
    status: "completed",
    cause: "reported",
    inferred: false,
    result: "Done.",
    usage,
    steps: 1,
  }

  test.each<[string, Array<Fields>, boolean]>([
    ["all was sent", [begun, prompt, said, ended], true],
    ["its words were not sent", [begun, prompt, ended], false],
    ["it sent an image", [begun, { ...said, content: { type: "image" } }, said, ended], false],
    ["it was out of sight", [begun, state({ state: "unknown" }), begun, said, ended], false],
    ["its run was not seen", [announced, said, ended], false],
    ["it spoke after its end", [begun, said, ended, said], false],
    ["another Rollcall relays it", [announced, prompt, said, { ...announced, _meta: { rollcall: record } }], false],
  ])("is whole or not when %s", async (_, updates, complete) => {
    expect(await transcriptOf(updates)).toMatchObject({
      complete,
      incompleteReason: complete ? null : "partly_reported",
    })
  })

  test("that a load tells has what a terminal printed, though that comes after the end of its call", async () => {
    const content = [{ type: "terminal", terminalId: "t" }]
    const chunk = (...bytes: Array<number>) => ({
      sessionUpdate: "terminal_output_chunk",
      terminalId: "t",
      data: btoa(String.fromCharCode(...bytes)),
    })
    const call = { sessionUpdate: "tool_call_update", toolCallId: "c", title: "Run", status: "completed", content }
    expect(await transcriptOf([announced, call, chunk(0xc3), chunk(0xa9), said, ended], "session/load")).toMatchObject({
      complete: true,
      items: [{ kind: "tool_call" }, { output: "é" }, { text: "Done." }],
    })
  })

  test("another Rollcall's newer fields come through", () => {
    const { patch, child } = setUp("v1")
    const fields = { effort: "high", cwd: "/app", summary: "Half", phase: "One", outputFile: "/out", contextWindow: 10 }
    const parts = { ...usage, cacheWriteTokens: 2, reasoningTokens: 1 }
    patch({ _meta: { rollcall: { ...record, ...fields, usage: parts } } })
    expect(child()).toMatchObject({ ...fields, usage: parts })
  })
})
