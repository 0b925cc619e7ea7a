// The results of TaskOutput and TaskStop. Claude may send no notification of an end that its caller has thus learned of.

import { type Fields, fieldsOf, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { API_ERROR, outcomeOfCompleted } from "./endings.ts"
import type { Context } from "./identities.ts"
import { AGENT_TYPES, END_STATUS } from "./tasks.ts"

function agentIn({ task_id: id, task_type: type }: Fields): string | undefined {
  return AGENT_TYPES.has(textOf(type) ?? "") ? textOf(id) : undefined
}

export function readTaskTool(result: Fields, { ids }: Context): Array<Signal> {
  const stopped = typeof result.message === "string" ? agentIn(result) : undefined
  if (stopped !== undefined) return [{ type: "hint", id: stopped, source: "call_returned", status: "interrupted" }]
  const task = fieldsOf(result.task)
  const id = agentIn(task)
  const status = END_STATUS.get(textOf(task.status) ?? "")
  if (id === undefined || status === undefined) return []
  const text = textOf(task.result) ?? textOf(task.output)
  const outcome =
    status === "completed"
      ? outcomeOfCompleted(id, { text, isSynthetic: API_ERROR.test(text ?? "") }, ids)
      : { status, error: textOf(task.error) }
  return [{ type: "hint", id, source: "call_returned", ...outcome }]
}
