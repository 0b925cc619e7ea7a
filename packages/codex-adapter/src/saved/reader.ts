// Reads one rollout, row by row.

import {
  type Fields,
  fieldsOf,
  isRecord,
  type RowReader,
  type RunKey,
  textOf,
  type Translation,
  type Wants,
} from "@agent-rollcall/core/adapter"
import { shapeHandler, skippedFrame, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { type Reading, runOf } from "../context.ts"
import { ITEM_READERS, MIGRATED_ITEM_ID } from "../items.ts"
import { SavedSpawns } from "../spawns.ts"
import { readReasoning } from "../thoughts.ts"
import { errorText } from "../turns.ts"
import { unreported } from "../unseen.ts"
import { Children } from "./children.ts"
import { Fork } from "./fork.ts"
import { type LegacyReader, legacyReader } from "./legacy.ts"
import { lineage, type Meta, metaOf, type Parents } from "./meta.ts"
import { ItemCompleted, TokenCount, TurnEvent, UsageRecord } from "./wire.ts"
import { liveItem, SILENT, SILENT_IN_LEGACY, textIn, timeOf } from "./rows.ts"
import { SavedTools } from "./tools.ts"
import { SavedCalls } from "./unseen.ts"

interface Rollout {
  readonly id: string
  readonly family: Parents
  readonly fork: Fork
  readonly children: Children
  readonly spawns: SavedSpawns
  readonly calls: SavedCalls
  readonly tools: SavedTools
  readonly wants: Wants | undefined
  readonly legacy: LegacyReader
  /** For the item readers. Nothing in it outlasts the file. */
  readonly scratch: Map<string, string>
  readonly followUps: Set<unknown>
  meta?: Meta
  /** Which items are saved as such. Migration makes items of messages, but not of most tool calls. */
  items: "all" | "messages" | "none"
  /** The time of the row that is being read. */
  at?: number | undefined
  run?: RunKey | undefined
  turns: number
  thoughts: number
  /** Of the current turn. */
  model?: string | undefined
  contextWindow?: number | null | undefined
  /** What the latest `turn_context` said, and the row itself, which older versions repeat for each call. */
  settings?: string
  settingsRow?: string
  /** Older versions save a failure as an event of its own, before a plain `task_complete`. */
  error?: string | undefined
}

const turnStarted = shapeHandler(TurnEvent, (event, rollout: Rollout): Reading => {
  rollout.run = runOf(event.turn_id) ?? { key: `turn-${++rollout.turns}`, sorts: false }
  rollout.error = undefined
  rollout.contextWindow = event.model_context_window
  rollout.calls.turnStarted()
  return [{ type: "run", id: rollout.id, run: rollout.run, rootTurnId: event.root_turn_id }]
})

const tokenCount = shapeHandler(TokenCount, ({ info }, { fork, calls, run, at, model }: Rollout): Reading => {
  const gaps = calls.counted(at, info?.total_token_usage)
  return info
    ? [
        ...gaps,
        ...fork.spend(info.total_token_usage, info.last_token_usage, run?.key ?? null, {
          model,
          contextWindow: info.model_context_window,
        }),
      ]
    : gaps
})

const turnEnded = (isAborted: boolean) =>
  shapeHandler(TurnEvent, (event, rollout: Rollout): Reading => {
    const result = event.last_agent_message
    const error = event.error ? errorText(event.error) : result ? undefined : rollout.error
    const status = isAborted ? "interrupted" : error === undefined ? "completed" : "failed"
    // A review ends under another turn id than it began with.
    const run = rollout.run ?? runOf(event.turn_id)
    rollout.run = rollout.error = undefined
    return [
      ...rollout.calls.turnEnded(),
      { type: "report", id: rollout.id, run, status, result: status === "completed" ? result : null, error },
    ]
  })

const itemCompleted = shapeHandler(ItemCompleted, (event, rollout: Rollout): Reading => {
  const { id: threadId, scratch, children, wants, tools, calls } = rollout
  if ((event.thread_id ?? threadId) !== threadId) return []
  const saved: Fields = event.item
  const item = liveItem(event.item)
  if (item.type === "userMessage" && rollout.items !== "none") {
    rollout.items = MIGRATED_ITEM_ID.test(textOf(item.id) ?? "") ? "messages" : "all"
  }
  // A command may end after its turn, and so names the turn itself.
  const context = { shared: scratch, local: scratch, wants, threadId, turnId: event.turn_id, isDone: true }
  const reading = ITEM_READERS.get(item.type)?.(item, context) ?? []
  if (reading instanceof WrongShape) return new WrongShape(`item.${reading.problem}`)
  const gaps = calls.item(item.type, rollout.at)
  if (item.type === "commandExecution") {
    return [...reading, ...tools.commandEnded(saved, item, calls.hasCountedSince(event.started_at_ms))]
  }
  return [...gaps, ...children.item(saved, rollout.followUps.delete(saved.id)), ...children.sift(reading)]
})

/** Legacy history saves some items as events of their own. */
const asItem =
  (type: string, idOf: (event: Fields, rollout: Rollout) => unknown) => (event: Fields, rollout: Rollout) =>
    itemCompleted({ item: { ...event, type, id: idOf(event, rollout) } }, rollout)

const userMessage = (event: Fields, { items, legacy, calls, at }: Rollout): Reading =>
  items === "none" ? [...calls.item("userMessage", at), ...legacy(event)] : []

const EVENTS = new Map<unknown, (payload: Fields, rollout: Rollout) => Reading>([
  ["task_started", turnStarted],
  ["turn_started", turnStarted],
  ["task_complete", turnEnded(false)],
  ["turn_complete", turnEnded(false)],
  ["turn_aborted", turnEnded(true)],
  ["item_completed", itemCompleted],
  ["sub_agent_activity", asItem("SubAgentActivity", (event) => event.event_id)],
  ["image_generation_end", asItem("ImageGeneration", (event) => event.call_id)],
  ["context_compacted", asItem("ContextCompaction", (_, { at }) => `compaction-${at}`)],
  ["user_message", userMessage],
  ["thread_name_updated", (event, { id }) => [{ type: "describe", id, title: textOf(event.thread_name) }]],
  [
    "token_count",
    (payload, rollout) => (rollout.calls.hasRecords ? rollout.calls.counted(rollout.at) : tokenCount(payload, rollout)),
  ],
  [
    "error",
    ({ message }, rollout) => {
      if (typeof message === "string") rollout.error = errorText({ message })
      return rollout.calls.failed()
    },
  ],
])

/** It is written before a tool runs, so it has the call that an interrupted turn never counts. */
const usageRecord = shapeHandler(UsageRecord, (record, rollout: Rollout): Reading => {
  if ((record.thread_id ?? rollout.id) !== rollout.id) return []
  rollout.calls.recorded()
  const about = { model: record.model ?? rollout.model, contextWindow: rollout.contextWindow }
  return rollout.fork.spend(record.thread_token_usage, record.usage, rollout.run?.key ?? null, about)
})

function turnContext(payload: Fields, rollout: Rollout): Reading {
  const facts = { model: textOf(payload.model), effort: textOf(payload.effort), cwd: textOf(payload.cwd) }
  const settings = JSON.stringify(facts)
  if (settings === rollout.settings) return []
  rollout.settings = settings
  rollout.model = facts.model
  return [{ type: "describe", id: rollout.id, ...facts }]
}

/** Legacy history has reasoning only as the model sent it, and often with no id. */
function legacyReasoning({ id: itemId, summary, content }: Fields, rollout: Rollout): Reading {
  const parts = Array.isArray(summary) ? summary.map((part) => fieldsOf(part).text) : []
  const item = { id: itemId ?? `reasoning-${++rollout.thoughts}`, summary: parts, content: [textIn(content)] }
  return readReasoning(rollout.id, undefined, item)
}

function responseItem(payload: Fields, rollout: Rollout): Reading {
  const { children, followUps, calls, items, legacy, tools, wants, run, at } = rollout
  const { type, role } = payload
  if (type === "agent_message") return [...calls.mail(), ...children.answer(payload)]
  if (type === "message" && role !== "assistant") return role === "user" ? children.notification(payload) : []
  calls.response(textOf(type) ?? "", at)
  if (payload.name === "followup_task") followUps.add(payload.call_id)
  if (type === "reasoning") return items === "none" && wants?.thoughts ? legacyReasoning(payload, rollout) : []
  const told = tools.read(payload, run?.key)
  return items === "none" || (items === "messages" && type !== "message") ? [...legacy(payload), ...told] : told
}

function sessionMeta(payload: Fields, at: number | undefined, rollout: Rollout): Reading {
  rollout.fork.noteMeta(payload, at)
  if (rollout.meta !== undefined) return []
  const { isInternal, parentId } = (rollout.meta = metaOf(rollout.id, payload))
  if (payload.history_mode !== "paginated") rollout.items = "none"
  if (!isInternal) return [...lineage(rollout.meta, rollout.family), ...rollout.calls.opened(payload)]
  if (parentId === null || !rollout.family.has(parentId)) return []
  // What it spent for its parent is in nobody's figure. The root comes first, so that a store loads it before that counts.
  return [...lineage(rollout.meta, rollout.family).slice(0, 1), unreported(parentId)]
}

function read(row: Fields, payload: Fields, at: number | undefined, rollout: Rollout): Reading {
  if (row.type === "session_meta") return sessionMeta(payload, at, rollout)
  if (rollout.meta?.isInternal || rollout.fork.isCopy(row, payload)) return []
  // A child of version 2 has no user message by which to tell.
  if (payload.type === "task_started" && rollout.items !== "none") {
    rollout.items = rollout.fork.isMigrated(row.ordinal) ? "messages" : "all"
  }
  switch (row.type) {
    case "event_msg":
      return EVENTS.get(payload.type)?.(payload, rollout) ?? rollout.calls.event(payload)
    case "compacted":
      return rollout.calls.compacted(textOf(payload.message) !== undefined)
    case "response_item":
      return responseItem(payload, rollout)
    case "token_usage_record":
      return usageRecord(payload, rollout)
    case "turn_context":
      return turnContext(payload, rollout)
    default:
      return []
  }
}

function translate(row: unknown, rollout: Rollout): Translation {
  const threadId = rollout.id
  if (!isRecord(row)) return { threadId, signals: [], problem: "This line is JSON, but not an object." }
  const payload = fieldsOf(row.payload)
  const at = (rollout.at = timeOf(row.timestamp))
  const reading = read(row, payload, at, rollout)
  const spawns = rollout.meta?.isInternal || rollout.fork.isCopying ? undefined : rollout.spawns.in(payload)
  if (!(reading instanceof WrongShape)) return { threadId, at, signals: reading, spawns }
  return { threadId, at, ...skippedFrame(textOf(payload.type) ?? String(row.type), reading) }
}

function repeatsSettings(text: string, rollout: Rollout): boolean {
  const before = rollout.settingsRow
  rollout.settingsRow = text.slice(text.indexOf('"type"'))
  return rollout.settingsRow === before
}

function skim(text: string, rollout: Rollout): Translation | undefined {
  const { id, meta, items, fork, spawns, calls, tools, wants } = rollout
  const match =
    fork.isCopying || spawns.isAwaited(text) ? null : (items === "all" ? SILENT : SILENT_IN_LEGACY).exec(text)
  if (match === null) return undefined
  const [, stamp, settings, count, response, summary] = match
  if ((settings !== undefined && !repeatsSettings(text, rollout)) || (count !== undefined && !calls.hasRecords))
    return undefined
  if (response === "reasoning" && items === "none" && wants?.thoughts) return undefined
  if (response !== undefined && !tools.skim(response, text)) return undefined
  const at = timeOf(stamp)
  if (response !== undefined) calls.response(response, at)
  const isCompaction = summary !== undefined && !meta?.isInternal
  const signals = count !== undefined ? calls.counted(at) : isCompaction ? calls.compacted(summary !== '"') : []
  return { threadId: id, at, signals }
}

export function openRollout(id: string, family: Parents, wants?: Wants): RowReader {
  const children = new Children(family)
  const rollout: Rollout = {
    id,
    family,
    fork: new Fork(id),
    children,
    calls: new SavedCalls(id),
    tools: new SavedTools(id, wants),
    wants,
    legacy: legacyReader(id, children),
    items: "all",
    spawns: new SavedSpawns(),
    scratch: new Map(),
    followUps: new Set(),
    turns: 0,
    thoughts: 0,
  }
  return { opening: [], translate: (row) => translate(row, rollout), skim: (text) => skim(text, rollout) }
}
