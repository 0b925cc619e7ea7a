// What the agent asks of the app. Only a permission and a question block a session on a person.

import { type Fields, fieldsOf, type Signal, textOf, type WaitReason } from "@agent-rollcall/core/adapter"
import { type Context, keyOf, type Memories, runKeyOf, take } from "./context.ts"
import { flush } from "./items.ts"

export type RequestId = string | number

export const isRpcId = (id: unknown): id is RequestId => typeof id === "string" || typeof id === "number"

export function waitReasonOf(method: string): Extract<WaitReason, "approval" | "input"> | undefined {
  return method === "session/request_permission" ? "approval" : method === "elicitation/create" ? "input" : undefined
}

/** v1 names the call in `toolCall`, and v2 in `subject`. */
export function callIn({ toolCall, subject }: Fields): Fields {
  return fieldsOf(toolCall ?? fieldsOf(subject).toolCall ?? subject)
}

export function summaryOf(params: Fields): string | null {
  const call = callIn(params)
  const candidates = [call.command, fieldsOf(call.rawInput).command, params.title, call.title, params.message]
  return candidates.map(textOf).find(Boolean) ?? null
}

export function onAgentRequest(rpcId: RequestId, method: string, params: Fields, context: Context): Array<Signal> {
  const { local, id } = context
  const reason = waitReasonOf(method)
  if (reason === undefined) return []
  const requestId = String(rpcId)
  const callId = textOf(callIn(params).toolCallId ?? params.toolCallId)
  local.set(keyOf("asker", rpcId), id)
  if (callId !== undefined) local.set(keyOf("askedFor", id, callId), requestId)
  const key = runKeyOf(context)
  const run = key === undefined ? undefined : { key, sorts: false }
  return [...flush(context), { type: "wait", id, run, requestId, reason, callId, summary: summaryOf(params) }]
}

/** The app answered a request, or the agent withdrew it. */
export function onRequestOver(rpcId: unknown, { local }: Memories): Array<Signal> {
  const id = isRpcId(rpcId) ? take(local, keyOf("asker", rpcId)) : undefined
  return id === undefined ? [] : [{ type: "unwait", id, requestId: String(rpcId) }]
}
