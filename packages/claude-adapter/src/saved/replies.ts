// What a model's reply says about the end of a run. Each block of a reply has a row of its own.

import { type Fields, fieldsOf, textOf } from "@agent-rollcall/core/adapter"
import { blocksOf } from "../messages.ts"
import type { Message } from "../wire.ts"

/** `maybe_answer` has text and no tool call so far. Older versions often save no stop reason. */
export type Reply = "none" | "work" | "maybe_answer" | "answer" | "out_of_tokens"

/** In auto mode a child reports by a tool call. */
export interface Handback {
  readonly callId: string
  readonly report: string | undefined
}

export const isLastReason = (stopReason: string | undefined): boolean =>
  stopReason === "end_turn" || stopReason === "stop_sequence"

/** A stream that broke is saved with a made-up stop reason and the opening usage, and lacks what only its end brings. */
export const wasCut = (row: Fields): boolean => "requestRef" in row && !("stop_details" in fieldsOf(row.message))

export function handbackIn(line: Message): Handback | undefined {
  const call = blocksOf(line).find(({ type, name }) => type === "tool_use" && name === "SubagentHandback")
  return call?.id ? { callId: call.id, report: textOf(fieldsOf(call.input).message) } : undefined
}

/** `before` is what the earlier rows of the same reply came to. */
export function replyAfter(before: Reply, line: Message, stopReason: string | undefined): Reply {
  if (before === "answer" || isLastReason(stopReason) || handbackIn(line) !== undefined) return "answer"
  if (stopReason === "max_tokens") return "out_of_tokens"
  const types = blocksOf(line).map(({ type }) => type)
  if (stopReason !== undefined || types.includes("tool_use")) return "work"
  return before === "none" && types.includes("text") ? "maybe_answer" : before
}
