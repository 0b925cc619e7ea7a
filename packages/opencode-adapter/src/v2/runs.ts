// Where a run begins and ends, and which run a message is in.

import type { EndStatus, Outcome, RunKey, Signal } from "@agent-rollcall/core/adapter"
import { OUT_OF_TOKENS } from "../runs.ts"
import { factsOf, isBefore, messages, note, type Reading, type Run, runKey, type SessionFacts } from "./memory.ts"
import { messageIdOf } from "./envelope.ts"
import type { Ended } from "./wire.ts"

interface Placed {
  readonly run: RunKey | undefined
  /** The start of that run, if this message names it. */
  readonly begun: Array<Signal>
  readonly isNew: boolean
  /** It is from before the latest run, in one that was never seen. */
  readonly passive: boolean
}

const begin = (id: string, key: string, { rootTurnId }: SessionFacts): Signal => ({
  type: "run",
  id,
  run: { key, sorts: false },
  rootTurnId,
})

export function place(id: string, messageId: string, { shared, at }: Reading): Placed {
  const known = messages.get(shared, messageId)
  const placed = (key: string | undefined, begun: Array<Signal> = []): Placed => {
    if (known === undefined) messages.set(shared, messageId, { runKey: key })
    return { run: runKey(key), begun, isNew: known === undefined, passive: key === undefined }
  }
  if (known !== undefined) return placed(known.runKey)
  const facts = factsOf(shared, id)
  const { run } = facts
  if (isBefore(at, run?.since)) return placed(undefined)
  if (run?.key !== undefined && (!run.isOver || isBefore(at, facts.endedAt))) return placed(run.key)
  note(shared, id, { run: { key: messageId, since: at } })
  return placed(messageId, [begin(id, messageId, facts)])
}

/** Notes something of the run that is under way, if this is it. */
export function noteRun({ shared }: Reading, id: string, key: RunKey | undefined, more: Run): void {
  const { run } = factsOf(shared, id)
  if (key !== undefined && run?.key === key.key) note(shared, id, { run: { ...run, ...more } })
}

function isRepeat({ shared, eventId }: Reading): boolean {
  if (eventId === undefined) return false
  if (messages.get(shared, messageIdOf(eventId)) !== undefined) return true
  messages.set(shared, messageIdOf(eventId), { isDone: true })
  return false
}

export function readStart(id: string, reading: Reading): Array<Signal> {
  const { shared, at, eventId } = reading
  const { run, endedAt } = factsOf(shared, id)
  const isKnown =
    run !== undefined && ((run.key === undefined && !run.isOver) || (at !== undefined && at === run.since))
  if (isRepeat(reading) || isKnown || isBefore(at, run?.since) || isBefore(at, endedAt)) return []
  note(shared, id, { run: { since: at }, isNoticeDue: false })
  // A start that is read back says nothing of the present.
  return eventId === undefined ? [] : [{ type: "active", id }]
}

/** OpenCode wakes a session for each item of its inbox, and puts one there when a background child ends. */
function wakesAfter(id: string, status: EndStatus, facts: SessionFacts, { shared }: Reading): Array<Signal> {
  const { parentId, backgroundAt, toldAt, isNoticeDue, undelivered } = facts
  const signals: Array<Signal> = []
  // An interrupt leaves what was in the inbox there. Only what came after it begins a run.
  if (isNoticeDue || undelivered) signals.push({ type: "expect", id, isBrief: !isNoticeDue && status !== "completed" })
  if (parentId !== undefined && backgroundAt !== undefined && (toldAt ?? -1) < backgroundAt) {
    note(shared, parentId, { isNoticeDue: true })
    signals.push({ type: "expect", id: parentId })
  }
  return signals
}

function outcomeOf(status: EndStatus, { error }: Ended, run: Run | undefined): Outcome {
  if (status === "completed") return run?.isCutOff ? OUT_OF_TOKENS : { status }
  return { status, error: status === "failed" ? error?.message || error?.type : run?.refusal }
}

export function readEnd(status: EndStatus, ended: Ended, reading: Reading): Array<Signal> {
  const { shared, at, eventId } = reading
  const { sessionID: id } = ended
  const facts = factsOf(shared, id)
  const { run: latest } = facts
  if (isRepeat(reading) || isBefore(at, latest?.since) || isBefore(at, facts.endedAt)) return []
  if (latest?.isOver && (eventId === undefined || (latest.isEndOwed && ended.reason === "shutdown"))) return []
  const run = latest?.isOver ? undefined : latest
  // A run that ends before its first message is named after the message of its end.
  const key = run?.key ?? (eventId && messageIdOf(eventId))
  note(shared, id, {
    run: { key, since: run?.since ?? at, isOver: true, isEndOwed: eventId === undefined },
    endedAt: at,
    isNoticeDue: false,
    undelivered: undefined,
  })
  const signals: Array<Signal> = key !== undefined && run?.key === undefined ? [begin(id, key, facts)] : []
  // The call that makes its title has failed, or has yet to report.
  if (facts.isUntitled) signals.push({ type: "gap", id, reason: "partly_reported" })
  signals.push({ type: "report", id, run: runKey(key), ...outcomeOf(status, ended, run) })
  return [...signals, ...wakesAfter(id, status, facts, reading)]
}

/** What the server says of a session's present state, against the run that was last seen. */
export function readStatus(id: string, isBusy: boolean, { shared }: Reading): Array<Signal> {
  const facts = factsOf(shared, id)
  const { run } = facts
  if (run === undefined || run.isOver) return []
  if (isBusy) return [run.key === undefined ? { type: "active", id } : begin(id, run.key, facts)]
  return [{ type: "hint", id, run: runKey(run.key), source: "idle", status: "interrupted" }]
}
