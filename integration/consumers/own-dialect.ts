// An ACP dialect of the app's own lists a child in the background, and stops it.
import { deepEqual } from "node:assert/strict"
import { format } from "node:util"
import { createRollcall } from "agent-rollcall"
import { type AcpDialect, acpWith } from "agent-rollcall/acp"
import { fieldsOf, textOf } from "agent-rollcall/adapter"

const said: Array<string> = []
const say = (...values: Array<unknown>) => said.push(format(...values))

const acme: AcpDialect = {
  name: "acme",
  detect: (frame) => fieldsOf(fieldsOf(frame.result).agentInfo).name === "acme",
  childIn({ title, status, input, output, text, listedAs }) {
    if (title !== "delegate" && listedAs === undefined) return undefined
    if (status === "failed") return { state: output.killed ? "interrupted" : "failed", error: text }
    if (status !== "completed") return { state: "running", name: textOf(input.task) }
    return output.detached ? { state: "background" } : { state: "completed", result: text }
  },
  stop: ({ id, sessionId }, request) => request("_acme/kill", { sessionId, id }),
  privateRequests: ["_acme/ping"],
}

const rollcall = createRollcall()
rollcall.subscribe(({ type, subagent }) => type !== "updated" && say(subagent.name, subagent.status))
const { push } = rollcall.attach(acpWith([acme]), {
  request: async (method) => (method === "_acme/kill" ? call({ status: "failed", rawOutput: { killed: true } }) : {}),
})
function call(fields: object): void {
  const update = { sessionUpdate: "tool_call_update", toolCallId: "call-1", ...fields }
  push({ jsonrpc: "2.0", method: "session/update", params: { sessionId: "root", update } })
}

push({ jsonrpc: "2.0", id: 1, result: { protocolVersion: 1, agentInfo: { name: "acme" } } })
call({ title: "delegate", status: "in_progress", rawInput: { task: "Review" } })
call({ status: "completed", rawOutput: { detached: true } })
await rollcall.stop("call-1")

deepEqual(said, ["Review running", "Review interrupted"])
