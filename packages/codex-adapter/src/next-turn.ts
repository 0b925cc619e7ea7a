// Whether a thread is about to begin a turn: for its goal, or because the app has asked for one.

import { type Fields, fieldsOf, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { textEntries } from "@agent-rollcall/core/internal"
import type { Context } from "./context.ts"
import { latestTurnOf } from "./turns.ts"
import type { Turn } from "./wire.ts"

const goalsDue = textEntries("goal-due:")
const goals = textEntries("goal:")
const unshownRequests = textEntries("unshown:")
const promisedTurns = textEntries("promised:")

// A thread with an active goal begins a turn by itself: when the goal is set, when it is resumed, and after each turn
// that completes. After one that was interrupted it rests, though the goal stays active.

type Memory = Pick<Context, "local">

/** Its tree must not settle in the moment between two turns. */
function expectGoalTurn({ local }: Memory, id: string): Signal {
  goalsDue.set(local, id, "yes")
  return { type: "expect", id }
}

export const isGoalTurnDue = ({ local }: Memory, id: string): boolean => goalsDue.has(local, id)

export function goalEnded(memory: Memory, id: string): Array<Signal> {
  const wasDue = isGoalTurnDue(memory, id)
  for (const entries of [goals, goalsDue]) entries.delete(memory.local, id)
  const wake: Signal = { type: "wake", id, by: null }
  // The turn may have begun already, and then it shows at once.
  return wasDue ? [wake, { type: "expect", id, isBrief: true }] : [wake]
}

/** `mayBeginTurn`: false for a goal that a response shows, or whose figures a turn has moved. */
export function readGoal(memory: Memory, goal: unknown, mayBeginTurn: boolean): Array<Signal> {
  const { threadId, status } = fieldsOf(goal)
  const id = textOf(threadId)
  if (id === undefined || typeof status !== "string") return []
  if (status !== "active") return goalEnded(memory, id)
  const isNews = !goals.has(memory.local, id)
  goals.set(memory.local, id, "active")
  const wake: Signal = { type: "wake", id, by: "goal" }
  return mayBeginTurn || isNews ? [wake, expectGoalTurn(memory, id)] : [wake]
}

export function goalAfterTurnNotice(memory: Memory, id: string, { status }: Turn): Array<Signal> {
  goalsDue.delete(memory.local, id)
  return status === "completed" && goals.has(memory.local, id) ? [expectGoalTurn(memory, id)] : []
}

// Codex answers a request for a turn before it shows the turn, and a tree must not count as settled in between.
// The request only makes a turn expected, which passes by itself. It is the answer that opens the run.

const STARTS_A_TURN = new Set<unknown>(["turn/start", "review/start", "thread/compact/start"])
const SOLE_ROOT = "sole-root"

/** An answer does not name its thread. If the app shows no requests, it can still be meant for only one root. */
export function noteRoots({ local }: Context, signals: ReadonlyArray<Signal>): void {
  for (const { type, id } of signals)
    if (type === "root") local.set(SOLE_ROOT, (local.get(SOLE_ROOT) ?? id) === id ? id : "")
}

export function afterRequest({ id: requestId, method, params }: Fields, context: Context): Array<Signal> {
  const { local } = context
  const { threadId, status } = fieldsOf(params)
  const id = textOf(threadId)
  if (id === undefined || !STARTS_A_TURN.has(method)) {
    local.delete(`turn-request:${requestId}`)
    const setsGoal = method === "thread/goal/set" && (status ?? "active") === "active"
    return setsGoal && id !== undefined ? [expectGoalTurn(context, id)] : []
  }
  local.set(`turn-request:${requestId}`, id)
  unshownRequests.set(local, id, String(method))
  return [{ type: "expect", id }]
}

export function afterResponse({ id: requestId, result, error }: Fields, context: Context): Array<Signal> {
  const { local } = context
  const asked = typeof requestId === "object" ? undefined : local.get(`turn-request:${requestId}`)
  const turn = fieldsOf(fieldsOf(result).turn)
  const id = asked ?? (turn.status === "inProgress" ? local.get(SOLE_ROOT) : undefined)
  if (!id) return []
  if (asked !== undefined) local.delete(`turn-request:${requestId}`)
  // The request's method, unless a turn has begun or ended since.
  const unshown = unshownRequests.get(local, id)
  unshownRequests.delete(local, id)
  if (error !== undefined && error !== null) return [{ type: "linger", id, waiting: false }]
  const turnId = textOf(turn.id)
  if (turnId === undefined) return unshown === undefined ? [] : [{ type: "expect", id }]
  if (turn.status !== "inProgress" || turnId === latestTurnOf(context, id)) return []
  // A review may run in another thread.
  if (unshown !== "turn/start") return [{ type: "expect", id }]
  promisedTurns.set(local, id, turnId)
  // With no key, since a prompt that joins a running turn may be answered with an id that never runs.
  return [{ type: "active", id }]
}

/** The end of the turn before may trail the answer that promised the next. */
export function afterTurnNotice(id: string, turn: Turn, { local }: Context): Array<Signal> {
  unshownRequests.delete(local, id)
  const promised = promisedTurns.get(local, id)
  if (promised === undefined) return []
  promisedTurns.delete(local, id)
  return promised !== turn.id && turn.status !== "inProgress" ? [{ type: "expect", id }] : []
}
