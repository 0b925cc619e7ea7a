// The ends that only a caller is told of, with no task line: in the result of TaskOutput or TaskStop, or in a notice.

import { type Fields, fieldsOf, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { API_ERROR, outcomeOfCompleted } from "./endings.ts"
import type { Context } from "./identities.ts"
import { noticesIn } from "./saved/notices.ts"
import { AGENT_TYPES, END_STATUS } from "./tasks.ts"
import type { Message } from "./wire.ts"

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

/** A notice may be delivered after the next run has begun, so it counts only for a child that has no task lines. */
export function readNotices({ message, origin }: Message, { ids }: Context): Array<Signal> {
  return noticesIn({ type: "user", message, origin }).flatMap(
    ({ id, isOfAgent, result: text, summary, ...notice }): Array<Signal> => {
      const status = END_STATUS.get(notice.status)
      if (status === undefined || ids.get("title", id) !== undefined || ids.get("owner", id) !== undefined) return []
      if (!isOfAgent && ids.get("background", id) === undefined) return []
      const isSynthetic = !notice.contextTokens && API_ERROR.test(text ?? "")
      const error = status === "failed" ? summary : undefined
      const outcome = status === "completed" ? outcomeOfCompleted(id, { text, isSynthetic }, ids) : { status, error }
      return [{ type: "report", id, ...outcome }]
    },
  )
}
