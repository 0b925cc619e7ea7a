import { fieldsOf, isRecord, type Signal, textOf, type Translation } from "@agent-rollcall/core/adapter"
import { shapeHandler, skippedFrame, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { ANSWERS, eventOf, REQUESTS, sessionOf, summaryOf, timeOf } from "./events.ts"
import { type Context, latestRun, note, runKey, runOfMessage } from "./memory.ts"
import { readPart } from "./parts.ts"
import { readBusy, readFault, readIdle, readMessage, readRetry } from "./runs.ts"
import { noteSessionSpend } from "./spend.ts"
import { spawnsIn } from "./tasks.ts"
import * as Wire from "./wire.ts"

type Reader = (properties: unknown, context: Context) => ReadonlyArray<Signal> | WrongShape

const readSession: Reader = shapeHandler(Wire.SessionChanged, ({ info }, { shared }: Context): Array<Signal> => {
  const { id, parentID, title, agent, directory } = info
  if (directory) note(shared, id, { directory })
  noteSessionSpend(shared, info)
  if (!parentID) return [{ type: "root", id }]
  const name = title?.replace(/ \(@[^()]+ subagent\)$/, "")
  return [{ type: "register", id, parentId: parentID, name, role: agent }]
})

const readStatus: Reader = shapeHandler(Wire.StatusChanged, ({ sessionID: id, status }, { shared }: Context) => {
  if (status.type === "retry") return readRetry(id, status.message, shared)
  return status.type === "idle" ? readIdle(id, shared) : status.type === "busy" ? readBusy(id, shared) : []
})

const readRequest = (reason: "approval" | "input"): Reader =>
  shapeHandler(Wire.Asked, (asked, { shared }: Context): Array<Signal> => {
    const { sessionID: id, id: requestId, tool } = asked
    const latest = latestRun(shared, id)
    const run = runOfMessage(shared, id, tool?.messageID ?? "") ?? (latest && runKey(latest.key, latest))
    return [{ type: "wait", id, run, requestId, reason, callId: tool?.callID, summary: summaryOf(asked) }]
  })

const readAnswer: Reader = shapeHandler(Wire.Answered, ({ sessionID, requestID }): Array<Signal> => [
  { type: "unwait", id: sessionID, requestId: requestID },
])

const READERS = new Map<string, Reader>([
  ["session.created", readSession],
  ["session.updated", readSession],
  [
    "session.deleted",
    shapeHandler(Wire.SessionChanged, ({ info }): Array<Signal> => [
      { type: "hint", id: info.id, source: "unloaded", status: "interrupted" },
    ]),
  ],
  ["session.status", readStatus],
  ["session.idle", shapeHandler(Wire.OfSession, ({ sessionID }, { shared }: Context) => readIdle(sessionID, shared))],
  [
    "session.error",
    shapeHandler(Wire.Failed, ({ sessionID, error }, { shared }: Context) =>
      sessionID ? readFault(sessionID, error ?? { name: "UnknownError" }, shared) : [],
    ),
  ],
  ["message.updated", shapeHandler(Wire.MessageChanged, ({ info }, { shared }: Context) => readMessage(info, shared))],
  ["message.part.updated", shapeHandler(Wire.PartChanged, ({ part }, context: Context) => readPart(part, context))],
  [
    "message.part.delta",
    shapeHandler(Wire.Delta, ({ sessionID: id, messageID }, { shared }: Context): Array<Signal> => [
      { type: "output", id, run: runOfMessage(shared, id, messageID) },
    ]),
  ],
  ...[...REQUESTS].map(([type, reason]) => [type, readRequest(reason)] as const),
  ...ANSWERS.map((type) => [type, readAnswer] as const),
])

export function translate(frame: unknown, context: Context): Translation {
  if (!isRecord(frame)) return { threadId: null, signals: [], problem: "This line is JSON, but not an object." }
  const event = eventOf(frame)
  if (event === undefined) return { threadId: null, signals: [] }
  const about = { threadId: sessionOf(event) ?? null, at: timeOf(event), isRequest: REQUESTS.has(event.type) }
  const reading = READERS.get(event.type)?.(event.properties, context) ?? []
  return reading instanceof WrongShape
    ? { ...about, ...skippedFrame(event.type, reading) }
    : { ...about, signals: reading, spawns: spawnsIn(event) }
}

const PROMPT = /^POST \/session\/([\w-]+)\/(?:prompt_async|message|command|shell|summarize)$/

/** The app shows a request as `{ method }`. OpenCode answers a prompt before it shows the turn, and no event tells of a refusal. */
export function sent(request: unknown): Array<Signal> {
  const id = PROMPT.exec(textOf(fieldsOf(request).method) ?? "")?.[1]
  return id === undefined ? [] : [{ type: "expect", id }]
}

export const detect = (frame: unknown): boolean =>
  /^(?:server|session|message|permission|question)\./.test(eventOf(frame)?.type ?? "")
