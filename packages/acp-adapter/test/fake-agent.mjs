// An ACP v1 agent with no optional capability. The prompt says what it does.

import { createInterface } from "node:readline"

const send = (frame) => console.log(JSON.stringify({ jsonrpc: "2.0", ...frame }))
const update = (update) => send({ method: "session/update", params: { sessionId: "s", update } })
const say = (text) => update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } })
const options = [{ optionId: "always", name: "Always", kind: "allow_always" }]
let promptId

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params, result } = JSON.parse(line)
  const text = params?.prompt?.[0].text
  if (method === "initialize") send({ id, result: { protocolVersion: Number(process.argv[2] ?? 1) } })
  else if (method === "session/new")
    send({ id, result: { sessionId: "s", ...(params.hasModels && { models: { currentModelId: "first" } }) } })
  else if (method === "session/set_model") send({ id, result: {} })
  else if (text === "delegate") {
    promptId = id
    update({ sessionUpdate: "tool_call", toolCallId: "job", title: "delegate", status: "in_progress" })
    send({ id: "p", method: "acme/ping", params: { sessionId: "s" } })
  } else if (id === "p") {
    send({
      id: "q",
      method: "session/request_permission",
      params: { sessionId: "s", toolCall: { toolCallId: "c", job: "job" }, options },
    })
  } else if (method === "acme/kill") {
    send({ id, result: {} })
    update({ sessionUpdate: "tool_call_update", toolCallId: params.id, status: "failed" })
  } else if (text === "fail") send({ id, error: { code: -32603, message: "Boom." } })
  else if (text === "ask") {
    promptId = id
    send({
      id,
      method: "session/request_permission",
      params: { sessionId: "s", toolCall: { toolCallId: "c" }, options },
    })
  } else if (text !== undefined || result !== undefined) {
    say(text ?? result.outcome.outcome)
    send({ id: text === undefined ? promptId : id, result: { stopReason: "end_turn" } })
  }
}
