import { readdirSync, readFileSync } from "node:fs"
import { createRollcall, manualClock } from "@agent-rollcall/core"
import { describe, expect, test } from "vitest"
import { acp, acpCapabilities, acpWith } from "../src/index.ts"

const FOLDER = new URL("../../../recordings/acp/", import.meta.url)

const framesOf = (name, edit = (text) => text) =>
  edit(readFileSync(new URL(`${name}.jsonl`, FOLDER), "utf8"))
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))

const has = (words) => (frame) => JSON.stringify(frame).includes(words)
const before = (frames, words) => frames.slice(0, frames.findIndex(has(words)))
const through = (frames, words) => frames.slice(0, frames.findIndex(has(words)) + 1)
const from = (frames, words) => frames.slice(frames.findIndex(has(words)))
const sessionIn = (frames) => frames.find(({ params }) => params?.sessionId).params.sessionId

const update = (sessionId, fields) => ({
  jsonrpc: "2.0",
  method: "session/update",
  params: { sessionId, update: fields },
})

function setUp(frames = [], { adapter = acp, answer = (_method, _params): unknown => ({}) } = {}) {
  const clock = manualClock()
  const rollcall = createRollcall({ clock, transcripts: true })
  const [requests, diagnostics] = [[], []]
  rollcall.onDiagnostic(({ code }) => diagnostics.push(code))
  const request = async (method, params) => (requests.push([method, params]), answer(method, params))
  const connection = rollcall.attach(adapter, { request })
  const push = (more) => more.forEach((frame) => connection.push(frame))
  push(frames)
  /** Lets time pass until the Stop is over. */
  async function stop(id) {
    let result
    void rollcall.stop(id).then((value) => (result = value))
    for (let step = 0; step < 200 && result === undefined; step++) {
      await new Promise(setImmediate)
      clock.advance(100)
    }
    return result
  }
  const statuses = () => Object.fromEntries(rollcall.list().map(({ id, status }) => [id, status]))
  return { rollcall, connection, clock, requests, diagnostics, push, stop, statuses, root: () => rollcall.roots()[0] }
}

const SCENES = readdirSync(FOLDER)
  .filter((file) => !/^v\d-|\.md$/.test(file) && !file.includes("optin"))
  .map((file) => file.slice(0, -".jsonl".length))

test.each(SCENES)("%s is known by its frames alone, when its handshake was missed", (name) => {
  const outcomeOf = (frames) => setUp(frames).rollcall.list()
  const whole = outcomeOf(framesOf(name))
  expect(whole).not.toEqual([])
  expect(outcomeOf(framesOf(name).slice(1))).toEqual(whole)
})

test.each([
  ["qwen-permission", '"type":"task_execution"', "completed"],
  ["claude-permission", '"agentType"', "completed"],
  ["opencode-cancel", "<task_result>", "completed"],
  ["gemini-cancel", '"status":"completed"', "unknown"],
  ["cursor-parallel", '"durationMs"', "completed"],
  ["grok-permission", "subagent_finished", "completed"],
])("an attach to %s that begins at a child's end lists it, and its late start reopens nothing", (name, end, status) => {
  const frames = framesOf(name)
  const { rollcall, push } = setUp(from(frames, end).slice(0, 1))
  const [{ id }] = rollcall.list()
  push(before(frames, end))
  expect(rollcall.get(id)).toMatchObject({ status, run: 1 })
})

test("an attach that begins in a Grok child's traffic does not take it for a root", () => {
  const { rollcall } = setUp(from(framesOf("grok-background"), "a is reading"))
  expect(rollcall.list()).toMatchObject([{ status: "completed", usage: { inputTokens: 4300 } }])
  expect(rollcall.roots()).toHaveLength(1)
})

describe("an agent that no dialect knows", () => {
  const greeting = (result) => ({ jsonrpc: "2.0", id: 1, result: { protocolVersion: 1, ...result } })
  const opened = { jsonrpc: "2.0", id: 2, result: { sessionId: "s" } }

  test("may have unseen children, and Stop says so", async () => {
    const { root, stop } = setUp([greeting({ agentInfo: { name: "acme" } }), opened])
    expect(root().mayHaveUnseenChildren).toBe(true)
    expect(await stop("s")).toMatchObject({ mayHaveUnseenChildren: true })
  })

  test.each([
    { sessionUpdate: "subagent_update", sessionId: "kid" },
    { sessionUpdate: "tool_call", toolCallId: "invoke_agent__1", status: "in_progress", title: "Delegating" },
  ])("is trusted after a $sessionUpdate that shows how it tells of children", (fields) => {
    expect(setUp([opened, update("s", fields)]).root().mayHaveUnseenChildren).toBeFalsy()
  })

  test.each([
    [{ subagents: {} }, false],
    [{}, true],
  ])("codex-acp is trusted only if it was offered subagents: %j", (clientCapabilities, isDoubted) => {
    const { connection, push, root } = setUp()
    connection.sent({ id: 1, method: "initialize", params: { protocolVersion: 1, clientCapabilities } })
    push([greeting({ agentInfo: { name: "@agentclientprotocol/codex-acp" } }), opened])
    expect(Boolean(root().mayHaveUnseenChildren)).toBe(isDoubted)
  })
})

test.each([
  ["opencode-cancel", true],
  ["cursor-parallel", true],
  ["qwen-background-resume", true],
  ["qwen-nested", true],
  ["claude-nested", true],
  ["opencode2-nested", true],
  ["opencode2-load", true],
  ["opencode2-optin-nested", false],
  ["qwen-cancel", false],
  ["claude-cancel", false],
  ["claude-optin-nested", false],
  ["cursor-optin-cancel", false],
  ["gemini-cancel", false],
  ["grok-nested", false],
  ["copilot-nested", false],
])("whether a child in %s could have had children unseen: %s", (name, hides) => {
  expect(Boolean(setUp(framesOf(name)).root().mayHaveUnseenChildren)).toBe(hides)
})

describe("a child whose end is never told", () => {
  const launched = (name) => through(framesOf(name), "stopReason")

  test.each(["opencode-background", "opencode2-background", "cursor-background"])(
    "in %s runs until it has been silent too long",
    (name) => {
      const { rollcall, clock, root } = setUp(launched(name))
      clock.advance(599_000)
      expect(rollcall.list()).toMatchObject([{ status: "running", can: { stop: false } }])
      expect(rollcall.isSettled(root().id)).toBe(false)
      clock.advance(1000)
      expect(rollcall.list()).toMatchObject([{ status: "unknown" }])
      expect(rollcall.isSettled(root().id)).toBe(true)
    },
  )

  test("in OpenCode wakes its root for a turn that no frame ends, which nobody waits for either", () => {
    const { rollcall, clock, root } = setUp(framesOf("opencode-background"))
    clock.advance(600_000)
    expect(rollcall.isSettled(root().id)).toBe(true)
  })

  test("in OpenCode is ended by a Stop of its idle root", async () => {
    const { root, stop, statuses, requests } = setUp(launched("opencode-background"))
    expect(await stop(root().id)).toMatchObject({ confirmed: ["call_a"], unconfirmed: [] })
    expect(statuses()).toEqual({ call_a: "interrupted" })
    expect(requests).toEqual([["session/cancel", { sessionId: root().id }]])
  })

  test("in Cursor survives that, so Stop gives up on it and says so", async () => {
    const { rollcall, root, stop } = setUp(launched("cursor-background"))
    expect(await stop(root().id)).toMatchObject({ confirmed: [], unconfirmed: [{ id: "call_a\nfc_a" }] })
    expect(rollcall.list()).toMatchObject([{ status: "unknown" }])
  })

  test.each([
    ["end_turn", "unknown"],
    ["cancelled", "interrupted"],
  ])("in Claude is over when the prompt's response says %s", (stopReason, status) => {
    const { clock, statuses } = setUp(framesOf("claude-background", (text) => text.replace("end_turn", stopReason)))
    clock.advance(2000)
    expect(statuses()).toEqual({ toolu_a: status })
  })
})

test("a child that only its root's cancel can stop is left running by a Stop of itself", async () => {
  const { stop, statuses, requests } = setUp(before(framesOf("claude-cancel"), "user-rejected"))
  expect(await stop("toolu_b")).toMatchObject({
    unconfirmed: [{ id: "toolu_b", reason: "Its provider cannot stop it." }],
  })
  expect([statuses().toolu_b, requests]).toEqual(["running", []])
})

test("Qwen's stop asks again for a child that was not yet in its list", async () => {
  const frames = framesOf("qwen-background-resume")
  const task = { kind: "agent", id: "t1", toolUseId: "call_a", status: "running", isBackgrounded: true }
  const lists = [[], [task]]
  const { stop, requests } = setUp(through(frames, '"in_progress"'), { answer: () => ({ tasks: lists.shift() }) })
  await stop("call_a")
  const cancel = { sessionId: sessionIn(frames), taskId: "t1", taskKind: "agent" }
  expect(requests).toContainEqual(["qwen/control/session/task/cancel", cancel])
})

test("catching up lists Grok's children at work, and gives up on one that is gone", async () => {
  const subagents = [{ subagentId: "missed", description: "Missed" }]
  const frames = before(framesOf("grok-background"), "subagent_finished")
  const { rollcall, connection, clock } = setUp(frames, { answer: () => ({ result: { subagents } }) })
  await connection.catchUp()
  clock.advance(2000)
  expect(rollcall.list()).toMatchObject([
    { name: "Survey a", status: "unknown" },
    { name: "Missed", status: "running", can: { stop: true } },
  ])
})

test("Grok's child in the background is listed from its call's return, ahead of its announcement", () => {
  const { rollcall } = setUp(before(framesOf("grok-background"), "subagent_spawned"))
  expect(rollcall.list()).toMatchObject([{ status: "running", spawnCallId: "call_a" }])
})

test("a Grok child whose own turn was cancelled is not called completed", () => {
  const frames = framesOf("grok-cancel", (text) => text.replaceAll('"status":"cancelled"', '"status":"completed"'))
  expect(Object.values(setUp(frames).statuses()).toSorted()).toEqual(["completed", "interrupted", "interrupted"])
})

test.each([
  ["grok-background", "subagent_finished"],
  ["qwen-background-resume", "background_task_completed"],
])("in %s the tree does not settle between a child's end and the turn that it wakes", (name, end) => {
  const frames = framesOf(name)
  const { rollcall, connection, root } = setUp(through(frames, end))
  const settled = from(frames, end).map((frame) => (connection.push(frame), rollcall.isSettled(root().id)))
  expect(settled.slice(0, settled.indexOf(true))).toHaveLength(
    from(frames, end).findLastIndex(has('reason":"end_turn"')),
  )
  expect(settled.at(-1)).toBe(true)
})

test.each(["grok", "qwen", "claude"])(
  "a request of %s's child comes on the root's session, and is the child's",
  (agent) => {
    const frames = framesOf(`${agent}-permission`)
    const asking = frames.findLastIndex(has("request_permission"))
    const { rollcall, connection } = setUp(frames.slice(0, asking + 1))
    expect(rollcall.list()).toMatchObject([{ status: "waiting", waitingOn: "approval" }])
    connection.sent({ id: frames[asking].id, result: {} })
    expect(rollcall.list()).toMatchObject([{ status: "running" }])
  },
)

test("a spawn that Qwen is refused lists no child", () => {
  const frames = through(framesOf("qwen-nested"), "request_permission")
  const refusal = {
    sessionUpdate: "tool_call_update",
    toolCallId: "call_a",
    status: "failed",
    _meta: { toolName: "agent" },
  }
  const { rollcall, connection, diagnostics } = setUp([...frames, update(sessionIn(frames), refusal)])
  connection.end()
  expect([rollcall.list(), diagnostics]).toEqual([[], []])
})

test("Cursor's child is listed once, also when its call was taken for it before its session came", () => {
  const { rollcall } = setUp(framesOf("cursor-optin-cancel").slice(1))
  expect(rollcall.list()).toMatchObject([
    { id: "call_a\nfc_a", status: "completed", result: "Report from a.", run: 1 },
    { id: "child-b", status: "interrupted" },
  ])
})

test("OpenCode's call with a task_id is a further run of that child", () => {
  const frames = framesOf("opencode-load")
  const { metadata } = frames.find(has("<task_result>")).params.update.rawOutput
  const call = (fields) =>
    update(sessionIn(frames), { sessionUpdate: "tool_call_update", toolCallId: "again", ...fields })
  const working = call({ status: "in_progress", rawInput: { subagent_type: "general", task_id: metadata.sessionId } })
  const { rollcall, push, statuses } = setUp([...frames, working, working])
  expect(statuses()).toEqual({ call_a: "running", call_b: "failed" })
  const content = [{ type: "content", content: { type: "text", text: "<task_result>\nMore.\n</task_result>" } }]
  push([call({ status: "completed", content, rawOutput: { metadata } })])
  expect(rollcall.get("call_a")).toMatchObject({ status: "completed", run: 2, result: "More." })
})

describe("OpenCode 2", () => {
  test("does not vouch for a turn whose child has not yet shown, unless it tells of each", () => {
    const doubted = (frames) => Boolean(setUp(frames).root().mayHaveUnseenChildren)
    expect(doubted(through(framesOf("opencode2-nested"), "in_progress"))).toBe(true)
    expect(doubted(through(framesOf("opencode2-optin-nested"), '"created"'))).toBe(false)
  })

  test("is waited for as long as a child in the background takes, which Stop cannot end", async () => {
    const { rollcall, clock, root, stop } = setUp(through(framesOf("opencode2-optin-background"), "stopReason"))
    clock.advance(3_600_000)
    expect(await stop(root().id)).toMatchObject({ unconfirmed: [{ id: rollcall.list()[0].id }] })
    expect(rollcall.list()).toMatchObject([{ status: "running", role: "general", spawnCallId: "call_a" }])
    expect(rollcall.isSettled(root().id)).toBe(false)
  })

  test("begins a run for a child that works again with no call", () => {
    const frames = framesOf("opencode2-optin-background")
    const { rollcall } = setUp([...frames, frames.find(has('"type":"status","status":"running"'))])
    expect(rollcall.list()[0]).toMatchObject({ status: "running", run: 2 })
  })

  test.each(["opencode2-nested", "opencode2-optin-nested"])("gives a request in %s to its child", (name) => {
    const { rollcall } = setUp(through(framesOf(name), "request_permission"))
    expect(rollcall.list().find((child) => child.name === "Survey a")).toMatchObject({ waitingOn: "approval" })
  })
})

test("Cursor is known by its way to log in, so a session with no child is not doubted", () => {
  expect(setUp(framesOf("cursor-parallel").slice(0, 2)).root().mayHaveUnseenChildren).toBeFalsy()
})

test("Claude's SendMessage is a further run of that child", () => {
  const frames = framesOf("claude-background")
  const resumedAgentId = frames.find(has("async_launched")).params.update._meta.claudeCode.toolResponse.agentId
  const _meta = { claudeCode: { toolName: "SendMessage", toolResponse: { resumedAgentId } } }
  const sent = update(sessionIn(frames), { sessionUpdate: "tool_call_update", toolCallId: "send", _meta })
  expect(setUp([...frames, sent, sent]).rollcall.list()).toMatchObject([{ status: "running", run: 2 }])
})

test("two sessions whose models choose the same call id have a child each", () => {
  const frames = framesOf("qwen-permission")
  const others = framesOf("qwen-permission", (text) => text.replaceAll(sessionIn(frames), "other"))
  expect(setUp([...frames, ...others]).rollcall.list()).toMatchObject([
    { id: "call_a", rootId: sessionIn(frames), usage: { inputTokens: 4300 } },
    { id: "other:call_a", rootId: "other", spawnCallId: "call_a", usage: { inputTokens: 4300 } },
  ])
})

describe("a load that the app asked for", () => {
  function load({ connection, push }, frames) {
    connection.sent({ id: 2, method: "session/load", params: { sessionId: sessionIn(frames) } })
    push(frames)
    connection.push({ jsonrpc: "2.0", id: 2, result: {} })
  }

  test.each(["grok", "qwen", "claude", "opencode", "opencode2", "gemini"])(
    "lists %s's children, and a second changes nothing",
    (agent) => {
      const scene = setUp()
      load(scene, framesOf(`${agent}-load`))
      const listed = scene.rollcall.list()
      expect(scene.statuses()).toEqual(setUp(framesOf(`${agent}-load`)).statuses())
      load(scene, framesOf(`${agent}-load`))
      expect(scene.rollcall.list()).toEqual(listed)
      expect(scene.rollcall.isSettled(scene.root().id)).toBe(true)
    },
  )

  test("does not wait for a child whose call the history leaves open", () => {
    const scene = setUp()
    load(scene, before(framesOf("qwen-load"), "task_execution"))
    scene.clock.advance(2000)
    expect(scene.statuses()).toEqual({ call_a: "unknown", call_b: "unknown" })
  })

  test("knows Cursor's children under their new ids", () => {
    const scene = setUp(framesOf("cursor-background"))
    load(scene, framesOf("cursor-background", (text) => text.replaceAll("call_a", "call_z")).slice(2, -1))
    expect(scene.rollcall.list()).toHaveLength(1)
  })
})

test.each([
  ["grok-permission", true],
  ["qwen-permission", true],
  ["claude-permission", false],
])("the transcript in %s has the prompt, the call and the result, and is complete: %s", async (name, complete) => {
  const { rollcall } = setUp(framesOf(name))
  const transcript = await rollcall.transcript(rollcall.list()[0].id)
  expect(transcript.items).toMatchObject([
    { role: "user", text: expect.stringContaining("Read notes.txt") },
    { kind: "tool_call" },
    { kind: "tool_result" },
    { role: "assistant", text: "Report from a." },
  ])
  expect(transcript.complete).toBe(complete)
})

test.each([
  ["grok-nested", 2300],
  ["qwen-nested", 2300],
  ["copilot-nested", 0],
])("the root's usage in %s holds none of its children's", (name, inputTokens) => {
  const { connection, root } = setUp(framesOf(name))
  expect(connection.turn(root().id).usage.inputTokens).toBe(inputTokens)
})

describe("a dialect of the app's", () => {
  const mine = { name: "gemini", detect: () => false, capabilities: { _meta: { acme: 1 } } }

  test("takes the place of a built-in one of its name", () => {
    expect(setUp(framesOf("gemini-load"), { adapter: acpWith([mine]) }).statuses()).toEqual({})
  })

  test("adds to the capabilities", () => {
    expect(acpCapabilities([mine])).toEqual({
      subagents: {},
      _meta: { subagents: true, "opencode/child-session-updates": true, acme: 1 },
    })
  })

  test("is refused if it is none", () => {
    expect(() => acpWith([{ name: "acme" } as never])).toThrow("needs a `name` and a `detect` function")
  })
})

test("a dialect that finds no children vouches for none", () => {
  const blind = { name: "blind", detect: () => true }
  const { rollcall } = setUp(framesOf("gemini-load"), { adapter: acpWith([blind]) })
  expect(rollcall.roots()).toMatchObject([{ mayHaveUnseenChildren: true }])
})

test("a failed call of Grok's leaves alone another agent's child that has the call's id", () => {
  const { rollcall, connection } = setUp(before(framesOf("copilot-cancel"), "stopReason"))
  connection.end()
  const others = rollcall.list()
  expect(others.map(({ id }) => id)).toContain("call_b")
  const grok = rollcall.attach(acp)
  for (const frame of framesOf("grok-load")) grok.push(frame)
  expect(rollcall.list().slice(0, others.length)).toEqual(others)
})
