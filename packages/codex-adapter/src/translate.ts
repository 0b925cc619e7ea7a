import {
  type Fields,
  fieldsOf,
  isRecord,
  type Signal,
  textOf,
  type Translation,
  type Translator,
} from "@agent-rollcall/core/adapter"
import { JSON_STRING, SKIM_LENGTH } from "@agent-rollcall/core/internal"
import { shapeChecker, shapeHandler, skippedFrame, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { type Context, noteHeard, noteVersion, type Reading, runOf } from "./context.ts"
import { isExecError, isExecEvent, translateExec } from "./exec.ts"
import { ITEM_READERS } from "./items.ts"
import {
  afterRequest,
  afterResponse,
  afterTurnNotice,
  goalAfterTurnNotice,
  goalEnded,
  noteRoots,
  readGoal,
} from "./next-turn.ts"
import { answered, blocking, readRequest, resolved } from "./requests.ts"
import { spawnsInItem } from "./spawns.ts"
import { noteLoaded, noteParent, noteWhetherLoaded, readStatus, readThread, unloaded } from "./threads.ts"
import { mayBeBacklog, noteNotified, noteSent, readError, readPaired, readTurnEnd, readTurnStart } from "./turns.ts"
import { noteResent, unseenInFrame, unseenInRequest } from "./unseen.ts"
import { noteHistory, readUsage } from "./usage.ts"
import * as Wire from "./wire.ts"

type Reader = (params: unknown, context: Context) => Reading

const numberOf = (value: unknown): number | undefined => (typeof value === "number" ? value : undefined)
const isRequestId = (id: unknown): id is string | number => typeof id === "string" || typeof id === "number"

const readItem = (isDone: boolean): Reader =>
  shapeHandler(Wire.ItemChanged, ({ threadId, turnId, item }, { shared, local }: Context) => {
    const reading = ITEM_READERS.get(item.type)?.(item, { shared, local, threadId, turnId, isDone }) ?? []
    return reading instanceof WrongShape ? new WrongShape(`item.${reading.problem}`) : reading
  })

const readTurnChange = (read: (id: string, turn: Wire.Turn) => Reading): Reader =>
  shapeHandler(Wire.TurnChanged, ({ threadId, turn }, context: Context) => {
    noteNotified(context, threadId, turn)
    noteLoaded(context, threadId)
    const reading = read(threadId, turn)
    return reading instanceof WrongShape
      ? reading
      : [...reading, ...afterTurnNotice(threadId, turn, context), ...goalAfterTurnNotice(context, threadId, turn)]
  })

const progress = (id: string, turnId: string | null | undefined): Array<Signal> => [
  { type: "output", id, run: runOf(turnId) },
]

const readDelta: Reader = shapeHandler(Wire.OfThread, ({ threadId, turnId }) => progress(threadId, turnId))
const readUnload: Reader = shapeHandler(Wire.OfThread, ({ threadId }) => [unloaded(threadId)])

const MODEL_DELTAS = ["item/agentMessage/delta", "item/reasoning/summaryTextDelta", "item/reasoning/textDelta"]

const NOTIFICATIONS = new Map<string, Reader>([
  [
    "thread/started",
    shapeHandler(Wire.WithThread, ({ thread }, context: Context) => {
      noteVersion(context, thread.cliVersion)
      noteParent(context, thread)
      noteHistory(context, thread)
      const signals = readThread(thread, true)
      noteRoots(context, signals)
      return signals
    }),
  ],
  [
    "thread/status/changed",
    shapeHandler(Wire.StatusChanged, ({ threadId, status }, context: Context) => {
      noteHeard(context, "status", threadId)
      context.local.delete(`refusals:${threadId}`)
      if (status.type !== "notLoaded" && noteLoaded(context, threadId) && status.type === "idle") return []
      return status.type === "active" && mayBeBacklog(context, threadId)
        ? []
        : readStatus(threadId, blocking(threadId, status, context))
    }),
  ],
  ["thread/goal/updated", (params, context) => readGoal(context, fieldsOf(params).goal, !fieldsOf(params).turnId)],
  [
    "thread/goal/cleared",
    shapeHandler(Wire.OfThread, ({ threadId }, context: Context) => goalEnded(context, threadId)),
  ],
  ["thread/closed", readUnload],
  ["thread/archived", readUnload],
  ["thread/tokenUsage/updated", shapeHandler(Wire.UsageUpdated, readUsage)],
  ["turn/started", readTurnChange((id, turn) => [readTurnStart(id, turn)])],
  ["turn/completed", readTurnChange(readTurnEnd)],
  ["error", shapeHandler(Wire.ErrorNotice, readError)],
  ["item/started", readItem(false)],
  ["item/completed", readItem(true)],
  [
    "serverRequest/resolved",
    shapeHandler(Wire.RequestResolved, ({ threadId, requestId }, context: Context) =>
      resolved(threadId, String(requestId), context),
    ),
  ],
  ...MODEL_DELTAS.map((method) => [method, readDelta] as const),
])

const checkThread = shapeChecker(Wire.Thread)

/** A response belongs to whoever asked, so it is the connection's, whatever thread it shows. */
function readResponse(frame: Fields, context: Context): Translation {
  const result = fieldsOf(frame.result)
  noteVersion(context, textOf(result.userAgent))
  const isList = Array.isArray(result.data)
  const shown: ReadonlyArray<unknown> = Array.isArray(result.data) ? result.data : [result.thread]
  const signals = shown.flatMap((value) => {
    const thread = isRecord(value) && (!isList || "source" in value) ? checkThread(value) : undefined
    if (thread === undefined || thread instanceof WrongShape) return []
    noteParent(context, thread)
    noteWhetherLoaded(context, thread)
    if (!isList) noteHistory(context, thread)
    noteResent(context, thread)
    // A list shows the whole history, of which this connection runs few.
    return readThread(thread, false).filter(({ type }) => !isList || type !== "root")
  })
  noteRoots(context, signals)
  const paired = [...readPaired(frame.id, result, context), ...afterResponse(frame, context)]
  return { threadId: null, signals: [...signals, ...paired, ...readGoal(context, result.goal, false)] }
}

/** Old versions stamp only items and turns, the latter in seconds. */
function timeOf(frame: Fields, params: Fields): number | undefined {
  const precise = numberOf(frame.emittedAtMs) ?? numberOf(params.completedAtMs) ?? numberOf(params.startedAtMs)
  if (precise !== undefined || !isRecord(params.turn)) return precise
  const seconds = numberOf(params.turn.completedAt) ?? numberOf(params.turn.startedAt)
  return seconds === undefined ? undefined : seconds * 1000
}

function translate(frame: unknown, context: Context): Translation {
  if (!isRecord(frame)) return { threadId: null, signals: [], problem: "This line is JSON, but not an object." }
  const { method, id } = frame
  if (method === undefined && (isExecEvent(frame) || isExecError(frame, context)))
    return { ...translateExec(frame, context), spawns: spawnsInItem(Object.values(frame).find(isRecord)) }
  if (typeof method !== "string") return readResponse(frame, context)
  const params = fieldsOf(frame.params)
  const threadId =
    textOf(params.threadId) ??
    textOf(params.conversationId) ??
    (isRecord(params.thread) ? textOf(params.thread.id) : undefined) ??
    null
  const at = timeOf(frame, params)
  if (isRequestId(id)) {
    const signals = threadId === null ? [] : readRequest(threadId, String(id), method, params, context)
    return { threadId, at, signals, isRequest: true }
  }
  const reading = NOTIFICATIONS.get(method)?.(params, context) ?? []
  if (reading instanceof WrongShape) return { threadId, at, ...skippedFrame(method, reading) }
  const gap = threadId === null ? undefined : unseenInFrame(method, params, threadId, at, context)
  return { threadId, at, signals: gap ? [gap, ...reading] : reading, spawns: spawnsInItem(params.item) }
}

function sent(frame: unknown, context: Context): Array<Signal> {
  if (!isRecord(frame) || !isRequestId(frame.id)) return []
  if (!("method" in frame)) return answered(String(frame.id), context)
  noteSent(frame, context)
  return [...unseenInRequest(frame), ...afterRequest(frame, context)]
}

const DELTA = new RegExp(
  String.raw`^\{"method":"(?:${MODEL_DELTAS.join("|")})","params":\{"threadId":"([\w-]+)","turnId":"([\w-]+)",` +
    String.raw`"itemId":"[\w-]+","delta":${JSON_STRING}(?:,"(?:summary|content)Index":(?:0|[1-9]\d*))?\}` +
    String.raw`(?:,"emittedAtMs":([1-9]\d*))?\}$`,
)

function skim(text: string): Translation | undefined {
  const match = text.length > SKIM_LENGTH ? null : DELTA.exec(text)
  const threadId = match?.[1]
  if (match === null || threadId === undefined) return undefined
  return { threadId, at: match[3] === undefined ? undefined : Number(match[3]), signals: progress(threadId, match[2]) }
}

export const openTranslator = (context: Context): Translator => ({
  translate: (frame) => translate(frame, context),
  sent: (frame) => sent(frame, context),
  skim,
})

export function detect(frame: unknown): boolean {
  if (!isRecord(frame)) return false
  if (typeof frame.method === "string") return /^(?:thread|turn|item|remoteControl)\//.test(frame.method)
  if (isExecEvent(frame)) return true
  return isRecord(frame.result) && ("codexHome" in frame.result || isRecord(frame.result.thread))
}
