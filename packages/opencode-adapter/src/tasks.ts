// What a parent's `task` call tells of its child.

import { fieldsOf, isRecord, type Outcome, type Signal, type SpawnSign, textOf } from "@agent-rollcall/core/adapter"
import type { Event } from "./events.ts"
import { type Context, HAS_BACKGROUND_CHILDREN, latestRun, messages, note, sessions } from "./memory.ts"
import type { Part, ToolState } from "./wire.ts"

export const STOPPED_CALL = /^(?:Task cancelled|Subagent cancelled|Tool execution aborted)/

/** What the `task` tool adds to the title of its child. */
export const ROLE_IN_TITLE = / \(@[^()]+ subagent\)$/

const [OPENING, CLOSING] = ["<task_result>", "</task_result>"]

function resultIn(output: string): string | undefined {
  const [start, end] = [output.indexOf(OPENING), output.lastIndexOf(CLOSING)]
  return start < 0 || end < start ? undefined : textOf(output.slice(start + OPENING.length, end).trim())
}

function outcomeOf({ status, output, error, metadata }: ToolState): Outcome | undefined {
  if (status === "completed") return { status: "completed", draft: resultIn(output ?? "") }
  if (status !== "error") return undefined
  const wasStopped = fieldsOf(metadata).interrupted || STOPPED_CALL.test(error ?? "")
  return wasStopped ? { status: "interrupted" } : { status: "failed", error }
}

export function readTask(part: Part, state: ToolState, { shared, local }: Context): Array<Signal> {
  const metadata = fieldsOf(state.metadata)
  const id = textOf(metadata.sessionId)
  if (id === undefined) return []
  const input = fieldsOf(state.input)
  const parentId = part.sessionID
  const registration: Signal = {
    type: "register",
    id,
    parentId,
    name: textOf(input.description),
    role: textOf(input.subagent_type),
    prompt: textOf(input.prompt),
    model: textOf(fieldsOf(metadata.model).modelID),
    spawnCallId: part.callID,
    takesInput: true,
  }
  const rootTurnId = sessions.get(shared, parentId)?.rootTurnId ?? messages.get(shared, part.messageID)?.runKey
  note(shared, id, { rootTurnId })
  if (metadata.background === true) {
    local.set(HAS_BACKGROUND_CHILDREN, "")
    return [registration]
  }
  const { start } = fieldsOf(state.time)
  if (typeof start === "number" && start > (sessions.get(shared, id)?.calledAt ?? 0))
    note(shared, id, { calledAt: start })
  const outcome = outcomeOf(state)
  const isOfEarlierRun = (state.time?.end ?? Infinity) < (latestRun(shared, id)?.since ?? 0)
  if (outcome === undefined || isOfEarlierRun) return [registration]
  return [registration, { type: "hint", id, source: "call_returned", ...outcome }]
}

// What looks like a spawn. It is loose on purpose, so that it outlasts a change which the readers miss.

export function spawnsIn({ properties: { part } }: Event): Array<SpawnSign> | undefined {
  if (!isRecord(part) || part.tool === undefined) return undefined
  const { status, input } = fieldsOf(part.state)
  const id = textOf(part.callID) ?? textOf(part.id)
  // While a call is pending, its input is still being written.
  if (id === undefined || status === "pending") return undefined
  if (part.tool !== "task" && fieldsOf(input).subagent_type === undefined) return undefined
  const called = { id, state: "called" } as const
  return status === "running" ? [called] : [called, { id, state: status === "error" ? "refused" : "returned" }]
}
