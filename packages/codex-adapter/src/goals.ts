// A thread with an active goal begins a turn by itself: when the goal is set, when it is resumed, and after each turn
// that completes. After one that was interrupted it rests, though the goal stays active.

import { fieldsOf, type Signal, textOf } from "@agent-rollcall/core/adapter"
import type { Context } from "./context.ts"
import type { Turn } from "./wire.ts"

type Memory = Pick<Context, "local">

/** Its tree must not settle in the moment between two turns. */
export function expectGoalTurn({ local }: Memory, id: string): Signal {
  local.set(`goal-due:${id}`, "yes")
  return { type: "expect", id }
}

export const isGoalTurnDue = ({ local }: Memory, id: string): boolean => local.get(`goal-due:${id}`) !== undefined

export function goalEnded(memory: Memory, id: string): Array<Signal> {
  const wasDue = isGoalTurnDue(memory, id)
  for (const name of ["goal", "goal-due"]) memory.local.delete(`${name}:${id}`)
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
  const isNews = memory.local.get(`goal:${id}`) === undefined
  memory.local.set(`goal:${id}`, "active")
  const wake: Signal = { type: "wake", id, by: "goal" }
  return mayBeginTurn || isNews ? [wake, expectGoalTurn(memory, id)] : [wake]
}

export function goalAfterTurnNotice(memory: Memory, id: string, { status }: Turn): Array<Signal> {
  memory.local.delete(`goal-due:${id}`)
  return status === "completed" && memory.local.get(`goal:${id}`) !== undefined ? [expectGoalTurn(memory, id)] : []
}
