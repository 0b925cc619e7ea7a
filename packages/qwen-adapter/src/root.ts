// A root's file: its own turns, and Qwen's log of the model calls and tool calls of the whole tree.

import { type Fields, fieldsOf, type Outcome, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { onReturn, readCalls } from "./calls.ts"
import { callsIn, promptIn, type Row, runFrom, spendIn, textIn, timeOf } from "./rows.ts"
import type { Session } from "./session.ts"

/** The id of a request of the root's own conversation has this in it, and that of a side request has not. */
const IN_TURN = "########"

function begin(at: number, session: Session): Array<Signal> {
  const { rootId: id } = session
  if (at <= (session.get("turn", id)?.at ?? 0)) return []
  session.set("turn", id, { at, isOpen: true })
  return [{ type: "run", id, run: runFrom(at) }]
}

function finish(outcome: Outcome, at: number, session: Session): Array<Signal> {
  const { rootId: id } = session
  const turn = session.get("turn", id)
  if (!turn?.isOpen || at < turn.at) return []
  session.set("turn", id, { at, isOpen: false })
  return [{ type: "report", id, run: runFrom(turn.at), ...outcome }]
}

function readEvent(event: Fields, at: number, session: Session): Array<Signal> {
  const name = event["event.name"]
  if (name === "qwen-code.tool_call")
    return onReturn(textOf(event.call_id) ?? "", event.status === "cancelled", at, session)
  if (name !== "qwen-code.api_response" && name !== "qwen-code.api_error") return []
  const error = name === "qwen-code.api_error" ? (textOf(event.error_message) ?? "A model call failed.") : undefined
  const [id, childId] = [session.rootId, textOf(event.subagent_id)]
  if (childId !== undefined) {
    session.set("error", childId, error)
    if (error === undefined) session.set("repliedAt", childId, timeOf(event["event.timestamp"]))
    return error !== undefined && session.hasFile(childId)
      ? [{ type: "gap", id: childId, reason: "call_abandoned" }]
      : []
  }
  if (!textOf(event.prompt_id)?.includes(IN_TURN)) return [{ type: "gap", id, reason: "partly_reported" }]
  const turn = session.get("turn", id)
  if (error === undefined || !turn?.isOpen || at < turn.at) return []
  // It may be tried again.
  return [
    { type: "gap", id, reason: "call_abandoned" },
    { type: "hint", id, run: runFrom(turn.at), source: "system_error", status: "failed", error },
  ]
}

function readReply(row: Row, session: Session): Array<Signal> {
  const { rootId: id } = session
  const began = session.get("turn", id)?.isOpen ? [] : begin(row.at, session)
  const turn = session.get("turn", id)
  const work: Array<Signal> = turn?.isOpen && row.at >= turn.at ? [{ type: "output", id, run: runFrom(turn.at) }] : []
  const ended = callsIn(row).length > 0 ? [] : finish({ status: "completed", result: textIn(row) }, row.at, session)
  return [{ type: "describe", id, model: textOf(row.model) }, ...began, ...work, spendIn(row, id, undefined), ...ended]
}

function readOwn(row: Row, session: Session): Array<Signal> {
  const { rootId: id } = session
  const payload = fieldsOf(row.systemPayload)
  if (row.type === "assistant") return readReply(row, session)
  if (row.type === "user") {
    const prompt = promptIn(row)
    const joinsTurn = prompt === undefined && session.get("turn", id)?.isOpen
    return [{ type: "describe", id, prompt, cwd: textOf(row.cwd) }, ...(joinsTurn ? [] : begin(row.at, session))]
  }
  if (fieldsOf(row.toolCallResult).status === "cancelled") return finish({ status: "interrupted" }, row.at, session)
  if (row.subtype === "ui_telemetry") return readEvent(fieldsOf(payload.uiEvent), row.at, session)
  if (row.subtype === "custom_title") return [{ type: "describe", id, title: textOf(payload.customTitle) }]
  return row.subtype === "chat_compression" ? [{ type: "gap", id, reason: "partly_reported" }] : []
}

export const readRootRow = (row: Row, session: Session): Array<Signal> => [
  ...readCalls(session.rootId, row, session),
  ...readOwn(row, session),
]
