// `opencode acp` of OpenCode 1. A child is a `task` call. Nothing that it does is shown, not even a child of its own.

import { fieldsOf, textOf } from "@agent-rollcall/core/adapter"
import { agentNameIn, updateIn } from "../agent.ts"
import { childOfHandle } from "../children.ts"
import type { Dialect, Sighting } from "../context.ts"
import type { AcpCall } from "../dialect.ts"
import { detailsIn } from "./task.ts"

const isTask = (input: unknown, output: unknown): boolean =>
  "subagent_type" in fieldsOf(input) || "parentSessionId" in fieldsOf(fieldsOf(output).metadata)

function resultIn(text: string): string | undefined {
  const [start, end] = [text.indexOf("<task_result>"), text.lastIndexOf("</task_result>")]
  return textOf(start < 0 || end < 0 ? text : text.slice(start + "<task_result>".length, end).trim())
}

function standingOf({ status, output, text, listedAs }: AcpCall): Sighting | undefined {
  const { background, interrupted, sessionId } = fieldsOf(output.metadata)
  if (status === "in_progress") return { state: "running" }
  if (status === "completed")
    return background ? { state: "background" } : { state: "completed", result: resultIn(text) }
  if (status !== "failed") return { state: "proposed" }
  if (listedAs === undefined && sessionId === undefined) return undefined
  return interrupted ? { state: "interrupted" } : { state: "failed", error: textOf(output.error) ?? textOf(text) }
}

export const opencode: Dialect = {
  name: "opencode",
  detect(frame) {
    if (agentNameIn(frame) === "OpenCode") return true
    const { kind, title, rawInput, rawOutput } = updateIn(frame)
    const isOwnSession = textOf(fieldsOf(frame.params).sessionId)?.startsWith("ses_") ?? false
    return isOwnSession && ((kind === "think" && title === "task") || isTask(rawInput, rawOutput))
  },
  cancelEndsBackground: true,
  childIn(call, caller) {
    const { input, output, listedAs } = call
    const standing = listedAs !== undefined || isTask(input, output) ? standingOf(call) : undefined
    if (standing === undefined) return undefined
    const { sessionId, model } = fieldsOf(output.metadata)
    const handle = textOf(sessionId)
    // A call with a `task_id` gives that child another run, once it has left `pending`.
    const id = standing.state === "proposed" ? undefined : childOfHandle(caller, textOf(input.task_id) ?? handle)
    const details = { ...detailsIn(input), model: textOf(fieldsOf(model).modelID) }
    return { ...standing, ...details, id, resumes: id !== undefined && id !== call.id, handle, hidesChildren: true }
  },
}
