import { createRollcall, type Diagnostic, manualClock, type RollcallOptions } from "@agent-rollcall/core"
import { fileURLToPath } from "node:url"
import { expect, it, onTestFinished } from "vitest"
import { type ClaudeProcessOptions, spawnClaude } from "../src/index.ts"
import { asks, ended, init, result, started } from "./frames.ts"

const bin = fileURLToPath(new URL("fake-claude.mjs", import.meta.url))
const KEY = "a-key-that-must-stay-secret"
const env = { PATH: process.env.PATH, ANTHROPIC_API_KEY: KEY }
const steps = (...all: Array<object>) => JSON.stringify([init(), ...all])

async function connect(options: ClaudeProcessOptions = {}, rollcallOptions: RollcallOptions = {}) {
  const rollcall = createRollcall({ limits: { graceMs: 0, stopOneMs: 50 }, ...rollcallOptions })
  const diagnostics: Array<Diagnostic> = []
  rollcall.onDiagnostic((diagnostic) => diagnostics.push(diagnostic))
  const client = await spawnClaude(rollcall, { bin, env, ...options })
  onTestFinished(client.close)
  return { rollcall, client, diagnostics }
}

it("starts each thread with its own id, options and hooks", async () => {
  const { client, rollcall } = await connect({ args: ["--all"] })
  const plain = await client.start()
  expect(await plain.request("echo")).toMatchObject({
    initialize: { perTaskStopAffordance: true, forwardSubagentText: false },
    args: expect.arrayContaining([`--session-id=${plain.id}`, "--all"]),
  })
  rollcall.onItem(() => {})
  const hooks = { UserPromptSubmit: [{ hookCallbackIds: ["mine"] }] }
  const resumed = await client.resume("s1", { model: "m", rootId: "chat", params: { hooks } })
  expect(resumed).toMatchObject({ id: "chat", threadId: "s1" })
  expect(await resumed.request("echo")).toMatchObject({
    initialize: { forwardSubagentText: true, hooks: { UserPromptSubmit: [{ hookCallbackIds: ["mine"] }, {}] } },
    args: expect.arrayContaining(["--resume=s1", "--model=m"]),
  })
})

it("does not take a turn that Claude began by itself for the first prompt's", async () => {
  const { client } = await connect()
  const thread = await client.resume("s1")
  const capabilities = ["msg_lifecycle_v1"]
  const prompt = (state: string) => ({ type: "command_lifecycle", command_uuid: "THIS_PROMPT", state })
  const woken = [
    { ...init(), uuid: "woken", capabilities },
    { type: "result", subtype: "success", result: "", origin: { kind: "task-notification" } },
  ]
  const own = [
    { ...init(), uuid: "own", capabilities },
    { type: "result", subtype: "success", result: "The answer." },
  ]
  const turn = await thread.send(JSON.stringify([...woken, prompt("queued"), prompt("started"), ...own]))
  expect(turn.result).toBe("The answer.")
})

it("names a missing binary", async () => {
  const { client } = await connect({ bin: "no-such-claude" })
  await expect(client.start()).rejects.toMatchObject({
    _tag: "ProviderUnavailable",
    message: expect.stringContaining("no-such-claude was not found"),
  })
})

it("gives up on a process that never answers", async () => {
  const { client } = await connect({ env: { ...env, MODE: "mute" }, requestTimeoutMs: 50 })
  await expect(client.start()).rejects.toMatchObject({ _tag: "RequestTimeout", method: "initialize" })
})

it("closes while a thread is starting, and starts no other", async () => {
  const { client } = await connect({ env: { ...env, MODE: "mute" } }, { clock: manualClock() })
  const starting = client.start().catch((error) => error)
  await client.close()
  expect(await starting).toMatchObject({ _tag: "ConnectionClosed" })
  await expect(client.start()).rejects.toMatchObject({ _tag: "ConnectionClosed" })
})

it("reports a rejected request, with the key masked", async () => {
  const thread = await (await connect()).client.start()
  await expect(thread.request("nonsense")).rejects.toMatchObject({
    _tag: "RequestRejected",
    message: "claude rejected nonsense: Unsupported, with [masked]",
  })
})

it("reads on through noise, a flood on stderr, a split character and a 20 MB frame", async () => {
  const { client, rollcall, diagnostics } = await connect({ onFrame: () => {} })
  const turn = await (
    await client.start()
  ).send(
    steps(
      { raw: `${KEY}\n` },
      { stderr: "noise\n", times: 1_000_000 },
      started("a"),
      started("b"),
      { frame: ended("a", "completed", "naïve 🙂"), splitIn: "🙂" },
      { frame: ended("b"), huge: 20_000_000 },
      result(),
    ),
  )
  expect(turn.status).toBe("completed")
  expect(rollcall.list()).toMatchObject([{ result: "naïve 🙂" }, { status: "completed" }])
  expect(diagnostics).toMatchObject([{ code: "invalid_json", message: expect.stringContaining("[masked]") }])
})

it("ends open children with the exit code and the tail of stderr", async () => {
  const { client, rollcall } = await connect()
  const thread = await client.start()
  const turn = await thread.send(steps(started("a"), { stderr: `Crashed with ${KEY}` }, { exit: 7 }))
  expect((await thread.closed).exit).toEqual({
    code: 7,
    signal: null,
    wasClosed: false,
    stderr: "Crashed with [masked]",
  })
  const end = { status: "interrupted", cause: "process_exited", error: expect.stringMatching(/code 7.*Crashed/s) }
  expect([turn, rollcall.get("a")]).toMatchObject([end, end])
})

it("survives an onFrame that throws", async () => {
  const { client, diagnostics } = await connect({ onFrame: () => expect.fail("oops") })
  expect((await (await client.start()).send(steps(result()))).status).toBe("completed")
  expect(diagnostics[0]).toMatchObject({ code: "listener_failed" })
})

const tool = { subtype: "can_use_tool", tool_name: "Bash", input: { command: "ls" } }

it.each([
  [tool, undefined, { response: { behavior: "deny" } }],
  [tool, "allow", { response: { behavior: "allow", updatedInput: { command: "ls" } } }],
  [{ ...tool, tool_name: "AskUserQuestion" }, undefined, { response: { behavior: "deny" } }],
  [{ subtype: "elicitation" }, undefined, { response: { action: "decline" } }],
  [{ subtype: "from_the_future" }, undefined, { subtype: "error" }],
  [{ subtype: "from_the_future" }, "allow", { subtype: "error" }],
  [{ subtype: "hook_callback" }, { raw: { continue: true } }, { response: { continue: true } }],
  [{}, undefined, { subtype: "error" }],
] as const)("answers %j, given %j", async (request, answer, expected) => {
  const { client } = await connect({ onRequest: answer && (() => answer) })
  const turn = await (await client.start()).send(steps(asks(request)))
  expect(JSON.parse(turn.result ?? "")).toMatchObject({ request_id: "r1", ...expected })
})

it.each([[{ type: "control_cancel_request", request_id: "r1" }], [{ exit: 1 }]])(
  "withdraws a request on %j",
  async (step) => {
    const signals: Array<AbortSignal> = []
    const { client } = await connect({ onRequest: ({ signal }) => new Promise(() => signals.push(signal)) })
    await (await client.start()).send(steps({ ...asks(tool), isWithdrawn: true }, step, result()))
    expect(signals.map(({ aborted }) => aborted)).toEqual([true])
  },
)

it("ends the turn of a prompt that is cancelled while it is queued", async () => {
  const thread = await (await connect()).client.start()
  const states = ["queued", "cancelled"].map((state) => ({
    type: "command_lifecycle",
    command_uuid: "THIS_PROMPT",
    state,
  }))
  expect(await thread.send(JSON.stringify(states))).toMatchObject({ status: "interrupted" })
})
