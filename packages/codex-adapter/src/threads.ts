// What Codex says of a thread as a whole: who its parent is, and its status.

import type { Details, Signal } from "@agent-rollcall/core/adapter"
import { checker, isRecord, WrongShape } from "@agent-rollcall/core/internal"
import { nameInPath } from "./context.ts"
import { type Thread, ThreadSpawn, type ThreadStatus } from "./wire.ts"

const checkSpawn = checker(ThreadSpawn)

/** `isLive`: false for a thread in a response, which may be history that nobody runs. */
export function readThread(thread: Thread, isLive: boolean): ReadonlyArray<Signal> {
  const { id, source } = thread
  const subAgent = isRecord(source) ? (source.subAgent ?? source.subagent) : undefined
  const checked = isRecord(subAgent) ? checkSpawn(subAgent.thread_spawn) : undefined
  const spawn = checked instanceof WrongShape ? undefined : checked
  // Review, compaction and memory threads are Codex's own helpers, and report nothing under their ids.
  if (subAgent !== undefined && spawn === undefined) return []
  const parentId = thread.parentThreadId ?? spawn?.parent_thread_id
  if (!parentId) return spawn === undefined ? [{ type: "root", id }] : []
  const details: Details = {
    name: thread.agentNickname ?? spawn?.agent_nickname,
    fallbackName: nameInPath(spawn?.agent_path),
    role: thread.agentRole ?? spawn?.agent_role,
    model: thread.model,
  }
  return isLive || thread.status?.type === "active"
    ? [{ type: "register", id, parentId, ...details }]
    : [{ type: "describe", id, ...details }]
}

export const unloaded = (id: string): Signal => ({ type: "hint", id, source: "unloaded", status: "interrupted" })

export function readStatus(id: string, { type, activeFlags }: ThreadStatus): ReadonlyArray<Signal> {
  switch (type) {
    case "active": {
      const onInput = activeFlags?.includes("waitingOnUserInput") ? "input" : undefined
      return [{ type: "active", id, waitingOn: activeFlags?.includes("waitingOnApproval") ? "approval" : onInput }]
    }
    case "idle":
      return [{ type: "hint", id, source: "idle", status: "completed" }]
    case "systemError":
      return [{ type: "hint", id, source: "system_error", status: "failed" }]
    case "notLoaded":
      return [unloaded(id)]
    default:
      return []
  }
}
