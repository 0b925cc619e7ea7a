// Cursor, written from others' notes and never run. A child is a `task` call that shows nothing of its work. A client
// that asks in `_meta` gets each child as a session too, in the updates of ACP's earlier draft.

import { fieldsOf, textOf } from "@agent-rollcall/core/adapter"
import { updateIn } from "../agent.ts"
import { childOfCall, childOfHandle, stageOf } from "../children.ts"
import { type Dialect, keyOf, loadOf } from "../context.ts"
import { detailsIn } from "./task.ts"

const isTaskEnd = (output: unknown): boolean => "isBackground" in fieldsOf(output) && "durationMs" in fieldsOf(output)

export const cursor: Dialect = {
  name: "cursor",
  detect(frame) {
    const { authMethods } = fieldsOf(frame.result)
    if (Array.isArray(authMethods) && authMethods.some((way) => fieldsOf(way).id === "cursor_login")) return true
    const { rawInput, rawOutput, _meta } = updateIn(frame)
    const isOwnMethod = textOf(frame.method)?.startsWith("cursor/") ?? false
    return isOwnMethod || "_toolName" in fieldsOf(rawInput) || "cursor" in fieldsOf(_meta) || isTaskEnd(rawOutput)
  },
  capabilities: { _meta: { subagents: true } },
  privateRequests: ["cursor/task"],
  childIn({ status, input, output, text, listedAs }, caller) {
    if (listedAs === undefined && input._toolName !== "task" && !isTaskEnd(output)) return undefined
    const details = detailsIn(input)
    // A load gives each call a new id, so only its task tells that it is listed already.
    const handle = details.prompt && keyOf(details.name ?? "", details.prompt.slice(0, 200))
    const id = loadOf(caller) === undefined ? undefined : childOfHandle(caller, handle)
    const child = { ...details, id, handle, hidesChildren: true }
    if (status === "failed") return { ...child, state: "failed", error: textOf(output.error) ?? textOf(text) }
    if (status !== "completed") return { ...child, state: "running" }
    if (output.isBackground) return { ...child, state: "background" }
    return output.error ? { ...child, state: "failed", error: textOf(output.error) } : { ...child, state: "completed" }
  },
  read(method, params, root) {
    const child = method === "cursor/task" ? childOfCall(root, textOf(params.toolCallId) ?? "") : undefined
    if (child === undefined || stageOf(child) === undefined) return []
    return [{ type: "describe", id: child.id, ...detailsIn(params), model: textOf(params.model) }]
  },
}
