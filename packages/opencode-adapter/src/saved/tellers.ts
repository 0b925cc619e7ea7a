// A saved session, told as the events that showed it. A teller takes one message at a time, so no history is held whole.

import {
  type Fields,
  fieldsOf,
  isRecord,
  type SavedFrame,
  type SavedThread,
  textOf,
} from "@agent-rollcall/core/adapter"
import { listOf, momentsIn, timeIn } from "../history.ts"
import { REFUSAL } from "../parts.ts"
import { NO_TITLE } from "../spend.ts"
import { beginsRun, creationOf, enqueuedOf, event, IN_RUNS, messageEvents, wasAborted } from "../v2/history.ts"
import type { Event } from "../v2/envelope.ts"

// Events that OpenCode does not have.

/** No step followed the last one at once. */
export const PAUSED = "saved.paused"
/** A message or a part cannot be read. */
export const DAMAGED = "saved.damaged"
/** A root began in version 1, which does not count the call that makes its title. */
export const UNCOUNTED = "saved.uncounted"

export interface Teller {
  readonly opening: ReadonlyArray<SavedFrame>
  readonly take: (message: unknown) => ReadonlyArray<SavedFrame>
  readonly end: () => ReadonlyArray<SavedFrame>
}

/** `info` is a session of either version. */
export function threadOf(info: Fields): SavedThread | undefined {
  const [id, title = null] = [textOf(info.id), textOf(info.title)]
  if (!id) return undefined
  return {
    id,
    parentId: textOf(info.parentID) || null,
    startedAt: timeIn(info, "created") ?? null,
    cwd: textOf(info.directory ?? fieldsOf(info.location).directory) ?? null,
    title: NO_TITLE.test(title ?? "") ? null : title,
  }
}

const notice = (type: string, at: number, sessionID: string): SavedFrame => ({
  at,
  frame: { type, properties: { sessionID } },
})

/** `info` and the messages are as version 1 exports them. */
export function tellerOfV1(sessionID: string, info: Fields): Teller {
  const created = timeIn(info, "created") ?? 0
  /** The messages whose times overlap, as when a prompt comes in the middle of a step. */
  let overlapping: Array<Fields> = []
  let until = created
  const told = (at: number, type: string, properties: Fields): SavedFrame => ({
    at,
    frame: { type, properties: { sessionID, ...properties, time: at } },
  })

  function flush(next: Fields | undefined): Array<SavedFrame> {
    const frames = momentsIn(overlapping).map(({ at, event }) => told(at, event.type, event.properties))
    const isPause = fieldsOf(overlapping.at(-1)?.info).role === "assistant" && next?.role !== "assistant"
    overlapping = []
    return isPause ? [...frames, told(until, PAUSED, {})] : frames
  }

  // Its sums come last, where they can be held against its steps.
  const { parentID, title, agent, directory } = info
  const atFirst = { id: sessionID, parentID, title, agent, directory, time: { created } }
  return {
    opening: [told(created, "session.created", { info: atFirst })],
    take(message) {
      const { info, parts } = fieldsOf(message)
      const began = timeIn(info, "created")
      if (!isRecord(info) || began === undefined) return [...flush(undefined), notice(DAMAGED, until, sessionID)]
      const frames = began >= until ? flush(info) : []
      overlapping.push({ info, parts })
      until = Math.max(until, timeIn(info, "completed") ?? began)
      return Array.isArray(parts) && parts.every(isRecord) ? frames : [...frames, notice(DAMAGED, began, sessionID)]
    },
    end: () => [...flush(undefined), told(until, "session.updated", { info })],
  }
}

/** `info` and the messages are as version 2 exports them. `inbox` has what the session was told, and has not read. */
export function tellerOfV2(sessionID: string, info: Fields): Teller & { readonly inbox: Teller["take"] } {
  const created = timeIn(info, "created") ?? 0
  const hasRun = (timeIn(info, "busy") ?? timeIn(info, "idle")) !== undefined
  const isCopy = !hasRun || textOf(info.version)?.startsWith("1.")
  let at = created
  let last: Fields | undefined
  const told = (events: ReadonlyArray<Event>): Array<SavedFrame> =>
    events.map((each) => ({ at: (at = Math.max(at, each.created ?? at)), frame: { ...each } }))
  const ended = (how: string) =>
    event(`execution.${how}`, timeIn(last, "completed") ?? timeIn(last, "created"), { sessionID })

  /** What version 2 has copied from version 1 has no `idle` messages, so there the last step tells the end. */
  function endOfCopy(): Array<Event> {
    const { type, finish, error, content } = last ?? {}
    if (hasRun || type !== "assistant" || timeIn(last, "completed") === undefined) return []
    if (error) return [{ ...ended("failed"), data: { sessionID, error } }]
    const calls = listOf(content).filter((part) => part.type === "tool")
    const wasRefused = calls.some(({ state }) => REFUSAL.test(textOf(fieldsOf(fieldsOf(state).error).message) ?? ""))
    return wasRefused ? [ended("interrupted")] : finish === "stop" && calls.length === 0 ? [ended("succeeded")] : []
  }

  return {
    opening: [...told([creationOf(info)]), ...(isCopy && !info.parentID ? [notice(UNCOUNTED, at, sessionID)] : [])],
    take(message) {
      if (!isRecord(message) || typeof message.type !== "string") return [notice(DAMAGED, at, sessionID)]
      const began = timeIn(message, "created")
      // A fork begins with copies of another session's messages, which keep their times and their tokens.
      if (!IN_RUNS.has(message.type) || (info.fork && (began ?? 0) < created)) return []
      const before: Array<Event> = []
      if (beginsRun(message, last)) {
        if (last !== undefined && last.type !== "idle") before.push(ended("interrupted"))
        before.push(event("execution.started", began, { sessionID }))
      }
      last = message
      const frames = told([...before, ...messageEvents(sessionID, message)])
      const { content = [] } = message
      return Array.isArray(content) && content.every(isRecord) ? frames : [...frames, notice(DAMAGED, at, sessionID)]
    },
    inbox: (item) => told([enqueuedOf(sessionID, fieldsOf(item))]),
    end() {
      const end = last?.type !== "idle" && wasAborted(last) ? [ended("interrupted")] : endOfCopy()
      return told([...end, event("usage.updated", undefined, { sessionID, tokens: info.tokens, cost: info.cost })])
    },
  }
}
