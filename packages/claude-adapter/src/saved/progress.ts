// Some versions copy a child's messages into its caller's file, as `progress` rows.

import { type Fields, fieldsOf, type Signal, textOf, type Translation } from "@agent-rollcall/core/adapter"
import { shapeChecker, skippedFrame, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { missingOwnCounts } from "../counts.ts"
import { itemsIn, tokensOf } from "../messages.ts"
import { Message } from "../wire.ts"
import { readCalls } from "./calls.ts"
import type { Caller } from "./family.ts"

const checkMessage = shapeChecker(Message)

export function readProgress(row: Fields, caller: Caller): Pick<Translation, "signals" | "problem"> {
  const { family, parentId, at } = caller
  const { type, agentId, prompt, message } = fieldsOf(row.data)
  const [id, callId] = [textOf(agentId), textOf(row.parentToolUseID)]
  if ((type !== "agent_progress" && type !== "skill_progress") || id === undefined || callId === undefined)
    return { signals: [] }
  const call = family.callOf(callId)
  const signals = family.lives.begin(id, call ?? { id: callId, at })
  const launch = call?.launch ?? { parentId, spawnCallId: callId, prompt: textOf(prompt) }
  if (family.childOf(callId) !== id || !family.isPlaced(id)) signals.push(...family.place(id, launch))
  const copy = fieldsOf(message)
  // Its own file has the same messages, and more.
  if (family.lives.hasOwnRequests(id) || (copy.type !== "user" && copy.type !== "assistant")) return { signals }
  const line = checkMessage(copy)
  if (line instanceof WrongShape) return { ...skippedFrame("progress", line), signals }
  const run = family.lives.runOfCall(id, callId)
  const { id: messageId = null, model, usage } = line.message
  signals.push(...itemsIn(line, copy.type).map((item): Signal => ({ type: "output", id, run, item })))
  if (usage && model !== "<synthetic>") {
    signals.push({ type: "describe", id, model })
    signals.push({ type: "call", id, run, messageId, tokens: tokensOf(usage), exact: false })
  }
  return { signals: [...signals, ...readCalls(copy, { ...caller, parentId: id })], problem: missingOwnCounts(copy) }
}
