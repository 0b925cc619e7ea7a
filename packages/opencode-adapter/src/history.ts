// A session's stored messages, told as the events that showed them, and so as the transcript that those gave.

import type { TranscriptItem } from "@agent-rollcall/core"
import {
  type Fields,
  fieldsOf,
  type History,
  isRecord,
  type Memory,
  textOf,
  type Translation,
} from "@agent-rollcall/core/adapter"
import type { Event } from "./events.ts"
import { type Context, messages } from "./memory.ts"
import { translate } from "./translate.ts"

export const listOf = (value: unknown): Array<Fields> => (Array.isArray(value) ? value.filter(isRecord) : [])

export const timeIn = (owner: unknown, name: string): number | undefined => {
  const time = fieldsOf(fieldsOf(owner).time)[name]
  return typeof time === "number" ? time : undefined
}

interface Moment {
  readonly at: number
  readonly event: Event
  /** For the start of a tool call: the event of its end. */
  readonly end?: Event
}

function momentsOf({ info: value, parts }: Fields): Array<Moment> {
  const info = fieldsOf(value)
  const { sessionID } = info
  const [created, completed] = [timeIn(info, "created") ?? 0, timeIn(info, "completed")]
  const message = (info: Fields): Event => ({ type: "message.updated", properties: { sessionID, info } })
  const shown = (part: Fields): Event => ({ type: "message.part.updated", properties: { sessionID, part } })
  const moments: Array<Moment> = [
    { at: created, event: message({ ...info, time: { created: fieldsOf(info.time).created } }) },
  ]
  let latest = created
  /** A part with no time stays behind those before it. */
  const place = (time = latest): number => Math.max(created, Math.min(time, completed ?? time))
  for (const part of listOf(parts)) {
    const state = fieldsOf(part.state)
    const [start, end] = [timeIn(state, "start"), timeIn(state, "end")]
    const event = shown(part)
    const at = place(end ?? start ?? timeIn(part, "end") ?? timeIn(part, "start"))
    if (start !== undefined && end !== undefined) {
      const running = { status: "running", input: state.input, metadata: state.metadata, time: { start } }
      moments.push({ at: Math.min(place(start), at), event: shown({ ...part, state: running }), end: event })
    }
    moments.push({ at, event })
    latest = Math.max(latest, at)
  }
  return [...moments, { at: Math.max(latest, completed ?? latest), event: message(info) }]
}

/** In the order of their times, since tools run side by side, and a prompt may come in the middle of a step. */
export const momentsIn = (history: ReadonlyArray<Fields>): Array<Moment> =>
  history
    .flatMap(momentsOf)
    .sort((a, b) => a.at - b.at)
    .filter(({ end }, index, all) => end === undefined || end !== all[index + 1]?.event)

export const eventsOf = (history: ReadonlyArray<Fields>): Array<Event> => momentsIn(history).map(({ event }) => event)

function scratchMemory(): Memory {
  const map = new Map<string, string>()
  return { get: (key) => map.get(key), set: (key, value) => void map.set(key, value), delete: (key) => map.delete(key) }
}

/** For reading a history with no effect on what is known. */
export const scratchContext = (): Context => ({
  shared: scratchMemory(),
  local: scratchMemory(),
  wants: { thoughts: true, deltas: false },
})

export function transcriptIn<Frame>(id: string, events: Iterable<Frame>, read: (event: Frame) => Translation): History {
  const runs = new Map<string, number>()
  const items = new Map<string, TranscriptItem>()
  let isWhole = true
  for (const event of events) {
    const { signals, problem } = read(event)
    isWhole &&= problem === undefined
    for (const signal of signals) {
      if (signal.id !== id) continue
      if (signal.type === "unheard") isWhole = false
      if (signal.type === "run" && !runs.has(signal.run.key)) runs.set(signal.run.key, runs.size + 1)
      if ((signal.type !== "output" && signal.type !== "thought") || !signal.item) continue
      const run = runs.get(signal.run?.key ?? "") ?? Math.max(runs.size, 1)
      // The end of a tool call repeats its start.
      const key = `${signal.item.kind} ${signal.item.id}`
      if (signal.item.kind !== "request" && !items.has(key)) items.set(key, { ...signal.item, run })
    }
  }
  return { items: [...items.values()], isWhole }
}

/** `known` is what was seen of the session, which also tells of the ends that no message shows. */
export function transcriptOf(id: string, history: ReadonlyArray<Fields>, known: Memory): History {
  const context = scratchContext()
  return transcriptIn(id, eventsOf(history), (event) => {
    const messageId = textOf(fieldsOf(event.properties.info).id) ?? ""
    const beginsRun = messages.get(known, messageId)?.runKey === messageId
    if (beginsRun && messages.get(context.shared, messageId) === undefined) {
      translate({ type: "session.idle", properties: { sessionID: id } }, context)
    }
    return translate(event, context)
  })
}
