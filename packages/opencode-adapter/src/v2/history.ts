// A session as the server stores it, told as the events that showed it. Each message becomes its events, and the bounds
// of runs are put back, since only most ends are stored and no start is.

import { type Fields, fieldsOf, textOf } from "@agent-rollcall/core/adapter"
import { listOf, timeIn } from "../history.ts"
import type { Event } from "./envelope.ts"

export const event = (type: string, created: number | undefined, data: Fields, id?: string): Event => ({
  type: `session.${type}`,
  created,
  data,
  id,
})

export function creationOf(info: Fields): Event {
  const { id: sessionID, parentID, title, agent, model, location } = info
  return event("created", timeIn(info, "created"), { sessionID, parentID, title, agent, model, location })
}

export const enqueuedOf = (sessionID: string, item: Fields): Event =>
  event("inbox.enqueued", timeIn(item, "created"), { sessionID, inboxID: item.id, item })

function callEvents(ofStep: Fields, part: Fields, since: number | undefined): Array<Event> {
  const { status, input, metadata, content, error } = fieldsOf(part.state)
  const call = { ...ofStep, id: part.id }
  // A call that was copied from version 1 has neither that time nor `executed`.
  const isCopy = part.executed === undefined && (status === "completed" || status === "error")
  const ran = timeIn(part, "ran") ?? (isCopy ? timeIn(part, "created") : undefined)
  const events = [event("tool.input.started", timeIn(part, "created") ?? since, { ...call, name: part.name })]
  if (ran !== undefined) events.push(event("tool.called", ran, { ...call, input }))
  if (ran !== undefined && metadata) events.push(event("tool.progress", ran, { ...call, metadata }))
  if (status !== "completed" && status !== "error") return events
  const type = status === "error" ? "tool.failed" : "tool.success"
  return [...events, event(type, timeIn(part, "completed"), { ...call, metadata, content, error })]
}

function stepEvents(sessionID: string, message: Fields): Array<Event> {
  const { model, finish, error, tokens, cost, retry } = message
  const ofStep = { sessionID, assistantMessageID: message.id }
  const [created, completed] = [timeIn(message, "created"), timeIn(message, "completed")]
  const counts = { text: 0, reasoning: 0 }
  const parts = listOf(message.content).flatMap((part) => {
    const { type, text } = part
    if (type === "tool") return callEvents(ofStep, part, created)
    if (type !== "text" && type !== "reasoning") return []
    return [event(`${type}.ended`, created, { ...ofStep, ordinal: counts[type]++, text })]
  })
  // Tools run side by side.
  parts.sort((a, b) => (a.created ?? 0) - (b.created ?? 0))
  const events = [event("step.started", created, { ...ofStep, model }), ...parts]
  if (completed !== undefined) {
    events.push(event(error ? "step.failed" : "step.ended", completed, { ...ofStep, finish, error, tokens, cost }))
  }
  return retry ? [...events, event("retry.scheduled", completed ?? created, { ...fieldsOf(retry), ...ofStep })] : events
}

const isRestart = ({ metadata }: Fields): boolean => fieldsOf(metadata).notice === "restart"

export function messageEvents(sessionID: string, message: Fields): Array<Event> {
  const { type, text, metadata, outcome, error } = message
  const [id, created] = [textOf(message.id), timeIn(message, "created")]
  if (type === "assistant") return stepEvents(sessionID, message)
  if (type === "idle") return [event(`execution.${textOf(outcome)}`, created, { sessionID, error }, id)]
  if (type === "compaction") return [event("compaction.started", created, { sessionID, inputID: id })]
  if (isRestart(message)) return [event("synthetic", created, { sessionID, text }, id)]
  const item = { id, type, time: message.time, payload: { text, metadata } }
  return [enqueuedOf(sessionID, item), event("inbox.delivered", created, { sessionID, inboxID: id })]
}

export const IN_RUNS = new Set<unknown>(["user", "synthetic", "assistant", "compaction", "idle"])

export const wasAborted = (message: Fields | undefined): boolean => fieldsOf(message?.error).type === "aborted"

/** A run that a refusal or the server's exit has ended leaves no `idle` message. */
export const beginsRun = (message: Fields, last: Fields | undefined): boolean =>
  last === undefined || last.type === "idle" || (message.type !== "idle" && (wasAborted(last) || isRestart(message)))

function runsIn(history: ReadonlyArray<Fields>): Array<Array<Fields>> {
  const runs: Array<Array<Fields>> = []
  for (const message of history.filter(({ type }) => IN_RUNS.has(type))) {
    if (beginsRun(message, runs.at(-1)?.at(-1))) runs.push([])
    runs.at(-1)?.push(message)
  }
  return runs
}

export interface Knowledge {
  /** How much of a message has been seen already. */
  readonly seen: (messageId: string) => "none" | "part" | "all"
  /** Whether the session is at work. Undefined if that changed while it was read, which the stream then shows. */
  readonly isBusy: boolean | undefined
}

/** `history` is oldest first. */
export function eventsOf(sessionID: string, history: ReadonlyArray<Fields>, { seen, isBusy }: Knowledge): Array<Event> {
  const seenOf = ({ id }: Fields) => seen(textOf(id) ?? "")
  const runs = runsIn(history)
  return runs.flatMap((run) => {
    const [first, last] = [run[0], run.at(-1)]
    const events = run.flatMap((message) => (seenOf(message) === "all" ? [] : messageEvents(sessionID, message)))
    if (run.every((message) => seenOf(message) === "none")) {
      events.unshift(event("execution.started", timeIn(first, "created"), { sessionID }))
    }
    const wasCut = run === runs.at(-1) ? isBusy === false && wasAborted(last) : last?.type !== "idle"
    const endedAt = timeIn(last, "completed") ?? timeIn(last, "created")
    if (wasCut && last?.type !== "idle") events.push(event("execution.interrupted", endedAt, { sessionID }))
    return events
  })
}

/** Several sessions' events in the order of their times. Those of one session keep their order. */
export function inOrder(sessions: ReadonlyArray<ReadonlyArray<Event>>): Array<Event> {
  const timed = sessions.flatMap((events) => {
    let at = 0
    return events.map((each) => ({ each, at: (at = Math.max(at, each.created ?? at)) }))
  })
  return timed.sort((a, b) => a.at - b.at).map(({ each }) => each)
}
