// The requests in which a thread waits for its client.

import { type Fields, fieldsOf, isRecord, type Memory, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { asText, textEntries } from "@agent-rollcall/core/internal"
import { type Context, runOf } from "./context.ts"
import type { ThreadStatus } from "./wire.ts"

const questions = textEntries("question:")

export function waitReasonOf(method: string): "approval" | "input" | undefined {
  if (method.endsWith("Approval")) return "approval"
  return method.endsWith("requestUserInput") || method.endsWith("elicitation/request") ? "input" : undefined
}

/** A file approval names only its item, so the paths are kept while that is open. */
export function noteEditing({ local }: Context, threadId: string, itemId: string, paths: string | undefined): void {
  if (paths) local.set(`editing:${threadId}:${itemId}`, paths)
  else local.delete(`editing:${threadId}:${itemId}`)
}

export function summaryOf(params: Fields, local: Memory): string | undefined {
  const { threadId, itemId, fileChanges, command, reason, message, questions } = params
  const paths =
    local.get(`editing:${textOf(threadId)}:${textOf(itemId)}`) ?? Object.keys(fieldsOf(fileChanges)).join(", ")
  if (paths) return textOf(reason) ? `Edit ${paths} (${textOf(reason)})` : `Edit ${paths}`
  const [first] = Array.isArray(questions) ? questions : []
  const question = isRecord(first) ? first.question : undefined
  return (
    textOf(Array.isArray(command) ? command.map(asText).join(" ") : command) ??
    textOf(reason) ??
    textOf(message ?? question)
  )
}

const ON_INPUT = "waitingOnUserInput"

/** Codex flags a thread as waiting for any question, though it does not block. The flag comes before the question. */
export function blocking(id: string, status: ThreadStatus, { local }: Context): ThreadStatus {
  if (status.type !== "active") return status
  const flags = status.activeFlags ?? []
  if (!flags.includes(ON_INPUT)) {
    questions.delete(local, id)
    return status
  }
  const question = questions.get(local, id)
  if (question === "aside") return { ...status, activeFlags: flags.filter((flag) => flag !== ON_INPUT) }
  if (question === undefined) questions.set(local, id, flags.length === 1 ? "flagged" : "among-others")
  return status
}

function askAside(id: string, { local }: Context): Array<Signal> {
  const question = questions.get(local, id)
  if (question !== "blocking") questions.set(local, id, "aside")
  return question === "flagged" ? [{ type: "active", id }] : []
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
  if (params.isBlocking === false) return askAside(id, context)
  if (reason === "input") questions.set(context.local, id, "blocking")
  context.local.set(`request:${requestId}`, id)
  const callId = textOf(params.itemId) ?? textOf(params.callId)
  const summary = summaryOf(params, context.local)
  return [{ type: "wait", id, run: runOf(textOf(params.turnId)), requestId, reason, callId, summary }]
}

export function answered(requestId: string, { local }: Context): Array<Signal> {
  const id = local.get(`request:${requestId}`)
  return id === undefined ? [] : [{ type: "unwait", id, requestId }]
}

export function resolved(id: string, requestId: string, { local }: Context): Array<Signal> {
  local.delete(`request:${requestId}`)
  return [{ type: "unwait", id, requestId }]
}
