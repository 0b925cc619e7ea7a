// The parts of a message: text and tool calls.

import { fieldsOf, type Memory, type Signal } from "@agent-rollcall/core/adapter"
import { type Context, latestRun, messages, note, owedCall, runOfMessage } from "./memory.ts"
import { readStepStart } from "./spend.ts"
import { readTask } from "./tasks.ts"
import type { Part, ToolState } from "./wire.ts"

export const REFUSAL =
  /^(?:Error: )?(The user (?:rejected permission to use this specific tool call\.|dismissed this question))/

/** A busy server serialises a message when it sends it, so its first event can already bear its final tokens. */
const isCounted = (shared: Memory, messageId: string): boolean => messages.get(shared, messageId)?.isDone === true

function readText({ sessionID: id, messageID, id: partId, text, time }: Part, shared: Memory): Array<Signal> {
  const run = runOfMessage(shared, id, messageID)
  // Only a model's text has times.
  const kind = messages.get(shared, messageID)?.kind ?? (time ? "step" : "prompt")
  if (!text || (time && !time.end) || kind === "summary") return [{ type: "output", id, run, activity: null }]
  const latest = latestRun(shared, id)
  if (latest?.step?.id === messageID && text.trim())
    note(shared, id, { run: { ...latest, step: { ...latest.step, isWordless: false } } })
  const role = kind === "prompt" ? "user" : "assistant"
  return [
    {
      type: "output",
      id,
      run,
      isCounted: isCounted(shared, messageID),
      item: { kind: "text", id: partId, role, text },
    },
  ]
}

function noteTool({ sessionID, messageID, metadata }: Part, { error }: ToolState, shared: Memory): void {
  const run = latestRun(shared, sessionID)
  if (run?.step?.id !== messageID || fieldsOf(metadata).providerExecuted) return
  const refusal = run.step.refusal ?? REFUSAL.exec(error ?? "")?.[1]
  note(shared, sessionID, { run: { ...run, step: { ...run.step, hasTools: true, refusal } } })
}

function readTool(part: Part, state: ToolState, context: Context): Array<Signal> {
  const { sessionID: id } = part
  const [callId, name] = [part.callID || part.id, part.tool ?? "tool"]
  const run = runOfMessage(context.shared, id, part.messageID)
  noteTool(part, state, context.shared)
  // Its input is still being written.
  if (state.status === "pending") return [{ type: "output", id, run }]
  const signals: Array<Signal> = [
    {
      type: "output",
      id,
      run,
      activity: name,
      isCounted: isCounted(context.shared, part.messageID),
      item: { kind: "tool_call", id: callId, name, input: state.input },
    },
  ]
  if (state.status === "completed" || state.status === "error") {
    const result = { id: callId, output: state.output ?? state.error ?? "", isError: state.status === "error" }
    signals.push({ type: "output", id, run, activity: null, item: { kind: "tool_result", ...result } })
  }
  return name === "task" ? [...signals, ...readTask(part, state, context)] : signals
}

export function readPart(part: Part, context: Context): Array<Signal> {
  const { type, state, sessionID, messageID } = part
  if (type === "step-start") return readStepStart(context.shared, part)
  const isOfMissedStep = messages.get(context.shared, messageID) === undefined
  const owed = isOfMissedStep ? [owedCall(sessionID, messageID)] : []
  // The latest run has ended, so this is no word of its. A catch-up gives it again, in its own run.
  if (isOfMissedStep && part.time && latestRun(context.shared, sessionID)?.ending) return owed
  // Only a model's text has times.
  if (type === "text") return [...readText(part, context.shared), ...(part.time ? owed : [])]
  return type === "tool" && state ? [...readTool(part, state, context), ...owed] : []
}
