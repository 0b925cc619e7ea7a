// What a session is told. A prompt, or a notice that background work has ended, waits in its inbox for the next step.

import { type EndStatus, type Fields, fieldsOf, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { factsOf, isBefore, messages, note, type Reading, runKey } from "./memory.ts"
import { place } from "./runs.ts"
import { endShell, statusOfExit } from "./shells.ts"
import { messageIdOf } from "./envelope.ts"
import type { Enqueued } from "./wire.ts"

const PREAMBLE = "You are a subagent"

const ENDS = new Map<unknown, EndStatus>([
  ["completed", "completed"],
  ["error", "failed"],
  ["cancelled", "interrupted"],
])

const waiting = (inboxId: string): string => `v2-inbox:${inboxId}`

function readNotice({ source, childID, shellID, state, exit }: Fields, reading: Reading): Array<Signal> {
  const { shared, at } = reading
  if (source === "shell" && typeof shellID === "string") {
    const hasExited = state === "completed" && exit !== undefined
    const end = hasExited ? { status: statusOfExit(exit) } : ({ status: "interrupted", source: "hearsay" } as const)
    return endShell(shellID, end, shared)
  }
  const [id, status] = [textOf(childID), ENDS.get(state)]
  if (source !== "subagent" || id === undefined) return []
  const { run, endedAt, backgroundAt } = factsOf(shared, id)
  note(shared, id, { toldAt: at ?? backgroundAt })
  // Once it has ended since that call, a run that is open is another.
  if (status === undefined || (endedAt !== undefined && !isBefore(endedAt, backgroundAt))) return []
  return [{ type: "hint", id, run: runKey(run?.key), source: "hearsay", status }]
}

/** The `subagent` tool puts one line before a child's first prompt. */
function readPrompt(id: string, text: string, { shared }: Reading): Array<Signal> {
  const { isFollowed, isCalled, parentId, run } = factsOf(shared, id)
  if (!isFollowed || run?.key !== undefined) return []
  const hasPreamble = parentId !== undefined && (isCalled || text.startsWith(PREAMBLE))
  return [{ type: "describe", id, prompt: hasPreamble ? text.slice(text.indexOf("\n") + 1) : text }]
}

export function readEnqueued({ sessionID: id, inboxID, item }: Enqueued, reading: Reading): Array<Signal> {
  const { shared } = reading
  if (messages.get(shared, inboxID) !== undefined || shared.get(waiting(inboxID)) !== undefined) return []
  const payload = fieldsOf(item.payload)
  const text = textOf(payload.text) ?? ""
  shared.set(waiting(inboxID), text)
  const signals = item.type === "user" ? readPrompt(id, text, reading) : readNotice(fieldsOf(payload.metadata), reading)
  const { run } = factsOf(shared, id)
  const isAtRest = run === undefined || run.isOver === true
  note(shared, id, { isNoticeDue: false, undelivered: isAtRest ? undefined : inboxID })
  return isAtRest ? [...signals, { type: "expect", id }] : signals
}

/** Takes an item out of the inbox, and gives its text. */
export function takeOut(id: string, inboxId: string, { shared }: Reading): string | undefined {
  const text = shared.get(waiting(inboxId))
  shared.delete(waiting(inboxId))
  if (factsOf(shared, id).undelivered === inboxId) note(shared, id, { undelivered: undefined })
  return text
}

export function readDelivered(id: string, inboxId: string, reading: Reading): Array<Signal> {
  const text = takeOut(id, inboxId, reading)
  const { run, begun, isNew, passive } = place(id, inboxId, reading)
  if (!isNew) return []
  messages.set(reading.shared, inboxId, { runKey: run?.key, isDone: true })
  if (text === undefined) return [...begun, { type: "unheard", id }]
  const item = { kind: "text", id: inboxId, role: "user", text } as const
  return text === "" ? begun : [...begun, { type: "output", id, run, passive, item }]
}

/** OpenCode's own words to the model, such as to go on after a broken answer. They pass the inbox by. */
export function readSynthetic(id: string, text: string, { shared, eventId }: Reading): Array<Signal> {
  if (eventId === undefined || messages.get(shared, messageIdOf(eventId)) !== undefined) return []
  const item = { kind: "text", id: messageIdOf(eventId), role: "user", text } as const
  const key = factsOf(shared, id).run?.key
  messages.set(shared, item.id, { runKey: key, isDone: true })
  return [{ type: "output", id, run: runKey(key), passive: true, item }]
}
