// Background work, and terminals. Most terminals only show a command that its tool call waits for. One is a task only
// once a state lists it under `background`.

import { type Fields, fieldsOf, type Memory, type Signal, type TaskSignal, textOf } from "@agent-rollcall/core/adapter"
import { type Context, isAtRest, isRootSession, joined, keyOf, listAt, take } from "./context.ts"
import type { Terminal, ToolCall } from "./wire.ts"

/** A piece of work within its session: its type, a colon and its id. */
type Handle = string

const ID_FIELDS = new Map([
  ["terminal", "terminalId"],
  ["tool_call", "toolCallId"],
])

const listedOf = ({ local, id }: Context): Array<Handle> => listAt(local, keyOf("tasks", id))

function setListed({ local, id }: Context, handles: ReadonlyArray<Handle>): void {
  if (handles.length === 0) local.delete(keyOf("tasks", id))
  else local.set(keyOf("tasks", id), keyOf(...handles))
}

const isCancellable = ({ local, id }: Context, handle: Handle): boolean =>
  local.get(keyOf("cancel", id, handle)) !== undefined

export const cancellableTasksOf = (context: Context): Array<Handle> =>
  listedOf(context).filter((handle) => isCancellable(context, handle))

/** Undefined unless the agent allows it now. */
export function cancelOfTask(context: Context, handle: Handle): readonly [method: string, params: Fields] | undefined {
  const type = handle.slice(0, handle.indexOf(":"))
  const field = ID_FIELDS.get(type)
  if (field === undefined || !isCancellable(context, handle)) return undefined
  return [`${type}/cancel`, { sessionId: context.id, [field]: handle.slice(type.length + 1) }]
}

/** Stop also works on a child that only waits for tasks which can be cancelled. */
export const takesStop = (context: Context): boolean =>
  context.local.get(keyOf("cancel", context.id)) !== undefined ||
  (isAtRest(context) && cancellableTasksOf(context).length > 0)

/** By connection: the control's listener, which is told whose tasks have changed. */
export const taskListeners = new WeakMap<Memory, (sessionId: string) => void>()

function afterChange(context: Context): Array<Signal> {
  const { local, id } = context
  taskListeners.get(local)?.(id)
  return isRootSession(context) ? [] : [{ type: "describe", id, takesStop: takesStop(context) }]
}

type End = Pick<TaskSignal, "status" | "source">

const NOT_TOLD: End = { status: "unknown", source: "status_patch" }

function taskOf(context: Context, handle: Handle, standing: End): Signal {
  const { local, id } = context
  return {
    type: "task",
    id,
    taskId: `${id}:${handle}`,
    kind: handle.startsWith("terminal:") ? "shell" : "other",
    description: local.get(keyOf("doing", id, handle)),
    handle,
    takesStop: isCancellable(context, handle),
    ...standing,
  }
}

/** A child is no task. Work of a type that is not known has no id that can be read, so each such type is one task. */
function handleOf(work: unknown): Array<Handle> {
  const fields = fieldsOf(work)
  const type = textOf(fields.type)
  if (type === undefined || type === "subagent") return []
  return [`${type}:${textOf(fields[ID_FIELDS.get(type) ?? ""]) ?? ""}`]
}

export function onBackground(background: ReadonlyArray<unknown>, context: Context): Array<Signal> {
  const [before, now] = [new Set(listedOf(context)), new Set(background.flatMap(handleOf))]
  if (before.size + now.size === 0) return []
  setListed(context, [...now])
  return [
    ...[...now].flatMap((handle) => (before.has(handle) ? [] : [taskOf(context, handle, { status: "running" })])),
    ...[...before].flatMap((handle) => (now.has(handle) ? [] : [taskOf(context, handle, NOT_TOLD)])),
    ...afterChange(context),
  ]
}

interface Patch {
  readonly description: string | null | undefined
  readonly capabilities: unknown
  readonly end: End | undefined
}

/** Any call or terminal may yet be listed, so what describes it is kept until it ends. */
function onWork(handle: Handle, { description, capabilities, end }: Patch, context: Context): Array<Signal> {
  const { local, id } = context
  const [doingKey, cancelKey] = [keyOf("doing", id, handle), keyOf("cancel", id, handle)]
  if (description) local.set(doingKey, joined("", description))
  if (end === undefined && fieldsOf(capabilities).cancel) local.set(cancelKey, "")
  else if (end !== undefined || capabilities !== undefined) local.delete(cancelKey)
  const isTask = listedOf(context).includes(handle)
  const signals = isTask ? [taskOf(context, handle, end ?? { status: "running" }), ...afterChange(context)] : []
  if (end !== undefined) local.delete(doingKey)
  return signals
}

export const CALL_ENDS = new Map<unknown, End>([
  ["completed", { status: "completed" }],
  ["failed", { status: "failed" }],
  ["cancelled", { status: "interrupted" }],
])

export const onCallAsWork = ({ toolCallId, title, status, capabilities }: ToolCall, context: Context): Array<Signal> =>
  onWork(`tool_call:${toolCallId}`, { description: title, capabilities, end: CALL_ENDS.get(status) }, context)

function endOfTerminal({ exitCode, signal }: Fields): End {
  if (signal) return { status: "interrupted" }
  return typeof exitCode !== "number" ? NOT_TOLD : { status: exitCode === 0 ? "completed" : "failed" }
}

// ---- What a terminal prints is the result of its call. It is kept as bytes, since a chunk may end within a character.

function bytesIn(base64: unknown): string {
  try {
    return atob(textOf(base64) ?? "")
  } catch {
    return ""
  }
}

export function onTerminalChunk(terminalId: string, base64: unknown, context: Context): Array<Signal> {
  const { local, id } = context
  // No item would show it.
  if (isRootSession(context) || listedOf(context).includes(`terminal:${terminalId}`)) return []
  const key = keyOf("printed", id, terminalId)
  local.set(key, joined(local.get(key) ?? "", bytesIn(base64)))
  return []
}

export function takePrinted({ local, id }: Context, terminalId: string): string {
  const bytes = take(local, keyOf("printed", id, terminalId)) ?? ""
  return new TextDecoder().decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)))
}

export function onTerminal(terminal: Terminal, context: Context): Array<Signal> {
  const { terminalId, command: description, output, exitStatus, capabilities } = terminal
  if (output !== undefined) {
    context.local.delete(keyOf("printed", context.id, terminalId))
    onTerminalChunk(terminalId, fieldsOf(output).data, context)
  }
  const end = exitStatus ? endOfTerminal(fieldsOf(exitStatus)) : undefined
  return onWork(`terminal:${terminalId}`, { description, capabilities, end }, context)
}
