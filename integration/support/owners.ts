// Whose each frame of Codex and Claude is, read with no help from the adapters.

import type { Frame } from "./recordings.ts"

const namedBy = (frame: Frame): string | undefined =>
  frame.params?.threadId ??
  frame.params?.thread?.id ??
  frame.agent_id ??
  frame.request?.agent_id ??
  frame.request?.input?.agent_id ??
  frame.task_id

export const rootOf = (frames: ReadonlyArray<Frame>): string | undefined =>
  frames.map((frame) => frame.session_id ?? (frame.result ?? frame.params)?.thread?.id).find(Boolean)

export function ownersOf(frames: ReadonlyArray<Frame>): (frame: Frame) => string {
  const rootId = rootOf(frames)
  const tasks = frames.filter(({ subtype }) => subtype === "task_started")
  const spawnedBy = (callId: string) => tasks.find(({ tool_use_id }) => tool_use_id === callId)?.task_id
  const callerOf = (callId: string) =>
    frames.find(({ type, message }) => type === "assistant" && message.content.some(({ id }: Frame) => id === callId))

  return function ownerOf(frame): string {
    const named = namedBy(frame)
    const shell = tasks.find(({ task_id, task_type }) => task_id === named && task_type === "local_bash")
    if (shell) return shell.owned_by_subagent ? ownerOf(callerOf(shell.tool_use_id)) : "root"
    if (named !== undefined && named !== rootId) return named
    if (frame.parent_tool_use_id) return spawnedBy(frame.parent_tool_use_id)
    return named !== undefined || frame.session_id !== undefined || frame.type === "control_request"
      ? "root"
      : "connection"
  }
}
