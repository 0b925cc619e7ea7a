// Tool calls, and what they tell of the children and the shells that they start.

import { fieldsOf, type Memory, type Outcome, type Signal, type SpawnSign, textOf } from "@agent-rollcall/core/adapter"
import { STOPPED_CALL } from "../tasks.ts"
import { calls, factsOf, isBefore, note, type Reading, runKey } from "./memory.ts"
import { noteRun } from "./runs.ts"
import { listShell } from "./shells.ts"
import { inStep } from "./steps.ts"
import type { Event } from "./envelope.ts"
import type * as Wire from "./wire.ts"

const SPAWNING_TOOL = "subagent"
const REFUSAL = /^The user (?:declined this tool call|dismissed this question)/
const RESULT = /^<subagent [^\n]*>\n(.*)\n<\/subagent>$/s
/** A task's description is cut shorter than this anyway. */
const LONGEST_COMMAND = 4096

/** Some models use the same call id in every step. */
const keyOf = ({ assistantMessageID, id }: Pick<Wire.Call, "assistantMessageID" | "id">): string =>
  `${assistantMessageID}:${id}`

const outputOf = ({ content, error }: Wire.Call): string =>
  [error?.message, ...(content ?? []).map(({ text }) => text)].filter(Boolean).join("\n")

/** The root's turn that a session works for. */
export function turnOf(shared: Memory, id: string): string | undefined {
  const { parentId, rootTurnId, run } = factsOf(shared, id)
  return parentId === undefined ? run?.key : rootTurnId
}

export function readCallName(call: typeof Wire.CallNamed.Type, reading: Reading): Array<Signal> {
  calls.set(reading.shared, keyOf(call), { ...calls.get(reading.shared, keyOf(call)), name: call.name })
  return inStep(call, reading).output()
}

export function readCall(call: Wire.Call, reading: Reading): Array<Signal> {
  const { shared, at } = reading
  const { output } = inStep(call, reading)
  const known = calls.get(shared, keyOf(call))
  const { command, sessionID } = fieldsOf(call.input)
  calls.set(shared, keyOf(call), { at, command: textOf(command)?.slice(0, LONGEST_COMMAND), ...known })
  const name = known?.name ?? "tool"
  const calledAgain = name === SPAWNING_TOOL && known?.at === undefined ? textOf(sessionID) : undefined
  if (calledAgain !== undefined) note(shared, calledAgain, { rootTurnId: turnOf(shared, call.sessionID) })
  return output({ activity: name, item: { kind: "tool_call", id: call.id, name, input: call.input } })
}

/** A call's progress, and its end, name its child. */
export function readLink(call: Wire.Call, { shared }: Reading): Array<Signal> {
  const { sessionID: parentId, id: spawnCallId } = call
  const metadata = fieldsOf(call.metadata)
  // A session that was copied from version 1 keeps that version's calls.
  const copied = calls.get(shared, keyOf(call))?.name === "task" ? textOf(metadata.sessionId) : undefined
  if (copied !== undefined) return [{ type: "register", id: copied, parentId, spawnCallId, takesInput: true }]
  const id = textOf(metadata.sessionID)
  const name = calls.get(shared, keyOf(call))?.name ?? (metadata.status === undefined ? undefined : SPAWNING_TOOL)
  if (id === undefined || id === parentId || name !== SPAWNING_TOOL) return []
  note(shared, id, { parentId, isCalled: true, rootTurnId: factsOf(shared, id).rootTurnId ?? turnOf(shared, parentId) })
  return [{ type: "register", id, parentId, spawnCallId, takesInput: true }]
}

/** A call that failed still says `running` in its metadata. Undefined for one that left its child in the background. */
function outcomeOf(call: Wire.Call, isError: boolean): Outcome | undefined {
  const { error, metadata } = call
  if (!isError) {
    if (fieldsOf(metadata).status !== "completed") return undefined
    return { status: "completed", draft: RESULT.exec(outputOf(call))?.[1] }
  }
  const wasStopped = error?.type === "aborted" || STOPPED_CALL.test(error?.message ?? "")
  return wasStopped ? { status: "interrupted" } : { status: "failed", error: error?.message }
}

function endOfChild(id: string, call: Wire.Call, isError: boolean, { shared, at }: Reading): Array<Signal> {
  const calledAt = calls.get(shared, keyOf(call))?.at
  const { run, endedAt, backgroundAt = 0 } = factsOf(shared, id)
  const outcome = outcomeOf(call, isError)
  if (outcome === undefined) {
    note(shared, id, { backgroundAt: Math.max(backgroundAt, calledAt ?? at ?? 0) })
    return []
  }
  // Once it has ended since the call began, a run that is open is another.
  const hasEnded = run?.isOver || (endedAt !== undefined && !isBefore(endedAt, calledAt))
  if (hasEnded || isBefore(at, run?.since)) return []
  return [{ type: "hint", id, run: runKey(run?.key), source: "call_returned", ...outcome }]
}

export function readResult(call: Wire.Call, isError: boolean, reading: Reading): Array<Signal> {
  const { shared } = reading
  const { sessionID: id } = call
  const { run, output } = inStep(call, reading)
  const refusal = REFUSAL.exec(call.error?.message ?? "")?.[0]
  if (refusal !== undefined) noteRun(reading, id, run, { refusal })
  const signals = output({
    activity: null,
    item: { kind: "tool_result", id: call.id, output: outputOf(call), isError },
  })
  const [link] = readLink(call, reading)
  if (link !== undefined) return [...signals, link, ...endOfChild(link.id, call, isError, reading)]
  const { shellID, status } = fieldsOf(call.metadata)
  if (isError || status !== "running" || typeof shellID !== "string" || shellID === "") return signals
  return [...signals, ...listShell(id, shellID, calls.get(shared, keyOf(call))?.command, shared)]
}

const SPAWN_STATES = new Map<string, SpawnSign["state"]>([
  ["session.tool.called", "called"],
  ["session.tool.success", "returned"],
  ["session.tool.failed", "refused"],
])

/** What looks like a spawn. It is loose on purpose, so that it outlasts a change which the readers miss. */
export function spawnsIn({ type, data }: Event, shared: Memory): Array<SpawnSign> | undefined {
  const [state, id] = [SPAWN_STATES.get(type), textOf(data.id)]
  if (state === undefined || id === undefined) return undefined
  const { agent, prompt, description } = fieldsOf(data.input)
  const name = calls.get(shared, keyOf({ assistantMessageID: textOf(data.assistantMessageID) ?? "", id }))?.name
  const isSpawn = name === SPAWNING_TOOL || [agent, prompt, description].every((field) => field !== undefined)
  return state !== "called" || isSpawn ? [{ id, state }] : undefined
}
