// What a thread says, does and asks.

import { type Fields, fieldsOf, type Signal, type SpawnSign, textOf } from "@agent-rollcall/core/adapter"
import { readWrite } from "./children.ts"
import { callKey, keyOf, runAt, type Scene } from "./memory.ts"
import { noteAnswer } from "./runs.ts"
import { isBackgroundCall, noteShellCall, readShellResult } from "./shells.ts"
import { callBehind } from "./spend.ts"
import type { Event } from "./envelope.ts"
import type { Message, ToolEnd, ToolStart } from "./wire.ts"

/** Copilot's own id for reasoning is not saved, and its message does not have it. */
const reasoningId = (interactionId: string | undefined, turnId: string): string => `${interactionId}:${turnId}`

export function readMessage(message: Message, scene: Scene): Array<Signal> {
  const { id } = scene
  const { messageId, content: text, reasoningText, turnId, interactionId, chunkIndex, chunkCount } = message
  const run = runAt(scene)
  const usesTools = Boolean(message.toolRequests?.length)
  // With no `turnId`, Copilot wrote it and no model, to fetch a result for a root that it wakes.
  const passive = run === undefined || !turnId
  if (run !== undefined && turnId && !usesTools && (chunkIndex ?? 0) + 1 >= (chunkCount ?? 1)) {
    noteAnswer(scene, run, turnId)
  }
  const about = { id, run: keyOf(run) }
  const signals = callBehind(message, scene)
  if (reasoningText && scene.wants?.thoughts) {
    const itemId = interactionId && turnId && !chunkIndex ? reasoningId(interactionId, turnId) : messageId
    signals.push({ type: "thought", ...about, item: { kind: "reasoning", id: itemId, text: reasoningText } })
  }
  const item = text ? ({ kind: "text", id: messageId, role: "assistant", text } as const) : undefined
  const isCounted = Boolean(message.apiCallId)
  return [...signals, { type: "output", ...about, item, passive, isCounted, dropsDraft: item && usesTools }]
}

export function readDelta(kind: "text" | "reasoning", itemId: string, text: string, scene: Scene): Array<Signal> {
  const { id } = scene
  const progress: Signal = { type: "output", id }
  if (!scene.wants?.deltas) return [progress]
  const run = kind === "reasoning" ? runAt(scene) : undefined
  const whole = run?.step === undefined ? itemId : reasoningId(run.interactionId, run.step.turnId)
  return whole === "" ? [progress] : [progress, { type: "delta", id, kind, itemId: whole, text }]
}

/** A background shell prints on after its call has its result. */
export const readShellOutput = (itemId: string, text: string, scene: Scene): Array<Signal> =>
  scene.wants?.deltas && !isBackgroundCall(scene, itemId)
    ? [{ type: "delta", id: scene.id, kind: "tool_result", itemId, text }]
    : []

export function readToolStart(call: ToolStart, scene: Scene): Array<Signal> {
  const { id } = scene
  const { toolCallId, toolName: name, arguments: input } = call
  const prompt = name === "task" ? textOf(fieldsOf(input).prompt) : undefined
  if (prompt !== undefined) scene.local.set(callKey(id, toolCallId), prompt)
  noteShellCall(call, scene)
  const run = runAt(scene)
  const item = { kind: "tool_call", id: toolCallId, name, input: input ?? null } as const
  const passive = run === undefined || !call.turnId
  const output: Signal = { type: "output", id, run: keyOf(run), item, activity: name, passive, isCounted: true }
  return name === "write_agent" ? [output, ...readWrite(call, scene)] : [output]
}

export function readToolEnd({ toolCallId, success, result, error }: ToolEnd, scene: Scene): Array<Signal> {
  const output = result?.content ?? error?.message ?? ""
  const item = { kind: "tool_result", id: toolCallId, output, isError: !success } as const
  const run = keyOf(runAt(scene))
  return [
    { type: "output", id: scene.id, run, item, activity: null, passive: run === undefined },
    ...readShellResult(toolCallId, output, scene),
  ]
}

/** It is loose on purpose, so that it outlasts a change which the readers miss. */
export function spawnsIn({ type, data }: Event): Array<SpawnSign> | undefined {
  if (!type.startsWith("tool.execution_")) return undefined
  const { toolCallId, toolName, arguments: input, success } = fieldsOf(data)
  const id = textOf(toolCallId)
  if (id === undefined) return undefined
  if (toolName === "task" || fieldsOf(input).agent_type !== undefined) return [{ id, state: "called" }]
  return typeof success === "boolean" ? [{ id, state: success ? "returned" : "refused" }] : undefined
}

// ---- Requests. Each has an event `NAME.requested`, and then `NAME.completed`.

export const WAITS = new Map<string, "approval" | "input">([
  ["permission", "approval"],
  ["exit_plan_mode", "approval"],
  ["auto_mode_switch", "approval"],
  ["session_limits_exhausted", "input"],
  ["user_input", "input"],
  ["elicitation", "input"],
])

export function summaryOf(request: Fields): string | undefined {
  const asked = { ...request, ...fieldsOf(request.permissionRequest) }
  const names = ["fullCommandText", "url", "intention", "question", "message", "summary", "toolName", "kind"]
  return names.map((name) => textOf(asked[name])).find((text) => text !== undefined)
}

export function readRequest(
  reason: "approval" | "input",
  requestId: string,
  data: Fields,
  scene: Scene,
): Array<Signal> {
  const run = keyOf(runAt(scene))
  if (data.resolvedByHook === true) return []
  const callId = textOf(data.toolCallId) ?? textOf(fieldsOf(data.permissionRequest).toolCallId)
  return [{ type: "wait", id: scene.id, run, requestId, reason, callId, summary: summaryOf(data) }]
}
