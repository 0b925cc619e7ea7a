// Reads one rollout, row by row.

import {
  type Fields,
  fieldsOf,
  isRecord,
  type RowReader,
  type RunKey,
  type Signal,
  textOf,
  type Translation,
} from "@agent-rollcall/core/adapter"
import { shapeHandler, skippedFrame, WrongShape } from "@agent-rollcall/core/adapter/effect"
import { type Reading, runOf } from "../context.ts"
import { ITEM_READERS } from "../items.ts"
import { SavedSpawns } from "../spawns.ts"
import { errorText } from "../turns.ts"
import { Children } from "./children.ts"
import { Fork } from "./fork.ts"
import { legacyReader } from "./legacy.ts"
import { liveItem } from "./live-items.ts"
import { type Family, lineage, type Meta, metaOf } from "./meta.ts"
import { ItemCompleted, timeOf, TokenCount, TurnEvent, UsageRecord } from "./rows.ts"
import { SILENT, SILENT_IN_LEGACY } from "./silent.ts"

interface Rollout {
  readonly id: string
  readonly family: Family
  readonly fork: Fork
  readonly children: Children
  readonly spawns: SavedSpawns
  /** For the item readers. Nothing in it outlasts the file. */
  readonly scratch: Map<string, string>
  readonly followUps: Set<unknown>
  meta?: Meta
  legacy?: ((payload: Fields) => Array<Signal>) | undefined
  run?: RunKey | undefined
  turns: number
  hasModel?: boolean
  /** This turn has usage records, which each `token_count` only repeats. */
  hasRecords?: boolean
  /** Older versions save a failure as an event of its own, before a plain `task_complete`. */
  error?: string | undefined
}

const turnStarted = shapeHandler(TurnEvent, (event, rollout: Rollout): Reading => {
  rollout.run = runOf(event.turn_id) ?? { key: `turn-${++rollout.turns}`, sorts: false }
  rollout.error = undefined
  rollout.hasRecords = false
  return [{ type: "run", id: rollout.id, run: rollout.run, rootTurnId: event.root_turn_id }]
})

const tokenCount = shapeHandler(TokenCount, ({ info }, { fork }: Rollout) =>
  info ? fork.spend(info.total_token_usage, info.last_token_usage) : [],
)

const turnEnded = (isAborted: boolean) =>
  shapeHandler(TurnEvent, (event, rollout: Rollout): Reading => {
    const result = event.last_agent_message
    const error = event.error ? errorText(event.error) : result ? undefined : rollout.error
    const status = isAborted ? "interrupted" : error === undefined ? "completed" : "failed"
    // A review ends under another turn id than it began with.
    const run = rollout.run ?? runOf(event.turn_id)
    rollout.run = rollout.error = undefined
    return [{ type: "report", id: rollout.id, run, status, result: status === "completed" ? result : null, error }]
  })

const itemCompleted = shapeHandler(ItemCompleted, (event, rollout: Rollout): Reading => {
  const { id: threadId, scratch, children } = rollout
  if ((event.thread_id ?? threadId) !== threadId) return []
  const saved: Fields = event.item
  const item = liveItem(event.item)
  // A command may end after its turn, and so names the turn itself.
  const context = { shared: scratch, local: scratch, threadId, turnId: event.turn_id, isDone: true }
  const reading = ITEM_READERS.get(item.type)?.(item, context) ?? []
  if (reading instanceof WrongShape) return new WrongShape(`item.${reading.problem}`)
  return [...children.item(saved, rollout.followUps.delete(saved.id)), ...children.sift(reading)]
})

const EVENTS = new Map<unknown, (payload: Fields, rollout: Rollout) => Reading>([
  ["task_started", turnStarted],
  ["turn_started", turnStarted],
  ["task_complete", turnEnded(false)],
  ["turn_complete", turnEnded(false)],
  ["turn_aborted", turnEnded(true)],
  ["item_completed", itemCompleted],
  ["user_message", (payload, { legacy }) => legacy?.(payload) ?? []],
  ["token_count", (payload, rollout) => (rollout.hasRecords ? [] : tokenCount(payload, rollout))],
  [
    "error",
    ({ message }, rollout) => {
      if (typeof message === "string") rollout.error = errorText({ message })
      return []
    },
  ],
])

/** It is written before a tool runs, so it has the call that an interrupted turn never counts. */
const usageRecord = shapeHandler(UsageRecord, (record, rollout: Rollout): Reading => {
  if ((record.thread_id ?? rollout.id) !== rollout.id) return []
  rollout.hasRecords = true
  return rollout.fork.spend(record.thread_token_usage, record.usage)
})

function responseItem(payload: Fields, { children, followUps, legacy }: Rollout): Reading {
  if (payload.type === "agent_message") return children.answer(payload)
  if (payload.type === "message" && payload.role === "user") return children.notification(payload)
  if (payload.name === "followup_task") followUps.add(payload.call_id)
  return legacy?.(payload) ?? []
}

function sessionMeta(payload: Fields, at: number | undefined, rollout: Rollout): Reading {
  rollout.fork.noteMeta(payload, at)
  if (rollout.meta !== undefined) return []
  rollout.meta = metaOf(rollout.id, payload)
  if (payload.history_mode !== "paginated") rollout.legacy = legacyReader(rollout.id, rollout.children)
  return rollout.meta.isInternal ? [] : lineage(rollout.meta, rollout.family)
}

function read(row: Fields, payload: Fields, at: number | undefined, rollout: Rollout): Reading {
  if (row.type === "session_meta") return sessionMeta(payload, at, rollout)
  if (rollout.meta?.isInternal || rollout.fork.isCopy(row, payload)) return []
  switch (row.type) {
    case "event_msg":
      return EVENTS.get(payload.type)?.(payload, rollout) ?? []
    case "response_item":
      return responseItem(payload, rollout)
    case "token_usage_record":
      return usageRecord(payload, rollout)
    case "turn_context":
      if (rollout.hasModel) return []
      rollout.hasModel = textOf(payload.model) !== undefined
      return [{ type: "describe", id: rollout.id, model: textOf(payload.model) }]
    default:
      return []
  }
}

function translate(row: unknown, rollout: Rollout): Translation {
  const threadId = rollout.id
  if (!isRecord(row)) return { threadId, signals: [], problem: "This line is JSON, but not an object." }
  const payload = fieldsOf(row.payload)
  const at = timeOf(row.timestamp)
  const reading = read(row, payload, at, rollout)
  const spawns = rollout.meta?.isInternal || rollout.fork.isCopying ? undefined : rollout.spawns.in(payload)
  if (!(reading instanceof WrongShape)) return { threadId, at, signals: reading, spawns }
  return { threadId, at, ...skippedFrame(textOf(payload.type) ?? String(row.type), reading) }
}

function skim(text: string, { id, legacy, fork, spawns, hasRecords, hasModel }: Rollout): Translation | undefined {
  const match = fork.isCopying || spawns.isAwaited(text) ? null : (legacy ? SILENT_IN_LEGACY : SILENT).exec(text)
  if (match === null) return undefined
  const [, stamp, turnContext, count] = match
  const isNeeded = (turnContext !== undefined && !hasModel) || (count !== undefined && !hasRecords)
  return isNeeded ? undefined : { threadId: id, at: timeOf(stamp), signals: [] }
}

export function openRollout(id: string, family: Family): RowReader {
  const rollout: Rollout = {
    id,
    family,
    fork: new Fork(id),
    children: new Children(family),
    spawns: new SavedSpawns(),
    scratch: new Map(),
    followUps: new Set(),
    turns: 0,
  }
  return { opening: [], translate: (row) => translate(row, rollout), skim: (text) => skim(text, rollout) }
}
