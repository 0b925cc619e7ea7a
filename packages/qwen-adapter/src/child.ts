// A child's own file. It has the child's words and spend, and no row for the end of a run.

import { fieldsOf, type Item, type RunKey, type SavedFile, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { onCaughtUp, readCalls } from "./calls.ts"
import { callsIn, ENDS, resultsIn, type Row, runFrom, spendIn, textIn, timeOf } from "./rows.ts"
import type { Progress, Session } from "./session.ts"

export function openChild({ id, companion }: SavedFile, session: Session): void {
  const meta = fieldsOf(companion)
  const callId = textOf(meta.toolUseId)
  if (callId !== undefined) session.set("child", callId, id)
  session.set("meta", id, {
    name: textOf(meta.description),
    model: textOf(meta.model) ?? textOf(fieldsOf(meta.persistedCliFlags).model),
    callId,
    parentId: textOf(meta.parentAgentId),
    end: ENDS.get(meta.status),
    error: textOf(meta.lastError),
    isInBackground: meta.isBackgrounded === true,
    runs: typeof meta.resumeCount === "number" ? meta.resumeCount + 1 : undefined,
    writtenAt: timeOf(meta.lastUpdatedAt),
  })
}

function introduce(id: string, row: Row, session: Session): Array<Signal> {
  const meta = session.get("meta", id) ?? {}
  const role = textOf(row.agentName)
  // An id is the agent's type and the id of the call that spawned it.
  const callId = meta.callId ?? (role && id.startsWith(`${role}-`) ? id.slice(role.length + 1) : undefined)
  const spawn = callId === undefined ? undefined : session.get("spawn", callId)
  if (callId !== undefined) session.set("child", callId, id)
  const parentId = meta.parentId ?? spawn?.callerId ?? session.rootId
  const details = { name: meta.name ?? spawn?.name, role, model: meta.model, spawnCallId: callId, cwd: textOf(row.cwd) }
  const own: Signal = {
    type: "register",
    id,
    parentId,
    ...details,
    prompt: row.type === "user" ? textIn(row) : undefined,
  }
  if (parentId === session.rootId || session.hasFile(parentId)) return [own]
  return [{ type: "register", id: parentId, parentId: session.rootId }, own]
}

/** A message that reaches a child at work steers it. One that follows its answer is a follow-up, if any was counted. */
function beginsRun(id: string, row: Row, before: Progress, session: Session): boolean {
  const { runs = Infinity, writtenAt = Infinity } = session.get("meta", id) ?? {}
  if (row.at <= before.lastAt || (before.runs >= runs && row.at <= writtenAt)) return false
  if (row.type === "user") return before.isAnswered && row.externalInputKind !== "notification"
  return typeof row.agentRunId === "string" && before.runId !== undefined && row.agentRunId !== before.runId
}

/** A reply comes first, with the figure, and then a row for each of its calls. */
const isReply = (row: Row): boolean =>
  row.type === "assistant" && (Boolean(row.usageMetadata) || callsIn(row).length === 0)

function advance(before: Progress, row: Row): Progress {
  const isAnswered = row.type === "system" ? before.isAnswered : row.type === "assistant" && callsIn(row).length === 0
  const replies = before.replies + (isReply(row) ? 1 : 0)
  return { ...before, runId: textOf(row.agentRunId) ?? before.runId, lastAt: row.at, replies, isAnswered }
}

function itemsIn(row: Row): Array<Item> {
  const text = textIn(row)
  const role = row.type === "user" || row.type === "assistant" ? row.type : undefined
  return [
    ...(text && role ? [{ kind: "text", id: row.uuid, role, text } as const] : []),
    ...callsIn(row).map((call) => ({ kind: "tool_call", ...call }) as const),
    ...resultsIn(row).map(({ id, output, isError }) => ({ kind: "tool_result", id, output, isError }) as const),
  ]
}

function workIn(id: string, row: Row, run: RunKey | undefined, session: Session): Array<Signal> {
  const signals: Array<Signal> = []
  const thought = session.wants?.thoughts ? textIn(row, true) : undefined
  if (thought)
    signals.push({ type: "thought", id, item: { kind: "reasoning", id: `${row.uuid}:thought`, text: thought } })
  for (const item of itemsIn(row)) {
    const isCall = item.kind === "tool_call"
    signals.push({ type: "output", id, run, item, isCounted: isCall, dropsDraft: isCall, passive: run === undefined })
  }
  if (isReply(row)) signals.push(spendIn(row, id, run))
  if (row.subtype === "agent_retry") signals.push({ type: "gap", id, reason: "call_abandoned" })
  return signals
}

/** Any row may be the last, so each repeats what the meta file says. As hearsay, it counts only if no better word comes. */
function hearsayOf(id: string, { runs, runAt }: Progress, session: Session): Array<Signal> {
  const { end, error, isInBackground, runs: allRuns = 0 } = session.currentMeta(id)
  if (end === undefined || runs < allRuns) return []
  // In the foreground, a child that was cancelled is saved as failed too.
  const status = end === "failed" && !isInBackground ? "unknown" : end
  return [{ type: "hint", id, run: runFrom(runAt), source: "hearsay", status, error }]
}

export function readChildRow(id: string, row: Row, session: Session): Array<Signal> {
  const before = session.get("progress", id)
  const isOld = before !== undefined && row.at < before.lastAt
  if (isOld) return [...workIn(id, row, undefined, session), ...hearsayOf(id, before, session)]

  const signals = before === undefined ? introduce(id, row, session) : []
  let progress = before
  if (progress === undefined || beginsRun(id, row, progress, session)) {
    // Qwen sends no follow-up to a child that failed or was stopped.
    if (progress?.isAnswered) signals.push({ type: "report", id, run: runFrom(progress.runAt), status: "completed" })
    progress = { runs: (progress?.runs ?? 0) + 1, runAt: row.at, lastAt: row.at, replies: 0, isAnswered: false }
    signals.push({ type: "run", id, run: runFrom(row.at) })
  }
  progress = advance(progress, row)
  session.set("progress", id, progress)
  const hasLostReply = typeof row.agentRound === "number" && row.agentRound > progress.replies
  if (hasLostReply) signals.push({ type: "gap", id, reason: "partly_reported" })
  // In a fork's file, the parent's history comes before the prompt.
  if (row.type === "user" && before?.runId === undefined) signals.push({ type: "describe", id, prompt: textIn(row) })
  signals.push(...workIn(id, row, runFrom(progress.runAt), session), ...readCalls(id, row, session))
  return [...signals, ...onCaughtUp(id, row.at, session), ...hearsayOf(id, progress, session)]
}
