// What responses tell of the past. Each signal names its turn, so that a late one cannot undo a newer notification.

import { type Fields, isRecord, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { shapeChecker, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { noteRead, noteResumed } from "./backlog.ts"
import { type Context, keyOf } from "./context.ts"
import { turnCompleted, turnStarted } from "./turns.ts"
import { Turn } from "./wire.ts"

const checkTurn = shapeChecker(Turn)

export const isRunning = (turn: Turn | undefined): boolean => turn?.status === "inProgress"

export const turnsIn = (list: unknown): Array<Turn> =>
  (Array.isArray(list) ? list : []).map(checkTurn).flatMap((turn) => (turn instanceof WrongShape ? [] : [turn]))

export function readTurn(id: string, turn: Turn): Array<Signal> {
  const end = turnCompleted(id, turn)
  return [turnStarted(id, turn), ...(end instanceof WrongShape ? [] : end)]
}

/** A turn that was killed reads like one that another process is running, so its end is only a hint. */
const readUnverified = (id: string, turn: Turn): Array<Signal> =>
  turn.status === "interrupted" && !turn.completedAt
    ? [{ type: "hint", id, run: keyOf(turn.id), source: "unloaded", status: "interrupted" }]
    : readTurn(id, turn)

/** A list of turns does not name its thread, so it is paired with its request. That lets a recording replay a catch-up. */
export function noteSent({ id, method, params }: Fields, context: Context): void {
  const { local } = context
  const named = isRecord(params) ? textOf(params.threadId) : undefined
  if (method === "thread/resume" && named !== undefined) noteResumed(context, named)
  const threadId = method === "thread/turns/list" ? named : undefined
  // The control half reads its own responses, in an order of its choosing.
  if (threadId !== undefined && local.get(`listing:${threadId}`) === undefined) local.set(`turns-of:${id}`, threadId)
  else local.delete(`turns-of:${id}`)
}

export function readPaired(requestId: unknown, { data }: Fields, context: Context): Array<Signal> {
  const { local } = context
  const id = typeof requestId === "object" ? undefined : local.get(`turns-of:${requestId}`)
  if (id === undefined) return []
  local.delete(`turns-of:${requestId}`)
  const turns = turnsIn(data).sort((a, b) => (a.id < b.id ? -1 : 1))
  noteRead(context, id, turns.at(-1))
  const signals = turns.flatMap((turn) => readUnverified(id, turn))
  const parentId = local.get(`parent:${id}`)
  return parentId && turns.length > 0 ? [...signals, { type: "register", id, parentId }] : signals
}
