// The timers by which Claude begins a turn of the root: one wake-up, which the next replaces, and any number of cron
// jobs. No request cancels them, so one that was stopped is remembered, and its turn is refused when it fires.

import { type Fields, fieldsOf, type Signal, textOf } from "@agent-rollcall/core/adapter"
import type { Identities } from "./identities.ts"
import type { Block } from "./wire.ts"

export interface Timer {
  /** A cron job's id, or `WAKEUP`. */
  readonly id: string
  readonly prompt?: string | undefined
  /** For one that fires once. */
  readonly dueAt?: number | undefined
  readonly isStopped?: boolean
}

export const WAKEUP = "wakeup"
const TOOLS = new Set<unknown>(["ScheduleWakeup", "CronCreate", "CronDelete"])
/** More than Claude allows at once. */
const REMEMBERED = 64

export const timersIn = (ids: Identities): ReadonlyArray<Timer> => JSON.parse(ids.get("timers", ids.root) ?? "[]")

export function changeTimers(
  ids: Identities,
  change: (timers: ReadonlyArray<Timer>) => ReadonlyArray<Timer>,
): Array<Signal> {
  const before = timersIn(ids)
  const timers = change(before).slice(-REMEMBERED)
  if (before.length + timers.length === 0) return []
  ids.set("timers", ids.root, JSON.stringify(timers))
  return [wakeOf(ids)]
}

export const wakeOf = (ids: Identities): Signal => ({
  type: "wake",
  id: ids.root,
  by: timersIn(ids).some(({ isStopped }) => !isStopped) ? "timer" : null,
})

export function noteTimerCall({ id: callId, name, input }: Block, ids: Identities): void {
  if (!TOOLS.has(name)) return
  const { id, prompt, stop } = fieldsOf(input)
  ids.set("timerCall", callId, JSON.stringify({ name, id: textOf(id), prompt: textOf(prompt), stop: stop === true }))
}

const timeIn = (value: unknown): number | undefined => (typeof value === "number" ? value : undefined)

/** For a call that has succeeded. */
export function readTimerResult(callId: string, result: Fields, ids: Identities): Array<Signal> {
  const saved = ids.get("timerCall", callId)
  if (saved === undefined) return []
  ids.delete("timerCall", callId)
  const call = fieldsOf(JSON.parse(saved))
  const isWakeup = call.name === "ScheduleWakeup"
  const id = isWakeup ? WAKEUP : (textOf(result.id) ?? textOf(call.id) ?? callId)
  const dueAt = timeIn(isWakeup ? result.scheduledFor : result.recurring === false ? result.nextFireAt : undefined)
  const isSet = call.name !== "CronDelete" && !call.stop && result.stopped !== true && dueAt !== 0
  // A turn may still set one while it is being stopped.
  const timer = { id, prompt: textOf(call.prompt), dueAt, isStopped: ids.get("gateShut", ids.root) !== undefined }
  return changeTimers(ids, (timers) => [...timers.filter((other) => other.id !== id), ...(isSet ? [timer] : [])])
}

/** Only the state of its prompt tells that a turn is a timer's. */
export function noteFiring({ state, wakeup_source: source }: Fields, ids: Identities): void {
  if (state === "started" && typeof source === "string") ids.set("firing", ids.root, source)
  else if (state !== "queued") ids.delete("firing", ids.root)
}

/** Drops what has fired. With no time on the wire, a turn that nothing else explains is the wake-up's. */
export function timersAtTurnStart(at: number | undefined, isExplained: boolean, ids: Identities): Array<Signal> {
  const source = ids.get("firing", ids.root)
  const isWakeup = source === undefined ? at === undefined && !isExplained : source === "loop_wakeup"
  const hasFired = ({ id, dueAt, isStopped }: Timer): boolean =>
    !isStopped && ((id === WAKEUP && isWakeup) || (dueAt !== undefined && at !== undefined && dueAt <= at))
  ids.delete("firing", ids.root)
  return changeTimers(ids, (timers) => timers.filter((timer) => !hasFired(timer)))
}
