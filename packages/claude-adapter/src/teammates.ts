// A teammate is a task that its caller knows by name. It does not end when its work is done, but says that it is idle.

import { type Fields, fieldsOf, parseJson, type Signal, textOf } from "@agent-rollcall/core/adapter"
import type { Context } from "./identities.ts"
import { contentText } from "./messages.ts"
import type { Message } from "./wire.ts"

const NOTICE = /^<teammate-message [^>\n]*>\n(\{.*\})$/gm

/** One that runs in another process has no task, and its call stays unaccounted for. */
export function readTeammateSpawned(callId: string, result: Fields, { ids, threadId }: Context): Array<Signal> {
  if (result.status !== "teammate_spawned") return []
  const id = ids.get("child", callId) ?? ids.get("teammate", ids.root)
  if (id === undefined) return []
  if (id === ids.get("teammate", ids.root)) ids.delete("teammate", ids.root)
  ids.set("child", callId, id)
  ids.set("background", id)
  ids.set("teammate", textOf(result.name), id)
  const details = { nickname: textOf(result.name), role: textOf(result.agent_type), prompt: textOf(result.prompt) }
  return [{ type: "register", id, parentId: threadId, spawnCallId: callId, ...details }]
}

export function readIdleTeammates(line: Message, { ids, threadId }: Context): Array<Signal> {
  if (threadId !== ids.root) return []
  return [...contentText(line.message.content).matchAll(NOTICE)].flatMap(([, json = ""]): Array<Signal> => {
    const { type, from, idleReason: reason, failureReason } = fieldsOf(parseJson(json))
    const id = type === "idle_notification" ? ids.get("teammate", textOf(from)) : undefined
    if (id === undefined) return []
    const status = reason === "failed" || reason === "interrupted" ? reason : "completed"
    return [{ type: "hint", id, source: "idle", status, error: textOf(failureReason) }]
  })
}
