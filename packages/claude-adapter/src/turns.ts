// The `init` and `result` lines, between which a turn of the root runs.

import {
  fieldsOf,
  isRecord,
  type Outcome,
  type Signal,
  type TallySignal,
  textOf,
  type Tokens,
} from "@agent-rollcall/core/adapter"
import { shapeChecker, shapeHandler, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { OUT_OF_TOKENS } from "./endings.ts"
import { awaitHeld, endHeld, isHeld, isHeldResult } from "./held-turns.ts"
import type { Context, Identities, Reading } from "./identities.ts"
import { tokensOf } from "./messages.ts"
import { afterTurn, atTurnStart } from "./next-turn.ts"
import { bookTurn, bookTurnStart, inputOf } from "./root-spend.ts"
import { timersAtTurnStart } from "./timers.ts"
import * as Wire from "./wire.ts"

type Result = typeof Wire.Result.Type

const checkUsage = shapeChecker(Wire.Usage)

const dollarsIn = (value: unknown): number | undefined =>
  typeof value === "number" && value >= 0 && value <= Number.MAX_SAFE_INTEGER ? value : undefined

const sumOver = (byModel: unknown, read: (usage: unknown) => number): number =>
  Object.values(fieldsOf(byModel)).reduce<number>((sum, usage) => sum + read(usage), 0)

/** Older versions do not say. But all of a total is new after `/clear`, and if it holds no more than this turn's tokens. */
function addedBy(line: Result, totalUsd: number, tokens: Tokens | undefined, ids: Identities): number | undefined {
  const { model_usage_since_last_result: since, modelUsage } = line
  if (isRecord(since)) return sumOver(since, (usage) => dollarsIn(fieldsOf(usage).costUSD) ?? 0)
  const isOneTurn = Boolean(tokens?.inputTokens) && sumOver(modelUsage, inputOf) === tokens?.inputTokens
  return isOneTurn || ids.get("reset", ids.root) !== undefined ? totalUsd : undefined
}

function billOf(line: Result, key: string, tokens: Tokens | undefined, ids: Identities): TallySignal["bill"] {
  const totalUsd = dollarsIn(line.total_cost_usd)
  // The result of a crash has zeros for what it does not know.
  if (totalUsd === undefined || (totalUsd === 0 && line.is_error)) return undefined
  const addedUsd = addedBy(line, totalUsd, tokens, ids)
  ids.delete("reset", ids.root)
  return { key, counter: textOf(line.session_id) ?? ids.root, totalUsd, addedUsd }
}

function spentIn(line: Result, isCutShort: boolean, wasBooked: boolean, ids: Identities): Array<Signal> {
  const usage = checkUsage(line.usage)
  const tokens = usage instanceof WrongShape ? undefined : tokensOf(usage)
  const key = textOf(line.uuid) ?? JSON.stringify([tokens, dollarsIn(line.total_cost_usd), ids.get("turn", ids.root)])
  const byModel = fieldsOf(line.model_usage_since_last_result)
  return bookTurn(ids, key, { tokens, byModel, bill: billOf(line, key, tokens, ids), isCutShort, wasBooked })
}

function outcomeOf({ is_error, result, errors, terminal_reason: reason, ...line }: Result): Outcome {
  if (reason?.startsWith("aborted")) return { status: "interrupted" }
  if (is_error) return { status: "failed", error: result ?? errors?.join("\n") }
  if (reason === "tool_deferred") {
    const tool = textOf(fieldsOf(line.deferred_tool_use).name) ?? "a tool"
    return {
      status: "interrupted",
      error: `A hook deferred its call of ${tool}. The turn goes on when the thread is resumed.`,
    }
  }
  return line.stop_reason === "max_tokens"
    ? { status: "failed", error: OUT_OF_TOKENS }
    : { status: "completed", result }
}

export const readResult = shapeHandler(Wire.Result, (line, { ids }: Context): Reading => {
  const wasAborted = line.terminal_reason?.startsWith("aborted") ?? false
  const wasWoken = fieldsOf(line.origin).kind === "task-notification"
  const wasHeld = isHeldResult(line, ids)
  const spent = spentIn(line, !wasHeld && (wasAborted || Boolean(line.is_error)), !wasHeld, ids)
  const report: Array<Signal> = wasHeld ? endHeld(ids) : [{ type: "report", id: ids.root, ...outcomeOf(line) }]
  return [...spent, ...report, ...afterTurn({ wasAborted, wasWoken }, ids)]
})

export function openTurn(key: string | undefined, ids: Identities): Array<Signal> {
  const id = ids.root
  ids.delete("held", id)
  if (key === undefined) return [{ type: "active", id }]
  // The books come first, so that a store's are carried over as the last turn left them.
  return [...bookTurnStart(ids, key), { type: "run", id, run: { key, sorts: false } }]
}

/** `init` opens every turn of the root, and nothing else names the turn. */
export function readInit(frame: unknown, { ids, isPrompted }: Context): Reading {
  const id = ids.root
  const key = textOf(fieldsOf(frame).uuid)
  const isNew = key === undefined || key !== ids.get("turn", id)
  const isExplained = isPrompted() || ids.count("notices", id) > 0
  const wake = isNew ? timersAtTurnStart(Wire.timeOf(fieldsOf(frame)), isExplained, ids) : []
  if (isNew) atTurnStart(ids)
  ids.set("turn", id, key)
  return isHeld(ids) ? [...awaitHeld(ids), ...wake] : [...openTurn(key, ids), ...wake]
}
