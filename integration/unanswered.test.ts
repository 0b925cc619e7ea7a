// What becomes of a turn when its provider answers late, or can no longer be heard or told.

import { acp } from "@agent-rollcall/acp-adapter"
import { claude } from "@agent-rollcall/claude-adapter"
import { codex } from "@agent-rollcall/codex-adapter"
import { createRollcall, manualClock } from "@agent-rollcall/core"
import { connectOpenCode, opencode } from "@agent-rollcall/opencode-adapter"
import { describe, expect, onTestFinished, test } from "vitest"
import { init, result } from "../packages/claude-adapter/test/frames.ts"
import { rootStarted, spawned, turn } from "../packages/codex-adapter/test/frames.ts"
import { openCodeRun, openCodeServer, PROCESS_CLIENTS } from "./support/clients.ts"

const PATIENCE = { timeout: 30_000 }

describe.each(Object.entries(PROCESS_CLIENTS))("%s", (name, open) => {
  test.each([
    ["stdout", 1],
    ["stdin", 0],
  ] as const)("ends a process that closes its %s and lives on", async (pipe, closes) => {
    const rollcall = createRollcall()
    const client = await open(rollcall, { children: ["child"], ends: false, closes })
    onTestFinished(client.close)
    const thread = await (name === "spawnClaude" ? client.resume("root") : client.start())
    const sent = thread.send("Go.").catch((error) => error)
    // Only a write shows that stdin is closed.
    const writing = setInterval(() => thread.request("anything").catch(() => {}), 50)
    const { message, exit } = await thread.closed.finally(() => clearInterval(writing))
    expect(message).toContain(`closed its ${pipe} while it ran`)
    expect(exit).toMatchObject({ signal: "SIGTERM", wasClosed: false })
    expect(rollcall.get("child")).toMatchObject({ status: "interrupted", cause: "process_exited", error: message })
    await sent
  })
})

test("an OpenCode turn that is seen to run outlives the deadline of its prompt", async () => {
  const clock = manualClock()
  const rollcall = createRollcall({ clock })
  const server = await openCodeServer({ children: ["child"], ends: true }, (path, playTurn) =>
    path.endsWith("/prompt_async") ? new Promise(playTurn) : undefined,
  )
  const client = await connectOpenCode(rollcall, { ...server, requestTimeoutMs: 1000 })
  onTestFinished(client.close)
  const sent = (await client.start()).send("Go.")
  await expect.poll(() => rollcall.get("child")?.status, PATIENCE).toBe("completed")
  clock.advance(1000)
  expect(await sent).toMatchObject({ status: "completed", cause: "reported" })
})

describe("on the app's own connection, a tree does not settle between a prompt and its turn", () => {
  function attach(adapter, ...frames) {
    const clock = manualClock()
    const rollcall = createRollcall({ clock })
    const { push, sent, turn: turnOf } = rollcall.attach(adapter)
    frames.forEach(push)
    const isSettled = () => rollcall.isSettled("root")
    /** After longer than any grace. */
    const isSettledLater = () => (clock.advance(60_000), isSettled())
    return { rollcall, push, sent, isSettled, isSettledLater, latest: () => turnOf("root") }
  }

  describe("Codex", () => {
    const start = (threadId = "root") => ({ id: 7, method: "turn/start", params: { threadId } })
    const taken = (id: string) => ({ id: 7, result: { turn: { id, status: "inProgress" } } })
    const refused = { id: 7, error: { code: -32600, message: "No." } }
    const second = (status: string) => ({
      method: status === "inProgress" ? "turn/started" : "turn/completed",
      params: { threadId: "root", turn: { id: "second", status } },
    })
    const [began, ended] = [turn("started", "root"), turn("completed", "root")]

    test.each([[[]], [[began, ended]]])("the answer opens the turn (%#)", (earlier) => {
      const { push, sent, isSettled, isSettledLater, latest } = attach(codex, rootStarted(), ...earlier)
      sent(start())
      expect(isSettled()).toBe(false)
      push(taken("second"))
      expect(isSettledLater()).toBe(false)
      push(second("inProgress"))
      push(second("completed"))
      expect([isSettled(), latest()]).toMatchObject([true, { id: "second", status: "completed" }])
    })

    test.each([[[]], [[began]], [[began, ended]]])("a refusal leaves all as it was (%#)", (earlier) => {
      const { push, sent, isSettled, latest } = attach(codex, rootStarted(), ...earlier)
      const before = [isSettled(), latest()]
      sent(start())
      push(refused)
      expect([isSettled(), latest()]).toEqual(before)
    })

    test("a refusal gives a child no run, and one that is never shown passes", () => {
      const child = [spawned("child"), turn("completed", "child")]
      const { rollcall, sent, isSettledLater } = attach(codex, rootStarted(), began, ...child, ended)
      sent(start("child"))
      expect([isSettledLater(), rollcall.get("child")]).toMatchObject([true, { status: "completed", run: 1 }])
    })

    test("an answer that trails its whole turn opens nothing", () => {
      const { push, sent, isSettled } = attach(codex, rootStarted())
      sent(start())
      for (const frame of [began, ended, taken("root-turn")]) push(frame)
      expect(isSettled()).toBe(true)
    })

    test("the end of the turn before is not the promised one's", () => {
      const { push, sent, isSettled } = attach(codex, rootStarted(), began)
      sent(start())
      for (const frame of [taken("second"), ended]) push(frame)
      expect(isSettled()).toBe(false)
    })

    test("with one root, the answer alone will do", () => {
      expect(attach(codex, rootStarted(), taken("root-turn")).isSettled()).toBe(false)
    })
  })

  describe("Claude Code", () => {
    const of = (frame: object) => ({ session_id: "root", ...frame })
    const prompt = (uuid?: string) => ({ type: "user", message: { role: "user", content: "Go." }, uuid })
    const state = (name: string) => of({ type: "command_lifecycle", command_uuid: "p", state: name })
    const firstTurn = [of(init()), of(result())]

    test("the prompt opens the turn", () => {
      const { push, sent, isSettled, isSettledLater } = attach(claude, ...firstTurn)
      sent(prompt())
      expect(isSettledLater()).toBe(false)
      push(of(init("turn-2")))
      push(of(result()))
      expect(isSettled()).toBe(true)
    })

    test("so does one that is sent before any frame has named the root", () => {
      const { push, sent, isSettledLater } = attach(claude)
      sent(prompt())
      push(of({ type: "system", subtype: "hook_started" }))
      expect(isSettledLater()).toBe(false)
    })

    test("one that is sent during a turn may begin the next", () => {
      const { push, sent, isSettled, isSettledLater } = attach(claude, of(init()))
      sent(prompt())
      push(of(result()))
      expect([isSettled(), isSettledLater()]).toEqual([false, true])
    })

    test("a prompt that is cancelled ends its own turn, and no other", () => {
      const statuses = [firstTurn, [of(init())]].map((earlier) => {
        const { push, sent, latest } = attach(claude, ...earlier)
        sent(prompt("p"))
        for (const frame of [state("queued"), state("cancelled")]) push(frame)
        return latest()?.status
      })
      expect(statuses).toEqual(["interrupted", "running"])
    })

    test("a message that asks for no turn opens none", () => {
      const { sent, isSettled } = attach(claude, ...firstTurn)
      sent({ ...prompt(), shouldQuery: false })
      expect(isSettled()).toBe(true)
    })
  })

  test.each([true, false])("OpenCode (it takes the prompt: %s)", (isTaken) => {
    const created = { type: "session.created", properties: { info: { id: "root" } } }
    const { push, sent, isSettled, isSettledLater } = attach(opencode, created)
    sent({ method: "POST /session/root/prompt_async" })
    expect(isSettled()).toBe(false)
    if (isTaken) push({ type: "message.updated", properties: { info: openCodeRun("root")[0] } })
    expect(isSettledLater()).toBe(!isTaken)
  })

  test("ACP, until the prompt is refused", () => {
    const { push, sent, isSettled, isSettledLater } = attach(acp, { id: 1, result: { sessionId: "root" } })
    sent({ id: 2, method: "session/prompt", params: { sessionId: "root" } })
    expect(isSettledLater()).toBe(false)
    push({ id: 2, error: { code: -32603, message: "No." } })
    expect(isSettled()).toBe(true)
  })
})
