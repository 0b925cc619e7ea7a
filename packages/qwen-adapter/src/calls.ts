// What a thread's tool calls and notices tell of its children and its background tasks.

import { type EndStatus, type Fields, fieldsOf, type Outcome, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { shapeChecker, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { callsIn, ENDS, isSpawn, type Result, resultsIn, type Row, runFrom, textIn } from "./rows.ts"
import type { Session } from "./session.ts"
import { Summary } from "./wire.ts"

const LAUNCHED = /^Background agent launched successfully\.\ntask_id: (\S+)/
const RESUMED = /^Background task "([^"\n]+)" (?:continued|resumed|had completed; revived)/
const TASK_BEGAN = /^(Background shell|Monitor) started\.\nid: (\S+)/
const ABORTED = /operation was aborted|cancelled by (?:the )?user/i

const checkSummary = shapeChecker(Summary)

/** Whether the child's file has been read as far as the answer that the root's rows tell of. */
function hasAnswered(id: string, session: Session): boolean {
  const progress = session.get("progress", id)
  if (!progress?.isAnswered) return false
  return progress.lastAt >= (session.get("repliedAt", id) ?? 0) && progress.replies >= (session.get("rounds", id) ?? 0)
}

/** Ends the child's latest run, unless this is word of an earlier one. A success waits for a file that lags. */
function report(id: string, outcome: Outcome, at: number, session: Session): Array<Signal> {
  const progress = session.get("progress", id)
  if (progress !== undefined && at < progress.runAt) return []
  const run = progress && runFrom(progress.runAt)
  if (outcome.status !== "completed" || !session.hasFile(id) || hasAnswered(id, session)) {
    return [{ type: "report", id, run, ...outcome }]
  }
  session.set("completedAt", id, at)
  // The notice of one run may come during the next.
  return (progress?.runs ?? 1) > 1 ? [] : [{ type: "hint", id, run, source: "call_returned", ...outcome }]
}

/** For each row of a child's file: the success that was waiting for it. */
export function onCaughtUp(id: string, at: number, session: Session): Array<Signal> {
  const completedAt = session.get("completedAt", id)
  const isDue = completedAt !== undefined && at <= completedAt && hasAnswered(id, session)
  return isDue ? report(id, { status: "completed" }, completedAt, session) : []
}

/**
 * The call that ran a child in the foreground is over, and says no more than whether it was cancelled. A child that was
 * cancelled is saved as failed, and one that had just finished keeps its end.
 */
export function onReturn(callId: string, isCancelled: boolean, at: number, session: Session): Array<Signal> {
  const id = session.get("child", callId)
  if (id === undefined || session.get("meta", id)?.isInBackground) return []
  const error = session.get("error", id)
  const { end } = session.currentMeta(id)
  if (end === "completed" || end === "interrupted") return report(id, { status: end }, at, session)
  if (isCancelled) return report(id, { status: "interrupted" }, at, session)
  if (error !== undefined) return report(id, { status: "failed", error }, at, session)
  // The root's own call has the reason in its result, which is still to come.
  if (session.get("spawn", callId)?.callerId === session.rootId) return []
  if (end === "failed") return report(id, { status: end }, at, session)
  return hasAnswered(id, session) ? [{ type: "hint", id, source: "call_returned", status: "completed" }] : []
}

/** A child's file has only the text of a result. Unless the files are followed, the grandchild's is not read yet. */
function onBareResult({ id: callId, output, isError }: Result, session: Session): Array<Signal> {
  const id = session.get("child", callId)
  const progress = id === undefined ? undefined : session.get("progress", id)
  if (id === undefined || progress === undefined || LAUNCHED.test(output)) return []
  const run = runFrom(progress.runAt)
  if (progress.isAnswered && !isError) return [{ type: "hint", id, run, source: "call_returned", status: "completed" }]
  return [{ type: "hint", id, run, source: "call_returned", status: ABORTED.test(output) ? "interrupted" : "unknown" }]
}

function outcomeOf(result: Result, display: Fields, callStatus: unknown): Outcome | undefined {
  const told = ENDS.get(display.status)
  if (told === "completed") return { status: told, result: textOf(display.result) ?? result.output }
  const error = textOf(display.terminateReason) ?? result.output
  if (told === "interrupted" || callStatus === "cancelled" || ABORTED.test(error)) return { status: "interrupted" }
  return told && { status: told, error }
}

/** All that a child with no file has. */
function summaryOf(id: string, { executionSummary }: Fields): Array<Signal> {
  const summary = checkSummary(executionSummary)
  if (summary instanceof WrongShape) return []
  const { inputTokens, cachedTokens: cachedInputTokens, outputTokens } = summary
  return [
    { type: "total", id, tokens: { inputTokens, cachedInputTokens, outputTokens } },
    { type: "gap", id, reason: "partly_reported" },
  ]
}

function onSpawnResult(parentId: string, result: Result, row: Row, session: Session): Array<Signal> {
  const { status, resultDisplay } = fieldsOf(row.toolCallResult)
  const display = fieldsOf(resultDisplay)
  if (display.type !== "task_execution") {
    return status === "cancelled" ? onReturn(result.id, true, row.at, session) : onBareResult(result, session)
  }
  const [name, role, prompt] = [display.taskDescription, display.subagentName, display.taskPrompt].map(textOf)
  // A call for an agent that does not exist is saved as a child that failed.
  const hasBegun = display.subagentSessionReady === true || "executionSummary" in display
  const named = hasBegun && role !== undefined ? `${role}-${result.id}` : undefined
  const id = session.get("child", result.id) ?? LAUNCHED.exec(result.output)?.[1] ?? named
  if (id === undefined) return []
  const signals: Array<Signal> = [{ type: "register", id, parentId, spawnCallId: result.id, name, role, prompt }]
  if (session.get("progress", id) === undefined) {
    session.set("fileless", id, true)
    signals.push({ type: "output", id }, ...summaryOf(id, display))
  }
  const { rounds } = fieldsOf(display.executionSummary)
  if (typeof rounds === "number") session.set("rounds", id, rounds)
  const outcome = display.status === "background" ? undefined : outcomeOf(result, display, status)
  return outcome === undefined ? signals : [...signals, ...report(id, outcome, row.at, session)]
}

function onResult(id: string, result: Result, row: Row, session: Session): Array<Signal> {
  if (session.get("spawn", result.id) !== undefined || result.name === "agent") {
    return onSpawnResult(id, result, row, session)
  }
  const resumed = result.name === "send_message" ? RESUMED.exec(result.output)?.[1] : undefined
  if (resumed !== undefined && !session.hasFile(resumed)) return [{ type: "run", id: resumed, run: runFrom(row.at) }]
  const description = session.get("command", result.id)
  session.set("command", result.id, undefined)
  const [, what, taskId] = (description !== undefined && TASK_BEGAN.exec(result.output)) || []
  if (taskId === undefined) return []
  session.set("owner", taskId, id)
  const outputFile = /^output file: (.+)$/m.exec(result.output)?.[1]
  const kind = what === "Monitor" ? "monitor" : "shell"
  return [{ type: "task", id, taskId, kind, description, outputFile, status: "running" }]
}

// The end of background work is a notice to the model. Over ACP it also has a row of its own, which comes sooner.

const ESCAPED: Readonly<Record<string, string>> = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" }

const tagIn = (notice: string, tag: string): string | undefined =>
  new RegExp(`<${tag}>([^<]*)</${tag}>`)
    .exec(notice)?.[1]
    ?.replace(/&(lt|gt|amp|quot|apos);/g, (whole, name: string) => ESCAPED[name] ?? whole)

function onNotice(
  taskId: string | undefined,
  status: EndStatus | undefined,
  said: string | undefined,
  at: number,
  session: Session,
): Array<Signal> {
  if (taskId === undefined || status === undefined) return []
  const ownerId = session.get("owner", taskId)
  if (!session.hasFile(taskId) && !session.get("fileless", taskId)) {
    return ownerId === undefined ? [] : [{ type: "task", id: ownerId, taskId, status, ifListed: true }]
  }
  const error =
    status === "failed" ? (session.currentMeta(taskId).error ?? said ?? session.get("error", taskId)) : undefined
  return report(
    taskId,
    { status, error, draft: status === "completed" && !session.hasFile(taskId) ? said : undefined },
    at,
    session,
  )
}

function noticesIn(row: Row, session: Session): Array<Signal> {
  if (row.subtype === "background_task_completed") {
    const { taskId, status } = fieldsOf(fieldsOf(row.systemPayload).backgroundTask)
    return onNotice(textOf(taskId), ENDS.get(status), undefined, row.at, session)
  }
  if (row.subtype !== "notification" && row.externalInputKind !== "notification") return []
  const notices = textIn(row)?.split("<task-notification>").slice(1) ?? []
  return notices.flatMap((notice) =>
    onNotice(tagIn(notice, "task-id"), ENDS.get(tagIn(notice, "status")), tagIn(notice, "result"), row.at, session),
  )
}

export function readCalls(id: string, row: Row, session: Session): Array<Signal> {
  for (const call of callsIn(row)) {
    const { description, command } = fieldsOf(call.input)
    if (isSpawn(call)) session.set("spawn", call.id, { callerId: id, name: textOf(description) })
    else if (call.name === "run_shell_command" || call.name === "monitor")
      session.set("command", call.id, textOf(command))
  }
  return [...resultsIn(row).flatMap((result) => onResult(id, result, row, session)), ...noticesIn(row, session)]
}
