// What looks like a spawn. It is loose on purpose, so that it also sees the agents that announce no child.

import { type Fields, fieldsOf, type SpawnSign, textOf } from "@agent-rollcall/core/adapter"

function isSpawn({ rawInput }: Fields): boolean {
  const input = fieldsOf(rawInput)
  return (input.subagent_type ?? input.subagentType) !== undefined && !input.resume && !input.task_id
}

export function spawnsIn(params: unknown): Array<SpawnSign> | undefined {
  const update = fieldsOf(fieldsOf(params).update)
  const callId = textOf(update.toolCallId)
  const kind = textOf(update.sessionUpdate) ?? ""
  if (/sub_?agent/i.test(kind)) {
    const id = textOf(update.sessionId ?? update.subagentSessionId ?? update.childSessionId) ?? callId ?? kind
    return [
      { id, state: "called" },
      { id, state: "returned" },
    ]
  }
  if (callId === undefined) return undefined
  // A call that failed or was cancelled may have had a child all the same.
  const ended: Array<SpawnSign> = update.status === "completed" ? [{ id: callId, state: "returned" }] : []
  return isSpawn(update) ? [{ id: callId, state: "called" }, ...ended] : ended
}
