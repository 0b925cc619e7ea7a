// Finds whose an event is, and gives it to its reader.

import {
  type Fields,
  fieldsOf,
  isRecord,
  parseJson,
  type Signal,
  textOf,
  type Translation,
} from "@agent-rollcall/core/adapter"
import { shapeHandler, skippedFrame, WrongShape } from "@agent-rollcall/core/internal/shapes"
import type * as Schema from "effect/Schema"
import { LOST, loseDescendants, readStart, readTeardown, STOPPED } from "./children.ts"
import * as Items from "./items.ts"
import { type Context, isRoot, keyOf, note, runAt, type Scene, threadOf } from "./memory.ts"
import * as Runs from "./runs.ts"
import { endAttachedShells, endOfExit, endOfState, endShell, readShellEnd } from "./shells.ts"
import { readTotals, readUsage } from "./spend.ts"
import { deliveryOf, type Event, isEvent } from "./envelope.ts"
import * as Wire from "./wire.ts"

type Reading = ReadonlyArray<Signal> | WrongShape
type Reader = (data: unknown, scene: Scene) => Reading

const reader = <Data>(schema: Schema.Schema<Data>, read: (data: Data, scene: Scene) => Reading): Reader =>
  shapeHandler(schema, read)

const ofChild =
  (read: Reader): Reader =>
  (data, scene) =>
    isRoot(scene) ? new WrongShape("agentId is missing.") : read(data, scene)

const ofRoot =
  (read: Reader): Reader =>
  (data, scene) =>
    isRoot(scene) ? read(data, scene) : []

function readOpened({ selectedModel: model, reasoningEffort: effort, context }: Wire.Opened, scene: Scene): Signal {
  const cwd = textOf(context?.cwd)
  if (cwd !== undefined) note(scene, scene.id, { cwd })
  return { type: "describe", id: scene.id, model, effort, cwd }
}

/** A new process knows nothing of what the last one left open. */
function readResume(opened: Wire.Opened, scene: Scene): Array<Signal> {
  const { id } = scene
  const isNew = threadOf(scene, id).run === undefined
  const signals = [readOpened(opened, scene)]
  if (isNew) signals.push({ type: "gap", id, reason: "partly_reported" })
  if (opened.alreadyInUse || opened.sessionWasActive) {
    // Children that began before this may still be at work, and are not announced again.
    return isNew ? [...signals, { type: "describe", id, hidesChildren: true }] : signals
  }
  const run = runAt(scene)
  if (run !== undefined && run.endedAt === undefined) signals.push({ type: "hint", id, run: keyOf(run), ...LOST })
  return [...signals, ...loseDescendants(scene, LOST), ...endAttachedShells(scene, LOST)]
}

function readShutdown(totals: Wire.Shutdown, scene: Scene): Array<Signal> {
  const isInTurn = runAt(scene) !== undefined
  return [
    ...(isInTurn ? Runs.endRun(scene, { status: "interrupted", ifOpen: true }) : []),
    ...loseDescendants(scene, STOPPED),
    ...endAttachedShells(scene, STOPPED),
    ...readTotals(totals, scene),
  ]
}

const readChange = reader(Wire.Changed, ({ title, cwd, reasoningEffort: effort, intent }, scene) => {
  if (cwd) note(scene, scene.id, { cwd })
  return [{ type: "describe", id: scene.id, title, cwd, effort, summary: textOf(intent) }]
})

const readRetry: Reader = (_data, scene) => [
  { type: "output", id: scene.id, run: keyOf(runAt(scene)), retrying: true, passive: true },
]

const readNotice = reader(Wire.Notice, ({ kind: { type, shellId, exitCode } }, scene) => {
  const end = typeof exitCode === "number" ? endOfExit(exitCode) : endOfState("completed")
  const ends = shellId && end ? endShell(scene, shellId, end, scene.at) : []
  return [...ends, ...(type === "instruction_discovered" ? [] : Runs.readWaking(true, scene))]
})

/** It waits for every child and every attached shell. */
const readIdle = reader(Wire.Idle, ({ aborted }, scene) => [
  ...Runs.readWaking(false, scene),
  ...endAttachedShells(scene, { status: aborted ? "interrupted" : "completed", source: "idle" }),
])

const READERS = new Map<string, Reader>([
  ["session.start", ofRoot(reader(Wire.Opened, (opened, scene) => [readOpened(opened, scene)]))],
  ["session.resume", ofRoot(reader(Wire.Opened, readResume))],
  ["session.shutdown", ofRoot(reader(Wire.Shutdown, readShutdown))],
  ["session.idle", ofRoot(readIdle)],
  ["session.title_changed", readChange],
  ["session.context_changed", readChange],
  ["session.model_change", readChange],
  ["assistant.intent", readChange],
  ["system.notification", readNotice],

  ["subagent.started", ofChild(reader(Wire.Started, readStart))],
  [
    "subagent.configured",
    reader(Wire.Configured, ({ model, reasoningEffort: effort, multiTurn }, scene) => {
      const takesInput = Boolean(multiTurn) && threadOf(scene, scene.id).goneAt === undefined
      return [{ type: "describe", id: scene.id, model, effort, takesInput }]
    }),
  ],
  [
    "subagent.completed",
    ofChild(reader(Wire.Completed, ({ cancelled }, scene) => (cancelled ? readTeardown : Runs.readFirstEnd)(scene))),
  ],
  [
    "subagent.failed",
    ofChild(
      reader(Wire.Fault, ({ error }, scene) => [
        { type: "describe", id: scene.id, takesInput: false },
        ...Runs.endRun(scene, { status: "failed", error }),
      ]),
    ),
  ],

  ["user.message", reader(Wire.Prompt, Runs.readPrompt)],
  ["assistant.turn_start", reader(Wire.Step, Runs.readStepStart)],
  ["assistant.turn_end", reader(Wire.Step, Runs.readStepEnd)],
  ["assistant.idle", reader(Wire.Idle, ({ aborted }, scene) => Runs.readRest(aborted ?? false, scene))],
  ["abort", (_data, scene) => Runs.readAbort(scene)],
  ["session.error", reader(Wire.Fault, ({ message }, scene) => Runs.readFault(textOf(message), scene))],

  ["assistant.message", reader(Wire.Message, Items.readMessage)],
  [
    "assistant.message_delta",
    reader(Wire.Delta, (delta, scene) => Items.readDelta("text", delta.messageId ?? "", delta.deltaContent, scene)),
  ],
  [
    "assistant.reasoning_delta",
    reader(Wire.Delta, ({ deltaContent }, scene) => Items.readDelta("reasoning", "", deltaContent, scene)),
  ],
  ["assistant.tool_call_delta", (_data, { id }) => [{ type: "output", id }]],
  ["tool.execution_start", reader(Wire.ToolStart, Items.readToolStart)],
  ["tool.execution_complete", reader(Wire.ToolEnd, Items.readToolEnd)],
  [
    "tool.shell_output",
    reader(Wire.ShellOutput, ({ toolCallId, text }, scene) => Items.readShellOutput(toolCallId, text, scene)),
  ],
  ...[...Items.WAITS].flatMap(([name, reason]): Array<[string, Reader]> => [
    [
      `${name}.requested`,
      reader(Wire.Request, (data, scene) => Items.readRequest(reason, data.requestId, data, scene)),
    ],
    [`${name}.completed`, reader(Wire.Request, ({ requestId }, { id }) => [{ type: "unwait", id, requestId }])],
  ]),

  ["assistant.usage", reader(Wire.Usage, readUsage)],
  ["session.usage_record", reader(Wire.UsageRecord, ({ usage }, scene) => readUsage(usage, scene))],
  ["model.call_failure", readRetry],
  ["assistant.turn_retry", readRetry],
  ["session.compaction_complete", (_data, { id }) => [{ type: "gap", id, reason: "partly_reported" }]],
  [
    "session.usage_info",
    reader(Wire.Window, ({ tokenLimit: contextWindow, currentTokens: contextTokens }, scene) => {
      const [{ id }, run] = [scene, keyOf(runAt(scene))]
      const facts: Signal = { type: "describe", id, contextWindow }
      return run === undefined ? [facts] : [facts, { type: "output", id, run, contextTokens, passive: true }]
    }),
  ],
])

const NOTHING: Translation = { threadId: null, signals: [] }
const BARE_ROOT = "root"

/** Bare events name their session only in `session.start`, which `-p` omits. The first event's id then stands in. */
function rootOfBare({ type, id, data }: Event, context: Context): string | undefined {
  const named = type === "session.start" ? textOf(fieldsOf(data).sessionId) : undefined
  const known = context.local.get(BARE_ROOT)
  if (named === undefined && (known !== undefined || !READERS.has(type))) return known
  context.local.set(BARE_ROOT, named ?? id)
  if (named === undefined) note(context, id, { isUnnamed: true })
  return named ?? id
}

export function translateEvent(event: Event, sessionId: string | undefined, context: Context): Translation {
  const { type } = event
  const rootId = sessionId ?? rootOfBare(event, context)
  if (rootId === undefined) return NOTHING
  const id = textOf(event.agentId) ?? rootId
  const at = Date.parse(event.timestamp)
  const root: Array<Signal> = id === rootId || type === "subagent.started" ? [{ type: "root", id: rootId }] : []
  const about = { threadId: id, isRequest: type.endsWith(".requested"), spawns: Items.spawnsIn(event) }
  const read = READERS.get(type)
  if (read === undefined) return { ...about, signals: root }
  if (Number.isNaN(at)) return { ...about, ...skippedFrame(type, new WrongShape("its timestamp is no time.")) }
  const { shared, local, wants, isSaved } = context
  const reading = read(event.data, { shared, local, wants, isSaved, id, rootId, eventId: event.id, at })
  return reading instanceof WrongShape
    ? { ...about, ...skippedFrame(type, reading) }
    : { ...about, at, signals: [...root, ...reading] }
}

/** A task as Copilot lists it. For a grandchild that is cancelled, and for a child's shell, nothing else tells the end. */
export function readTask(task: Fields, rootId: string, context: Context, at: number | undefined): Array<Signal> {
  const id = textOf(task.id)
  if (id === undefined) return []
  if (task.type === "shell") {
    const end = endOfState(task.status)
    return end === undefined ? [] : readShellEnd({ ...context, rootId }, id, end, at)
  }
  if (task.type !== "agent" || task.status !== "cancelled" || id === rootId) return []
  const { run, startedAt } = threadOf(context, id)
  const latest = Math.max(run?.step?.since ?? run?.since ?? 0, startedAt ?? 0)
  return readTeardown({ ...context, id, rootId, eventId: id, at: at ?? latest })
}

const LATEST_TIME = 8.64e15

const timeOf = (value: unknown): number | undefined =>
  typeof value === "number" && value > 0 && value < LATEST_TIME ? value : undefined

function translateHostEvent({ scope, payload }: Fields, context: Context): Translation {
  const rootId = textOf(fieldsOf(scope).sessionId)
  const json = textOf(fieldsOf(payload).taskJson)
  if (rootId === undefined || json === undefined) return NOTHING
  const task = fieldsOf(parseJson(json))
  const at = timeOf(task.completedAt)
  const signals = readTask(task, rootId, context, at)
  return {
    threadId: (task.type === "agent" && textOf(task.id)) || rootId,
    signals,
    at: signals.length > 0 ? at : undefined,
  }
}

/** The last line of `-p` names the session at last. */
function translateResult({ sessionId }: Fields, { local }: Context): Translation {
  const id = local.get(BARE_ROOT)
  const alias = textOf(sessionId)
  return id === undefined
    ? NOTHING
    : { threadId: id, signals: alias && alias !== id ? [{ type: "root", id, alias }] : [] }
}

export function translate(frame: unknown, context: Context): Translation {
  if (!isRecord(frame)) return { ...NOTHING, problem: "This line is JSON, but not an object." }
  const { event, sessionId } = deliveryOf(frame)
  if (isEvent(event)) return translateEvent(event, sessionId, context)
  const { method, params } = frame
  if (method === "session.event" || READERS.has(textOf(frame.type) ?? "")) {
    if (method !== undefined && !READERS.has(textOf(fieldsOf(event).type) ?? "session.start")) return NOTHING
    return { ...NOTHING, problem: "This event is skipped: it lacks its type, id, timestamp, parentId or data." }
  }
  if (method === "host.event") return translateHostEvent(fieldsOf(params), context)
  if (frame.type === "result") return translateResult(frame, context)
  if (typeof method !== "string" || frame.id === undefined) return NOTHING
  return { threadId: textOf(fieldsOf(params).sessionId) ?? null, signals: [], isRequest: true }
}

/** Copilot takes a prompt a moment before it shows the run. */
export function sent(frame: unknown): Array<Signal> {
  const { method, params } = fieldsOf(frame)
  const id = method === "session.send" ? textOf(fieldsOf(params).sessionId) : undefined
  return id === undefined ? [] : [{ type: "expect", id }]
}
