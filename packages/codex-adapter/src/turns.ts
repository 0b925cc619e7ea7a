import { isRecord, type Signal } from "@agent-rollcall/core/adapter"
import { WrongShape } from "@agent-rollcall/core/internal/shapes"
import { keyOf, type Reading, runOf } from "./context.ts"
import type { ErrorNotice, Turn, TurnError } from "./wire.ts"

/** Codex passes on the body of an API's error response as it came. */
export function unwrapped(message: string): string {
  if (!message.includes("{")) return message
  try {
    const body: unknown = JSON.parse(message)
    const { message: text, type } = isRecord(body) && isRecord(body.error) ? body.error : {}
    if (typeof text !== "string") return message
    return typeof type === "string" ? `${text} (${type})` : text
  } catch {
    return message
  }
}

export const errorText = ({ message, additionalDetails }: TurnError): string =>
  additionalDetails ? `${unwrapped(message)} (${additionalDetails})` : unwrapped(message)

function finalMessage({ items }: Turn): { readonly id: unknown; readonly text: string } | undefined {
  const lastOf = (type: string) => items?.findLast((item) => isRecord(item) && item.type === type && item.text !== "")
  const last = lastOf("agentMessage") ?? lastOf("plan")
  return isRecord(last) && typeof last.text === "string" ? { id: last.id, text: last.text } : undefined
}

export const turnStarted = (id: string, turn: Turn): Signal => ({
  type: "run",
  id,
  run: keyOf(turn.id),
  rootTurnId: turn.rootTurnId,
})

export function turnCompleted(id: string, turn: Turn): Reading {
  const { status } = turn
  if (status !== "completed" && status !== "failed" && status !== "interrupted") {
    return new WrongShape("turn.status is not completed, failed or interrupted.")
  }
  const run = keyOf(turn.id)
  const message = status === "completed" ? finalMessage(turn) : undefined
  const error = turn.error && errorText(turn.error)
  const report: Signal = { type: "report", id, run, status, result: message?.text, error }
  if (typeof message?.id !== "string") return [report]
  // If this message was missed, so may its usage have been: the latest total then no longer counts as complete.
  const item = { kind: "text", id: message.id, role: "assistant", text: message.text } as const
  return [{ type: "output", id, run, item }, report]
}

export function readError({ threadId: id, turnId, willRetry, error }: typeof ErrorNotice.Type): Reading {
  const run = runOf(turnId)
  return willRetry
    ? [{ type: "output", id, run, retrying: true, activity: `Retrying: ${errorText(error)}` }]
    : [{ type: "report", id, run, status: "failed", error: errorText(error) }]
}
