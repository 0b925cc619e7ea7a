// The requests in which a thread waits for its client.

import { type Fields, isRecord, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { type Context, runOf } from "./context.ts"

export function waitReasonOf(method: string): "approval" | "input" | undefined {
  if (method.endsWith("Approval")) return "approval"
  return method.endsWith("requestUserInput") || method.endsWith("elicitation/request") ? "input" : undefined
}

export function summaryOf({ command, reason, message, questions }: Fields): string | undefined {
  const [first] = Array.isArray(questions) ? questions : []
  const question = isRecord(first) ? first.question : undefined
  return textOf(Array.isArray(command) ? command.join(" ") : command) ?? textOf(reason) ?? textOf(message ?? question)
}

export function readRequest(
  id: string,
  requestId: string,
  method: string,
  params: Fields,
  context: Context,
): Array<Signal> {
  const reason = waitReasonOf(method)
  if (reason === undefined) return []
  context.local.set(`request:${requestId}`, id)
  const callId = textOf(params.itemId) ?? textOf(params.callId)
  return [
    { type: "wait", id, run: runOf(textOf(params.turnId)), requestId, reason, callId, summary: summaryOf(params) },
  ]
}

export function answered(requestId: string, { local }: Context): Array<Signal> {
  const id = local.get(`request:${requestId}`)
  return id === undefined ? [] : [{ type: "unwait", id, requestId }]
}

export function resolved(id: string, requestId: string, { local }: Context): Array<Signal> {
  local.delete(`request:${requestId}`)
  return [{ type: "unwait", id, requestId }]
}
