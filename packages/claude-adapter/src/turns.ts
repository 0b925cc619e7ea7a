// The turns of the root, each of which runs from an `init` line to a `result` line.

import {
  type Fields,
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
import { describeRoot, readWindows } from "./facts.ts"
import type { Context, Identities, Reading } from "./identities.ts"
import { tokensOf } from "./messages.ts"
import { afterTurn, atTurnStart } from "./next-turn.ts"
import { bookTurn, bookTurnStart, inputOf, isResultOwed } from "./spend.ts"
import { changeTimers, timersAtTurnStart } from "./timers.ts"
import { timeOf } from "./figures.ts"
import * as Wire from "./wire.ts"

// What the gate has done, told as frames that the app sends, so that a recording replays alike. Claude prints a turn
// that asks no model like any other. It is passed over, and does not take the place of the last real one.

export interface GateNote {
  readonly type: "rollcall_note"
  /** `held` is for a timer's turn, `held_notice` for one that tells of a task, and `passed` takes either back. */
  readonly subtype: "shut" | "opened" | "held" | "held_notice" | "passed"
}

const NOTICE = "notice"

export function readGateNote({ subtype }: Fields, ids: Identities): Array<Signal> {
  if (subtype === "held") ids.set("held", ids.root)
  if (subtype === "held_notice") ids.set("held", ids.root, NOTICE)
  if (subtype === "passed") ids.delete("held", ids.root)
  if (subtype === "opened") ids.delete("gateShut", ids.root)
  if (subtype !== "shut") return []
  ids.set("gateShut", ids.root)
  return changeTimers(ids, (timers) => timers.map((timer) => ({ ...timer, isStopped: true })))
}

export const isTurnHeld = (ids: Identities): boolean => ids.get("held", ids.root) !== undefined

export const isNoticeHeld = (ids: Identities): boolean => ids.get("held", ids.root) === NOTICE

/** The tree does not settle during a notice's turn, so a Stop sees the last of it. */
const awaitHeld = (ids: Identities): Array<Signal> => (isNoticeHeld(ids) ? [{ type: "expect", id: ids.root }] : [])

function endHeld(ids: Identities): Array<Signal> {
  const wasAwaited = isNoticeHeld(ids)
  ids.delete("held", ids.root)
  return wasAwaited ? [{ type: "linger", id: ids.root, waiting: false }] : []
}

/** A held turn may be dropped with no line of its own, and must not hide the turn of the app's next prompt. */
export function notePromptTaken({ state, wakeup_source: source }: Fields, ids: Identities): void {
  if (state === "started" && source === undefined && isNoticeHeld(ids)) ids.delete("held", ids.root)
}

const askedModel = (count: unknown): boolean => typeof count === "number" && count > 0

/** The result of an earlier turn may come after the note. */
export const isHeldResult = (line: { readonly num_turns?: unknown }, ids: Identities): boolean =>
  isTurnHeld(ids) && !(isNoticeHeld(ids) && askedModel(line.num_turns))

/** Whether a turn that was taken for held has reached the model after all. */
export function hasEscaped(frame: Fields, ids: Identities): boolean {
  const { type, subtype } = frame
  if (type === "assistant") return isTurnHeld(ids) && fieldsOf(frame.message).model !== "<synthetic>"
  if (type === "result") return isNoticeHeld(ids) && askedModel(frame.num_turns) && !isResultOwed(ids)
  return subtype === "api_retry" && isTurnHeld(ids)
}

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
  return [...readWindows(line.modelUsage, ids), ...spent, ...report, ...afterTurn({ wasAborted, wasWoken }, ids)]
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
  const wake = isNew ? timersAtTurnStart(timeOf(fieldsOf(frame)), isExplained, ids) : []
  if (isNew) atTurnStart(ids)
  ids.set("turn", id, key)
  return [describeRoot(fieldsOf(frame), ids), ...(isTurnHeld(ids) ? awaitHeld(ids) : openTurn(key, ids)), ...wake]
}
