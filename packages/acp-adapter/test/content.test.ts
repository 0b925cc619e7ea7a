import { expect, test } from "vitest"
import { idle, running, setUp, text } from "./support.ts"

test("v1: chunks with no id are joined until a tool call, and the last message is the result", () => {
  const { patch, say, update, items, child } = setUp("v1")
  patch({ state: running })
  for (const words of ["Let me ", "look."]) say("kid", words)
  update("kid", "tool_call", { toolCallId: "c", title: "Read a.ts", name: "read", rawInput: { path: "a.ts" } })
  expect(child()?.activity).toBe("Read a.ts")
  update("kid", "tool_call_update", { toolCallId: "c", content: [{ type: "content", content: text("No file.") }] })
  update("kid", "tool_call_update", { toolCallId: "c", status: "failed" })
  update("kid", "usage_update", { used: 1200, size: 9000 })
  for (const words of ["ha", "ha"]) say("kid", words)
  patch({ state: idle("end_turn") })
  expect(items).toMatchObject([
    { kind: "text", role: "assistant", text: "Let me look." },
    { kind: "tool_call", name: "read", input: { path: "a.ts" } },
    { kind: "tool_result", output: "No file.", isError: true },
    { kind: "text", text: "haha" },
  ])
  expect(child()).toMatchObject({ result: "haha", contextTokens: 1200, usage: { inputTokens: 0, complete: false } })
  for (const state of [running, idle("end_turn")]) patch({ state })
  expect(child()).toMatchObject({ run: 2, result: null })
})

test("v2: an upsert replaces a message, chunks add to it, and a break loses nothing", () => {
  const { patch, say, update, items, child } = setUp("v2")
  patch({ state: running })
  say("kid", "Wrong", "m")
  update("kid", "agent_message", { messageId: "m", content: [text("One")] })
  update("kid", "agent_message", { messageId: "m" })
  update("kid", "tool_call_update", { toolCallId: "c", title: "Run" })
  for (const words of ["a", "b"]) {
    update("kid", "tool_call_content_chunk", { toolCallId: "c", content: { type: "content", content: text(words) } })
  }
  update("kid", "tool_call_update", { toolCallId: "c", status: "completed" })
  say("kid", ", two.", "m")
  patch({ state: idle("end_turn") })
  expect(items).toMatchObject([{ text: "One" }, { name: "Run" }, { output: "ab", isError: false }, { text: ", two." }])
  expect(child()?.result).toBe("One, two.")
})

test("messages between sessions give the prompt and the result, and reopen nothing", () => {
  const { patch, update, child } = setUp("v1")
  patch({ state: running })
  for (const words of ["Do ", "it."]) update("kid", "session_message_chunk", { messageId: "in", content: text(words) })
  update("kid", "session_message", { messageId: "in", senderSessionId: "root" })
  update("kid", "session_message", { messageId: "out", recipientSessionId: "root", content: [text("Done.")] })
  patch({ state: idle("end_turn") })
  update("kid", "session_message", { messageId: "more", senderSessionId: "root", content: [text("Thanks.")] })
  expect(child()).toMatchObject({ prompt: "Do it.", result: "Done.", status: "completed", run: 1 })
})

test.each([
  ["v1", { toolCall: { toolCallId: "c", title: "rm x" } }],
  ["v2", { title: "Run?", subject: { type: "command", command: "rm x", cwd: "/", toolCallId: "c" } }],
] as const)("%s: a permission request blocks until it is answered, withdrawn or acted on", (version, fields) => {
  const { patch, connection, update, valid, child, items } = setUp(version)
  patch({ state: running })
  const options = [{ optionId: "y", name: "Yes", kind: "allow_once" }]
  const params = valid("RequestPermissionRequest", { sessionId: "kid", options, ...fields })
  const ends = [
    (id: number) => connection.sent({ id, result: { outcome: { outcome: "cancelled" } } }),
    (requestId: number) => connection.push({ method: "$/cancel_request", params: { requestId } }),
    () => update("kid", "tool_call_update", { toolCallId: "c", status: "in_progress" }),
  ]
  for (const [id, end] of ends.entries()) {
    const tag = connection.push({ id, method: "session/request_permission", params })
    expect([tag.subagentId, tag.isRequest, child()?.waitingOn]).toEqual(["kid", true, "approval"])
    end(id)
    expect(child()?.status).toBe("running")
  }
  expect(items[0]).toMatchObject({ kind: "request", summary: "rm x", callId: "c" })
})

test("v1: each response ends the turn of its own root", () => {
  const { prompt, say, respond, connection } = setUp("v1-unstable")
  for (const [id, root] of ["a", "b"].entries()) prompt(id, root)
  say("b", "Hello.")
  respond(1, "PromptResponse", { stopReason: "end_turn", usage: { totalTokens: 9, inputTokens: 7, outputTokens: 2 } })
  expect(connection.turn("a")?.status).toBe("running")
  expect(connection.turn("b")).toMatchObject({ status: "completed", result: "Hello.", usage: { inputTokens: 7 } })
  connection.push({ id: 0, error: { code: -32603, message: "Boom." } })
  expect(connection.turn("a")).toMatchObject({ status: "failed", error: "Boom." })
})

test("v1: the agent's side alone shows a loaded root and its turns", () => {
  const { say, patch, respond, connection, child } = setUp("v1")
  expect(say("root", "One.").owner).toBe("root")
  respond(3, "PromptResponse", { stopReason: "end_turn" })
  expect(connection.turn("root")).toMatchObject({ status: "completed", result: "One." })
  patch({ state: running })
  respond(4, "PromptResponse", { stopReason: "cancelled" })
  expect(connection.turn("root")).toMatchObject({ status: "interrupted", id: child()?.rootTurnId })
})

test("a child that speaks before it is announced is no root", () => {
  const { respond, say, patch, child } = setUp("v1")
  respond(1, "NewSessionResponse", { sessionId: "root" })
  expect(say("kid", "Early.").owner).toBe("foreign")
  patch({ state: idle("end_turn") })
  expect(child()).toMatchObject({ status: "completed", result: "Early." })
})

test("a frame of the wrong shape names its field, and a new kind of update passes", () => {
  const { connection, diagnostics } = setUp("v1")
  for (const update of [{ sessionUpdate: "subagent_update", sessionId: 7 }, { sessionUpdate: "constructor" }, null]) {
    connection.push({ method: "session/update", params: { sessionId: "root", update } })
  }
  expect(diagnostics.map(({ message }) => message)).toEqual([
    "This subagent_update frame is skipped: sessionId cannot be this number.",
    "This session/update frame is skipped: update cannot be this null.",
  ])
})
