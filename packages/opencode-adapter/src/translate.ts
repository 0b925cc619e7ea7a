import { fieldsOf, isRecord, type Signal, textOf, type Translation } from "@agent-rollcall/core/adapter"
import { shapeHandler, skippedFrame, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { ANSWERS, eventOf, REQUESTS, sessionOf, summaryOf, timeOf } from "./events.ts"
import { type Context, latestRun, note, noteJoin, runKey, runOfMessage, sessions } from "./memory.ts"
import { readDelta, readPart } from "./parts.ts"
import { effortOf, readBusy, readFault, readIdle, readMessage, readRetry } from "./runs.ts"
import { costOfChild, NO_TITLE, noteSessionSpend } from "./spend.ts"
import { ROLE_IN_TITLE, spawnsIn } from "./tasks.ts"
import * as v2 from "./v2/translate.ts"
import { eventOf as eventOfV2 } from "./v2/envelope.ts"
import * as Wire from "./wire.ts"

type Reader = (properties: unknown, context: Context) => ReadonlyArray<Signal> | WrongShape

const readSession = (isNew: boolean): Reader =>
  shapeHandler(Wire.SessionChanged, ({ info, isReadBack }, { shared }: Context): Array<Signal> => {
    const { id, parentID, title, agent, directory: cwd } = info
    const isFirstSight = Boolean(info.time?.created) && sessions.get(shared, id)?.createdAt === undefined
    if (cwd) note(shared, id, { directory: cwd })
    noteSessionSpend(shared, info)
    if (!parentID) {
      note(shared, id, { isRoot: true })
      return [
        { type: "root", id },
        { type: "describe", id, cwd, title: NO_TITLE.test(title ?? "") ? null : title },
      ]
    }
    const name = title?.replace(ROLE_IN_TITLE, "")
    const effort = effortOf(fieldsOf(info.model).variant)
    const signals: Array<Signal> = [
      { type: "register", id, parentId: parentID, name, role: agent, cwd, effort, takesInput: true },
      ...costOfChild(info),
    ]
    // It began before the stream was joined.
    return isFirstSight && !isNew && !isReadBack ? [...signals, { type: "unheard", id }] : signals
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
  ["server.connected", (_properties, { local }) => noteJoin(local)],
  ["session.created", readSession(true)],
  ["session.updated", readSession(false)],
  [
    "session.deleted",
    shapeHandler(Wire.SessionChanged, ({ info }): Array<Signal> => [
      { type: "describe", id: info.id, takesInput: false },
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
  ["message.updated", shapeHandler(Wire.MessageChanged, ({ info }, context: Context) => readMessage(info, context))],
  ["message.part.updated", shapeHandler(Wire.PartChanged, ({ part }, context: Context) => readPart(part, context))],
  [
    "message.part.delta",
    shapeHandler(Wire.Delta, (delta, context: Context): Array<Signal> => {
      const { sessionID: id, messageID } = delta
      const output: Signal = { type: "output", id, run: runOfMessage(context.shared, id, messageID) }
      return context.wants?.deltas ? [output, ...readDelta(id, delta, context)] : [output]
    }),
  ],
  ...[...REQUESTS].map(([type, reason]) => [type, readRequest(reason)] as const),
  ...ANSWERS.map((type) => [type, readAnswer] as const),
])

export function translate(frame: unknown, context: Context): Translation {
  if (!isRecord(frame)) return { threadId: null, signals: [], problem: "This line is JSON, but not an object." }
  const event = eventOf(frame)
  if (event === undefined) {
    const later = eventOfV2(frame)
    return later === undefined ? { threadId: null, signals: [] } : v2.translate(later, context)
  }
  const about = { threadId: sessionOf(event) ?? null, at: timeOf(event), isRequest: REQUESTS.has(event.type) }
  const reading = READERS.get(event.type)?.(event.properties, context) ?? []
  return reading instanceof WrongShape
    ? { ...about, ...skippedFrame(event.type, reading) }
    : { ...about, signals: reading, spawns: spawnsIn(event) }
}

const PROMPT = /^POST (?:\/api)?\/session\/([\w-]+)\/(?:prompt|prompt_async|message|command|shell|summarize|compact)$/

/** The app shows a request as `{ method }`. OpenCode answers a prompt before it shows the turn, and no event tells of a refusal. */
export function sent(request: unknown): Array<Signal> {
  const id = PROMPT.exec(textOf(fieldsOf(request).method) ?? "")?.[1]
  return id === undefined ? [] : [{ type: "expect", id }]
}

export function detect(frame: unknown): boolean {
  const later = eventOfV2(frame)
  if (later !== undefined) return v2.detect(later)
  return /^(?:server|session|message|permission|question)\./.test(eventOf(frame)?.type ?? "")
}
