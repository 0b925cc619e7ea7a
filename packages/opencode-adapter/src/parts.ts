// The parts of a message: text, reasoning and tool calls, and the deltas of those that are being written.

import type { PlanStep } from "@agent-rollcall/core"
import { type Fields, fieldsOf, type Memory, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { type Context, latestRun, messages, note, owedCall, runOfMessage, sessions } from "./memory.ts"
import { readStepStart } from "./spend.ts"
import { readTask } from "./tasks.ts"
import type { Part, ToolState } from "./wire.ts"

export const REFUSAL =
  /^(?:Error: )?(The user (?:rejected permission to use this specific tool call\.|dismissed this question))/

/** A busy server serialises a message when it sends it, so its first event can already bear its final tokens. */
const isCounted = (shared: Memory, messageId: string): boolean => messages.get(shared, messageId)?.isDone === true

/** A delta does not say whether it is of a text or of reasoning, so that is kept while its part is written. */
function noteWriting({ id, type, time, messageID }: Part, { shared, local }: Context): void {
  if (time?.end) local.delete(`writing:${id}`)
  else if (time && messages.get(shared, messageID)?.kind !== "summary") local.set(`writing:${id}`, type)
}

export function readDelta(id: string, { partID, field, delta }: Fields, { local }: Context): Array<Signal> {
  const [itemId, text] = [textOf(partID), textOf(delta)]
  if (itemId === undefined || text === undefined || field !== "text") return []
  const kind = local.get(`writing:${itemId}`)
  return kind === "text" || kind === "reasoning" ? [{ type: "delta", id, kind, itemId, text }] : []
}

function readReasoning({ sessionID: id, messageID, id: partId, text, time }: Part, shared: Memory): Array<Signal> {
  if (!text || !time?.end || messages.get(shared, messageID)?.kind === "summary") return []
  const item = { kind: "reasoning", id: partId, text } as const
  return [{ type: "thought", id, run: runOfMessage(shared, id, messageID), item }]
}

function readText(part: Part, shared: Memory): Array<Signal> {
  const { sessionID: id, messageID, id: partId, text, time } = part
  const run = runOfMessage(shared, id, messageID)
  // Only a model's text has times.
  const kind = messages.get(shared, messageID)?.kind ?? (time ? "step" : "prompt")
  if (!text || (time && !time.end) || kind === "summary") return [{ type: "output", id, run, activity: null }]
  const latest = latestRun(shared, id)
  if (latest?.step?.id === messageID && text.trim())
    note(shared, id, { run: { ...latest, step: { ...latest.step, isWordless: false } } })
  else if (latest !== undefined && time && text.trim() && messages.get(shared, messageID) === undefined)
    note(shared, id, { run: { ...latest, spokeEarly: messageID } })
  const role = kind === "prompt" ? "user" : "assistant"
  const item = { kind: "text", id: partId, role, text } as const
  const output: Signal = { type: "output", id, run, isCounted: isCounted(shared, messageID), item }
  const promptsRoot = role === "user" && !part.synthetic && sessions.get(shared, id)?.isRoot
  return promptsRoot ? [{ type: "describe", id, prompt: text }, output] : [output]
}

/** `todo.updated` has no id and is in no history, so a plan is read from the call that wrote it. */
function stepsIn({ input }: ToolState): Array<PlanStep> {
  const { todos } = fieldsOf(input)
  return (Array.isArray(todos) ? todos.map(fieldsOf) : []).flatMap(({ content, status }) => {
    if (typeof content !== "string" || status === "cancelled") return []
    return [{ text: content, status: status === "in_progress" || status === "completed" ? status : "pending" }]
  })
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
  if (name === "todowrite" && state.status === "completed" && context.wants?.thoughts) {
    signals.push({ type: "thought", id, run, item: { kind: "plan", id: part.id, text: null, steps: stepsIn(state) } })
  }
  return name === "task" ? [...signals, ...readTask(part, state, context)] : signals
}

export function readPart(part: Part, context: Context): Array<Signal> {
  const { type, state, sessionID, messageID } = part
  if (type === "step-start") return readStepStart(context.shared, part)
  const isOfMissedStep = messages.get(context.shared, messageID) === undefined
  const owed: Array<Signal> = isOfMissedStep ? [owedCall(sessionID, messageID), { type: "unheard", id: sessionID }] : []
  // The latest run has ended, so this is no word of its. A catch-up gives it again, in its own run.
  if (isOfMissedStep && part.time && latestRun(context.shared, sessionID)?.ending) return owed
  if (type === "text" || type === "reasoning") noteWriting(part, context)
  if (type === "reasoning") return context.wants?.thoughts ? readReasoning(part, context.shared) : []
  // Only a model's text has times.
  if (type === "text") return [...readText(part, context.shared), ...(part.time ? owed : [])]
  return type === "tool" && state ? [...readTool(part, state, context), ...owed] : []
}
