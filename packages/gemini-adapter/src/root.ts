// A root's own turns. No row ends one: a reply that calls no tool looks like the end, until it is written again with calls.

import { type RunKey, type Signal } from "@agent-rollcall/core/adapter"
import { isAborted } from "./calls.ts"
import { workspaceIn } from "./files.ts"
import type { Message } from "./wire.ts"
import { type Context, isReply, promptIn, spendIn, textsIn } from "./rows.ts"

/** A turn is known by the time of its prompt. */
interface Turn {
  readonly at: number
  readonly isAnswered: boolean
}

const runOf = ({ at }: Turn): RunKey => ({ key: String(at).padStart(16, "0"), sorts: true })

function endIn(message: Message, id: string, run: RunKey): Signal | undefined {
  const text = textsIn(message.content).join("")
  const calls = message.toolCalls ?? []
  if (message.type === "error") return { type: "hint", id, run, source: "system_error", status: "failed", error: text }
  if (calls.some(isAborted) || (message.type === "info" && text === "Request cancelled.")) {
    return { type: "hint", id, run, source: "idle", status: "interrupted" }
  }
  const isAnswer = isReply(message) && calls.length === 0 && text !== ""
  return isAnswer ? { type: "hint", id, run, source: "idle", status: "completed", result: text } : undefined
}

function followTurn(message: Message, { file: { id }, memory }: Context): Array<Signal> {
  const at = Date.parse(message.timestamp)
  const turn: Turn | null = JSON.parse(memory.get("turn") ?? "null")
  const keep = (next: Turn) => memory.set("turn", JSON.stringify(next))
  const prompt = promptIn(message)
  if (prompt !== undefined && at > (turn?.at ?? 0)) {
    const next = { at, isAnswered: false }
    keep(next)
    const ended: Array<Signal> = turn?.isAnswered ? [{ type: "report", id, run: runOf(turn), status: "completed" }] : []
    return [...ended, { type: "describe", id, prompt }, { type: "run", id, run: runOf(next) }]
  }
  if (turn === null || at < turn.at) return []
  const end = endIn(message, id, runOf(turn))
  if (end === undefined && !isReply(message)) return []
  keep({ ...turn, isAnswered: end?.type === "hint" && end.status === "completed" })
  // Only a notice of activity takes back a hint that bears the same time.
  return isReply(message) ? [{ type: "active", id }, ...(end ? [end] : [])] : end ? [end] : []
}

export function readRootMessage(message: Message, context: Context): Array<Signal> {
  const { id } = context.file
  const described: Signal = { type: "describe", id, model: message.model, cwd: workspaceIn(message) }
  return [described, ...followTurn(message, context), ...(isReply(message) ? spendIn(message, id) : [])]
}
