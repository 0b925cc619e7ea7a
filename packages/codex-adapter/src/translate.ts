import {
  type Fields,
  fieldsOf,
  isRecord,
  type Memory,
  type Signal,
  textOf,
  type Translation,
  type Translator,
  type Wants,
} from "@agent-rollcall/core/adapter"
import { shapeChecker, shapeHandler, skippedFrame, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { approvalAsked, commandsLost, OUT_OF_SIGHT, tasksInFrame } from "./commands.ts"
import { type Context, isRecent, noteHeard, noteVersion, type Reading, refusals } from "./context.ts"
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
import { noteNextModel, noteRerouted, readSettings } from "./settings.ts"
import { MODEL_DELTAS, OUTPUT_DELTA, outputProgress, progress, skimmer } from "./skim.ts"
import { spawnsInItem } from "./spawns.ts"
import { noteLoaded, noteParent, noteWhetherLoaded, readStatus, readThread, unloaded } from "./threads.ts"
import { deltaIn, readPlan } from "./thoughts.ts"
import { mayBeBacklog, noteNotified, noteSent, readError, readPaired, readTurnEnd, readTurnStart } from "./turns.ts"
import {
  hasUnheardPast,
  isInTurn,
  noteHandshake,
  noteResent,
  unheard,
  unseenInFrame,
  unseenInRequest,
} from "./unseen.ts"
import { noteHistory, readUsage } from "./usage.ts"
import * as Wire from "./wire.ts"

type Reader = (params: unknown, context: Context) => Reading

const numberOf = (value: unknown): number | undefined => (typeof value === "number" ? value : undefined)
const isRequestId = (id: unknown): id is string | number => typeof id === "string" || typeof id === "number"

const readItem = (isDone: boolean): Reader =>
  shapeHandler(Wire.ItemChanged, ({ threadId, turnId, item }, { shared, local, wants }: Context) => {
    const reading = ITEM_READERS.get(item.type)?.(item, { shared, local, wants, threadId, turnId, isDone }) ?? []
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

const readDelta: Reader = shapeHandler(Wire.OfThread, ({ threadId, turnId }) => progress(threadId, turnId))

/** For a notification that only adds to what is known, and so is no fault if it names no thread. */
const ofThread =
  (read: (context: Context, id: string, params: Fields) => Reading | void): Reader =>
  (params, context) => {
    const id = textOf(fieldsOf(params).threadId)
    return (id === undefined ? undefined : read(context, id, fieldsOf(params))) ?? []
  }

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
      refusals.delete(context.local, threadId)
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
  ["thread/closed", shapeHandler(Wire.OfThread, ({ threadId }) => [unloaded(threadId)])],
  [
    "thread/archived",
    shapeHandler(Wire.OfThread, ({ threadId: id }): Array<Signal> => [
      unloaded(id),
      { type: "describe", id, takesInput: false },
    ]),
  ],
  ["thread/name/updated", ofThread((_, id, { threadName }) => [{ type: "describe", id, title: textOf(threadName) }])],
  ["thread/settings/updated", ofThread(readSettings)],
  ["model/rerouted", ofThread(noteRerouted)],
  [OUTPUT_DELTA, ofThread((context, id, { turnId, itemId }) => outputProgress(context, id, textOf(turnId), itemId))],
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
  if (typeof result.userAgent === "string") noteHandshake(context)
  const isList = Array.isArray(result.data)
  const shown: ReadonlyArray<unknown> = Array.isArray(result.data) ? result.data : [result.thread]
  const signals = shown.flatMap((value) => {
    const thread = isRecord(value) && (!isList || "source" in value) ? checkThread(value) : undefined
    if (thread === undefined || thread instanceof WrongShape) return []
    noteParent(context, thread)
    noteWhetherLoaded(context, thread)
    if (!isList) noteHistory(context, thread)
    noteResent(context, thread)
    // A thread may be resumed with another model. Older versions name the model only beside the thread.
    noteNextModel(context, thread.id, textOf(result.model))
    const model = thread.model ?? textOf(result.model)
    const told = readThread(
      { ...thread, model, reasoningEffort: thread.reasoningEffort ?? textOf(result.reasoningEffort) },
      false,
    )
    const [first] = told
    // A list shows the whole history, of which this connection runs few.
    if (isList && first?.type === "root") return []
    const isFoundLate = first?.type === "register" && context.shared.get(`shown:${thread.id}`) === undefined
    return isFoundLate && hasUnheardPast(context, thread.id) ? [...told, unheard(thread.id)] : told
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
    if (threadId !== null) approvalAsked(context, threadId, String(id), params)
    const signals = threadId === null ? [] : readRequest(threadId, String(id), method, params, context)
    return { threadId, at, signals, isRequest: true }
  }
  const reading = NOTIFICATIONS.get(method)?.(params, context) ?? []
  if (reading instanceof WrongShape) return { threadId, at, ...skippedFrame(method, reading) }
  const spawns = spawnsInItem(params.item)
  if (threadId === null) return { threadId, at, signals: reading, spawns }
  const gaps = unseenInFrame(method, params, threadId, at, context)
  const besides = tasksInFrame(method, params, threadId, at, context) ?? askedFor(method, params, threadId, at, context)
  const signals = gaps || besides?.length ? [...(gaps ?? []), ...reading, ...(besides ?? [])] : reading
  return { threadId, at, signals, spawns }
}

function askedFor(method: string, params: Fields, threadId: string, at: number | undefined, context: Context) {
  const { wants } = context
  if (method !== "turn/plan/updated") return wants?.deltas ? deltaIn(method, threadId, params) : undefined
  return wants?.thoughts ? readPlan(context, { threadId, turnId: textOf(params.turnId), stamp: at }, params) : undefined
}

function readOwnRequest({ method, params }: Fields, context: Context): Array<Signal> {
  const { threadId, model } = fieldsOf(params)
  const id = textOf(threadId)
  if (id === undefined) return []
  // Older versions send no notice of new settings.
  if (method === "turn/start" && !isRecent(context)) noteNextModel(context, id, textOf(model))
  if (method !== "thread/unsubscribe") return []
  return [...commandsLost(context, id, OUT_OF_SIGHT), ...(isInTurn(context, id) ? [unheard(id)] : [])]
}

function sent(frame: unknown, context: Context): Array<Signal> {
  if (!isRecord(frame) || !isRequestId(frame.id)) return []
  if (!("method" in frame)) return answered(String(frame.id), context)
  noteSent(frame, context)
  return [...unseenInRequest(frame), ...readOwnRequest(frame, context), ...afterRequest(frame, context)]
}

export function openTranslator({ shared, local }: { shared: Memory; local: Memory }, wants?: Wants): Translator {
  const context = { shared, local, wants }
  return {
    translate: (frame) => translate(frame, context),
    sent: (frame) => sent(frame, context),
    skim: skimmer(context),
  }
}

export function detect(frame: unknown): boolean {
  if (!isRecord(frame)) return false
  if (typeof frame.method === "string") return /^(?:thread|turn|item|remoteControl)\//.test(frame.method)
  if (isExecEvent(frame)) return true
  return isRecord(frame.result) && ("codexHome" in frame.result || isRecord(frame.result.thread))
}
