// The same thing happens to a child on each provider, and each must tell it in the same way.

import { acp } from "@agent-rollcall/acp-adapter"
import { claude } from "@agent-rollcall/claude-adapter"
import { codex } from "@agent-rollcall/codex-adapter"
import { opencode } from "@agent-rollcall/opencode-adapter"
import { describe, expect, test } from "vitest"
import { feedTo } from "./support/feed.ts"

/** A child's only model call. */
interface Reply {
  readonly text: string
  readonly isCutOff: boolean
}

function onCodex({ text, isCutOff }: Reply) {
  const turn = (phase: string, fields: object) => ({
    method: `turn/${phase}`,
    params: { threadId: "kid", turn: { id: "turn", ...fields } },
  })
  const error = { message: "Incomplete response returned, reason: max_output_tokens" }
  const end = isCutOff ? { status: "failed", error } : { status: "completed" }
  return feedTo(codex, [
    { method: "thread/started", params: { thread: { id: "root" } } },
    { method: "thread/started", params: { thread: { id: "kid", parentThreadId: "root" } } },
    turn("started", { status: "inProgress" }),
    turn("completed", { ...end, items: [{ type: "agentMessage", id: "message", text }] }),
  ])
}

function onClaude({ text, isCutOff }: Reply) {
  const task = { type: "system", task_id: "kid", run_id: "run" }
  const message = {
    id: "message",
    content: [{ type: "text", text }],
    stop_reason: isCutOff ? "max_tokens" : "end_turn",
  }
  const frames = [
    { type: "system", subtype: "init", uuid: "turn" },
    { ...task, subtype: "task_started", task_type: "local_agent", description: "Job" },
    { type: "assistant", agent_id: "kid", message },
    { ...task, subtype: "task_notification", status: "completed", summary: text || "Job" },
  ]
  return feedTo(
    claude,
    frames.map((frame) => ({ ...frame, session_id: "root" })),
  )
}

function onOpenCode({ text, isCutOff }: Reply) {
  const event = (type: string, properties: object) => ({ type, properties: { sessionID: "kid", ...properties } })
  const message = (info: object) => event("message.updated", { info: { sessionID: "kid", ...info } })
  const step = { id: "step", role: "assistant", parentID: "prompt" }
  const part = { id: "part", sessionID: "kid", messageID: "step", type: "text", text, time: { end: 3 } }
  return feedTo(opencode, [
    { type: "session.created", properties: { info: { id: "root" } } },
    event("session.created", { info: { id: "kid", parentID: "root", title: "Job" } }),
    message({ id: "prompt", role: "user", time: { created: 1 } }),
    message({ ...step, time: { created: 2 } }),
    event("message.part.updated", { part }),
    message({ ...step, time: { created: 2, completed: 3 }, finish: isCutOff ? "length" : "stop" }),
    event("session.idle", {}),
  ])
}

function onAcp({ text, isCutOff }: Reply) {
  const tell = (sessionId: string, update: object) => ({ method: "session/update", params: { sessionId, update } })
  const patch = (state: object) =>
    tell("root", { sessionUpdate: "subagent_update", sessionId: "kid", title: "Job", state })
  return feedTo(acp, [
    patch({ state: "running" }),
    tell("kid", { sessionUpdate: "agent_message_chunk", content: { type: "text", text } }),
    patch({ state: "idle", stopReason: isCutOff ? "max_tokens" : "end_turn" }),
  ])
}

describe.each(Object.entries({ onCodex, onClaude, onOpenCode, onAcp }))("%s", (_name, play) => {
  test.each([
    ["answers", "Whole.", false, { status: "completed", result: "Whole.", error: null }],
    [
      "runs out of output tokens",
      "Half",
      true,
      { status: "failed", result: null, error: expect.stringContaining("tokens") },
    ],
    ["ends with no text", "", false, { status: "completed", result: null, error: null }],
  ])("a child that %s", (_what, text, isCutOff, outcome) => {
    const { connection, child } = play({ text, isCutOff })
    connection.end()
    expect(child()).toMatchObject({ ...outcome, cause: "reported" })
  })
})
