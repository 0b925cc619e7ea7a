// A thread's turns: their starts and ends as notifications tell them, and as responses do, in whichever order those
// come.

import { type Fields, fieldsOf, isRecord, parseJson, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { textEntries } from "@agent-rollcall/core/internal"
import { shapeChecker, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { type Context, keyOf, noteHeard, type Reading, runOf } from "./context.ts"
import { unheard, wasHeard } from "./unseen.ts"
import { type ErrorNotice, Turn, type TurnError } from "./wire.ts"

const latestTurns = textEntries("latest-turn:")
const readAsEnded = textEntries("read-as-ended:")
const failing = textEntries("failing:")

/** Codex passes on the body of an API's error response as it came. */
export function unwrapped(message: string): string {
  if (!message.includes("{")) return message
  const { message: text, type } = fieldsOf(fieldsOf(parseJson(message)).error)
  if (typeof text !== "string") return message
  return typeof type === "string" ? `${text} (${type})` : text
}

export const errorText = ({ message, additionalDetails }: TurnError): string =>
  additionalDetails ? `${unwrapped(message)} (${additionalDetails})` : unwrapped(message)

function finalMessage({ items }: Turn): { readonly id: unknown; readonly text: string } | undefined {
  const lastOf = (type: string) => items?.findLast((item) => isRecord(item) && item.type === type && item.text !== "")
  const last = lastOf("agentMessage") ?? lastOf("plan")
  return isRecord(last) && typeof last.text === "string" ? { id: last.id, text: last.text } : undefined
}

export const readTurnStart = (id: string, turn: Turn): Signal => ({
  type: "run",
  id,
  run: keyOf(turn.id),
  rootTurnId: turn.rootTurnId,
})

export function readTurnEnd(id: string, turn: Turn): Reading {
  const { status } = turn
  if (status !== "completed" && status !== "failed" && status !== "interrupted") {
    return new WrongShape("turn.status is not completed, failed or interrupted.")
  }
  const run = keyOf(turn.id)
  const message = status === "completed" ? finalMessage(turn) : undefined
  const error = turn.error && errorText(turn.error)
  const report: Signal = { type: "report", id, run, status, result: message?.text, error }
  if (typeof message?.id !== "string") return [report]
  // If this message was missed, so may its usage have been: the latest total then no longer counts as complete.
  const item = { kind: "text", id: message.id, role: "assistant", text: message.text } as const
  return [{ type: "output", id, run, item }, report]
}

/** Its turn's fatal `error` has come, and its `turn/completed` has not. */
export const isFailing = ({ local }: Context, id: string): boolean => failing.has(local, id)

export function readError(
  { threadId: id, turnId, willRetry, error }: typeof ErrorNotice.Type,
  { local }: Context,
): Reading {
  if (!willRetry) failing.set(local, id, "yes")
  const run = runOf(turnId)
  return willRetry
    ? [{ type: "output", id, run, retrying: true, activity: `Retrying: ${errorText(error)}` }]
    : [{ type: "report", id, run, status: "failed", error: errorText(error) }]
}

// On a resume, Codex may send notifications that it had held back, of a turn whose end a response has already told.
// Their `active` names no turn, and would open a run that never ends. A resumed thread announces a real new run with
// `turn/started` anyway, so its `active` is left out until the notifications have got past that turn.

export const noteResumed = ({ local }: Context, id: string): void => local.set(`resumed:${id}`, "yes")

export const latestTurnOf = ({ local }: Context, id: string): string | undefined => latestTurns.get(local, id)

/** A response can also be behind the notifications, so only the latest turn that either has shown counts. */
function note({ local }: Context, id: string, turn: Turn, isRead: boolean): void {
  const latest = latestTurns.get(local, id) ?? ""
  if (turn.id < latest) return
  if (turn.id > latest) latestTurns.set(local, id, turn.id)
  const hasEnded = turn.status !== "inProgress"
  if (isRead && hasEnded) readAsEnded.set(local, id, "yes")
  else if (turn.id > latest || hasEnded) readAsEnded.delete(local, id)
}

export function noteRead(context: Context, id: string, latest: Turn | undefined): void {
  if (latest !== undefined) note(context, id, latest, true)
}

export function noteNotified(context: Context, id: string, turn: Turn): void {
  note(context, id, turn, false)
  failing.delete(context.local, id)
  // The end of a turn outdates a status that was read before it, as a newer status does.
  if (turn.status !== "inProgress") noteHeard(context, "status", id)
}

export const mayBeBacklog = ({ local }: Context, id: string): boolean =>
  readAsEnded.has(local, id) && local.get(`resumed:${id}`) !== undefined

// What responses tell of the past. Each signal names its turn, so that a late one cannot undo a newer notification.

const checkTurn = shapeChecker(Turn)

export const isRunning = (turn: Turn | undefined): boolean => turn?.status === "inProgress"

export const turnsIn = (list: unknown): Array<Turn> =>
  (Array.isArray(list) ? list : []).map(checkTurn).flatMap((turn) => (turn instanceof WrongShape ? [] : [turn]))

export function readTurn(id: string, turn: Turn): Array<Signal> {
  const end = readTurnEnd(id, turn)
  return [readTurnStart(id, turn), ...(end instanceof WrongShape ? [] : end)]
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
  if (turns.some((turn) => !wasHeard(context, id, turn))) signals.push(unheard(id))
  const parentId = local.get(`parent:${id}`)
  return parentId && turns.length > 0 ? [...signals, { type: "register", id, parentId }] : signals
}
