// Where a run begins and ends. Its last step tells how it ends, and idle only tells when.

import { type Memory, type Signal, textOf } from "@agent-rollcall/core/adapter"
import {
  type Context,
  type Ending,
  latestRun,
  messages,
  note,
  owedCall,
  REJOINS,
  runKey,
  type SessionRun,
  sessions,
} from "./memory.ts"
import { hasMissedSteps, isCopied, spendOfStep } from "./spend.ts"
import type * as Wire from "./wire.ts"

const GOES_ON = new Set(["tool-calls", "unknown"])
/** The ending is kept in memory until the session is idle. */
const LONGEST_ERROR = 4096

export const OUT_OF_TOKENS: Ending = { status: "failed", error: "It reached its limit of output tokens." }

function endingOf({ name, data }: Wire.Fault): Ending {
  if (name === "MessageAbortedError") return { status: "interrupted" }
  if (name === "MessageOutputLengthError") return OUT_OF_TOKENS
  return { status: "failed", error: (data?.message || name).slice(0, LONGEST_ERROR) }
}

/** A model's variants are its levels of effort. */
export const effortOf = (variant: unknown): string | undefined => (variant === "default" ? undefined : textOf(variant))

const isOver = (run: SessionRun): boolean => Boolean(run.isIdle || run.ending || run.step?.refusal)

/** A parent calls a child again only once its run is over, whether or not that end was seen. */
function wasCalledSince(shared: Memory, sessionId: string, run: SessionRun, at: number): boolean {
  const calledAt = sessions.get(shared, sessionId)?.calledAt
  return calledAt !== undefined && run.since < calledAt && calledAt <= at
}

/**
 * A prompt that comes in mid-run, as a compaction's does, joins that run. One that was missed, and shows only in a step
 * that answers it, may follow an end that was missed too. Returns the run's key.
 */
function placePrompt(shared: Memory, sessionId: string, promptId: string, at: number, wasMissed: boolean): string {
  const known = messages.get(shared, promptId)
  if (known !== undefined) return known.runKey
  const run = latestRun(shared, sessionId)
  const isLatest = run === undefined || (promptId !== run.key && at >= run.since)
  const joins =
    isLatest && run !== undefined && !wasMissed && !isOver(run) && !wasCalledSince(shared, sessionId, run, at)
  const key = joins ? run.key : promptId
  if (run === undefined) note(shared, sessionId, { counted: 0 })
  if (joins) note(shared, sessionId, { run: { ...run, steer: promptId } })
  if (isLatest && key === promptId) note(shared, sessionId, { run: { key, since: at } })
  messages.set(shared, promptId, { runKey: key, kind: "prompt", isDone: false })
  return key
}

function begun(shared: Memory, id: string, key: string): Signal {
  const facts = sessions.get(shared, id)
  return { type: "run", id, run: runKey(key, facts?.run), rootTurnId: facts?.rootTurnId }
}

function endingOfStep(message: Wire.Message, hasTools: boolean): Ending | undefined {
  if (message.error) return endingOf(message.error)
  if (message.structured !== undefined) return { status: "completed" }
  // Some models say `stop` although they called a tool.
  if (!message.finish || GOES_ON.has(message.finish) || hasTools || message.summary === true) return undefined
  if (message.finish === "length") return OUT_OF_TOKENS
  return message.finish === "error" || message.finish === "content-filter"
    ? { status: "failed", error: `The model finished with "${message.finish}".` }
    : { status: "completed" }
}

function readStep(message: Wire.Message, promptId: string, { shared, local }: Context): Array<Signal> {
  const { sessionID: id, time } = message
  const wasPromptMissed = messages.get(shared, promptId) === undefined
  const key = placePrompt(shared, id, promptId, time.created, true)
  const isDone = typeof time.completed === "number"
  const seen = messages.get(shared, message.id)
  // The repeat of a step's start is no sign of work after an error.
  if (!isDone && seen !== undefined && (seen.isDone || latestRun(shared, id)?.fault)) return []
  messages.set(shared, message.id, { runKey: key, kind: message.summary === true ? "summary" : "step", isDone })
  const owed = isCopied(shared, message) ? [] : [owedCall(id, message.id)]
  const signals: Array<Signal> = [
    { type: "describe", id, model: message.modelID, effort: effortOf(message.variant) },
    ...(isDone ? spendOfStep(shared, message, key, seen?.isDone === true) : [begun(shared, id, key), ...owed]),
  ]
  if (wasPromptMissed) signals.push({ type: "unheard", id })
  const run = latestRun(shared, id)
  // Of an earlier run, only this step's end may ever be seen.
  if (wasPromptMissed && isDone && run?.key !== key) signals.push(begun(shared, id, key))
  if (run?.key !== key || time.created < (run.step?.at ?? 0)) return signals

  const before = run.step?.id === message.id ? run.step : undefined
  const rejoins = local.get(REJOINS) || undefined
  const step = {
    ...before,
    id: message.id,
    at: time.created,
    isOpen: !isDone,
    // A busy server's first event of a step may already show it as done.
    isWordless: before ? before.isWordless : run.spokeEarly !== message.id,
    rejoins,
  }
  const ending = isDone ? endingOfStep(message, step.hasTools === true) : undefined
  note(shared, id, {
    run: before ? { ...run, step, ending } : { key, since: run.since, steer: run.steer, step, ending },
  })
  const spansGap = rejoins !== undefined && (before ? before.rejoins !== rejoins : isDone)
  if (spansGap || (before === undefined && hasMissedSteps(shared, id))) signals.push({ type: "unheard", id })
  // OpenCode goes on to answer a prompt that came during this step.
  const goesOn = run.steer !== undefined && run.steer !== promptId && !message.error
  if (ending && !goesOn) signals.push({ type: "hint", id, run: runKey(key, run), source: "status_patch", ...ending })
  return signals
}

export function readMessage(message: Wire.Message, context: Context): Array<Signal> {
  const { shared } = context
  const { sessionID: id, parentID } = message
  if (message.role === "assistant" && parentID) return readStep(message, parentID, context)
  // A prompt is sent again whenever OpenCode adds a summary to it.
  if (message.role !== "user" || messages.get(shared, message.id) !== undefined) return []
  return [begun(shared, id, placePrompt(shared, id, message.id, message.time.created, false))]
}

export function readFault(id: string, error: Wire.Fault, shared: Memory): Array<Signal> {
  const fault = endingOf(error)
  const run = latestRun(shared, id)
  const source = fault.status === "failed" ? "system_error" : "status_patch"
  const { wasBusy, calledAt } = sessions.get(shared, id) ?? {}
  // The start of this run was missed. After a report, its messages would pass for those of another.
  if (run === undefined && (wasBusy || calledAt !== undefined)) return [{ type: "hint", id, source, ...fault }]
  // The prompt was turned down before it became a message, and no idle will follow.
  if (run === undefined || run.isIdle) return [{ type: "report", id, ...fault }]
  note(shared, id, { run: { ...run, fault: run.fault ?? fault } })
  // OpenCode compacts the session and goes on, if it can.
  if (error.name === "ContextOverflowError") return []
  return [{ type: "hint", id, run: runKey(run.key, run), source, ...fault }]
}

/** One more `busy` trails the last step, and is no new work. */
export function readBusy(id: string, shared: Memory): Array<Signal> {
  const run = latestRun(shared, id)
  if (run === undefined) note(shared, id, { wasBusy: true })
  if (run === undefined || run.ending || run.fault) return []
  if (run.isIdle) note(shared, id, { run: { ...run, isIdle: false } })
  return [{ type: "active", id }]
}

export const retryingAfter = (reason: string | null | undefined): string =>
  reason ? `Retrying: ${reason}` : "Retrying"

export function readRetry(id: string, reason: string | null | undefined, shared: Memory): Array<Signal> {
  const run = latestRun(shared, id)
  return [{ type: "output", id, run: run && runKey(run.key, run), retrying: true, activity: retryingAfter(reason) }]
}

export function readIdle(id: string, shared: Memory): Array<Signal> {
  const latest = latestRun(shared, id)
  if (latest === undefined) return []
  const { step } = latest
  const refused: Ending | undefined = step?.refusal ? { status: "interrupted", error: step.refusal } : undefined
  const ending = latest.ending ?? latest.fault ?? refused
  const run = runKey(latest.key, latest)
  // After an error, the first idle comes before the step has closed. A prompt sent then would be lost.
  const isReport = ending !== undefined && !step?.isOpen
  note(shared, id, { run: { ...latest, isIdle: true, ending: isReport ? ending : undefined } })
  if (!isReport) {
    // A step that neither ended nor failed was cut off, or its end was missed.
    const hint: Signal = { type: "hint", id, run, source: "idle", ...(ending ?? { status: "interrupted" }) }
    return ending === undefined && step?.isOpen ? [{ type: "unheard", id }, hint] : [hint]
  }
  const report: Signal = { type: "report", id, run, ...ending, dropsDraft: step?.isWordless }
  if (!hasMissedSteps(shared, id)) return [report]
  return [{ type: "gap", id, reason: "partly_reported" }, { type: "unheard", id }, report]
}
