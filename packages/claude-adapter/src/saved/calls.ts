// What a caller's file says of its children: the Agent calls, their results, and the notices of background ends.

import { type Fields, fieldsOf, type Outcome, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { shapeChecker, WrongShape } from "@agent-rollcall/core/adapter/effect"
import { isAgentTool } from "../identities.ts"
import { STOPPED_CALL, contentText, tokensOf } from "../messages.ts"
import { END_STATUS } from "../tasks.ts"
import { Usage } from "../wire.ts"
import type { Family, Launch } from "./family.ts"
import { type Notice, noticesIn } from "./notices.ts"
import { countOf } from "./rows.ts"

interface Caller {
  readonly family: Family
  readonly parentId: string
  readonly at: number | undefined
}

const checkUsage = shapeChecker(Usage)

/** A child's file keeps only the text of a result. The report in it is indented, so it cannot forge this line. */
const AGENT_ID = /^agentId: ([\w-]+)/gm
const REPORT = /The report follows:\n((?: {2}.*\n|\n)*)/
const RESUMABLE_ID = /\bto: '([\w-]+)'/
const LAUNCHED = "Async agent launched"

function readCall({ id, name, input }: Fields, { family, parentId }: Caller): Array<Signal> {
  if (typeof id !== "string" || !isAgentTool(textOf(name))) return []
  const { description, subagent_type: role, prompt } = fieldsOf(input)
  const details = { name: textOf(description), role: textOf(role), prompt: textOf(prompt) }
  return family.launch({ parentId, spawnCallId: id, ...details })
}

/** A call that was refused before its child began has none. One that ran, and names no child, lends it its own id. */
function readFailure(launch: Launch, text: string, row: Fields, { family, at }: Caller): Array<Signal> {
  const hasRun = row.toolCallEnded === "stopped_during_run" || text.startsWith("Agent terminated early")
  const { spawnCallId: callId } = launch
  const id = family.childOf(callId) ?? (hasRun ? (RESUMABLE_ID.exec(text)?.[1] ?? callId) : undefined)
  if (id === undefined) return []
  const outcome: Outcome = STOPPED_CALL.test(text) ? { status: "interrupted" } : { status: "failed", error: text }
  const began = [...family.begin(id), ...family.place(id, launch)]
  return [...began, ...family.end(id, family.endedRun(id, at), outcome, "call_returned")]
}

function readReturn(launch: Launch, text: string, result: Fields, { family, at }: Caller): Array<Signal> {
  const named = textOf(result.agentId) ?? [...text.matchAll(AGENT_ID)].at(-1)?.[1]
  const id = named ?? family.childOf(launch.spawnCallId) ?? launch.spawnCallId
  const details = { role: launch.role ?? textOf(result.agentType), model: textOf(result.resolvedModel) }
  const signals = [...family.begin(id), ...family.place(id, { ...launch, ...details })]
  const status = textOf(result.status) ?? (text.startsWith(LAUNCHED) ? "async_launched" : "completed")
  const run = status === "completed" || status === "forked" ? family.endedRun(id, at) : undefined
  if (run === undefined) return signals
  const report = REPORT.exec(text)?.[1]?.replace(/^ {2}/gm, "").trimEnd()
  const said = textOf(result.result) ?? textOf(contentText(result.content)) ?? report ?? text
  const sizes = { toolCalls: countOf(result.totalToolUseCount), contextTokens: countOf(result.totalTokens) }
  signals.push({ type: "output", id, run, passive: true, ...sizes })
  // The last request alone. The tally of the child's own file replaces it.
  const usage = checkUsage(result.usage)
  if (!(usage instanceof WrongShape)) {
    signals.push({ type: "call", id, run, messageId: null, tokens: tokensOf(usage), exact: false })
  }
  return [...signals, ...family.end(id, run, { status: "completed", result: said }, "call_returned")]
}

function readResult(block: Fields, row: Fields, result: Fields, caller: Caller): Array<Signal> {
  const { family, parentId } = caller
  const spawnCallId = textOf(block.tool_use_id)
  if (spawnCallId === undefined) return []
  const resumed = textOf(result.resumedAgentId)
  if (resumed !== undefined) return family.begin(resumed)
  const taskId = result.taskType === "local_workflow" ? textOf(result.taskId) : undefined
  if (taskId !== undefined) {
    const place = { parentId, spawnCallId, name: textOf(result.summary), role: "workflow" }
    const began = [...family.begin(taskId), ...family.place(taskId, place)]
    return [...began, ...family.launchWorkflow(taskId, textOf(result.runId) ?? taskId)]
  }
  // A forked skill runs a child with no Agent call.
  const other = { parentId, spawnCallId, name: textOf(result.description), prompt: textOf(result.prompt) }
  const launch = family.takeLaunch(spawnCallId) ?? (result.agentId && result.status ? other : undefined)
  if (launch === undefined) return []
  const text = contentText(block.content)
  return block.is_error === true ? readFailure(launch, text, row, caller) : readReturn(launch, text, result, caller)
}

function readNotice(notice: Notice, isDelivered: boolean, { family, parentId, at }: Caller): Array<Signal> {
  const { id, summary, result, toolCalls, contextTokens } = notice
  const status = END_STATUS.get(notice.status)
  const name = /^Agent "(.*)" /.exec(summary ?? "")?.[1]
  // Shells end in notices too.
  if (status === undefined || (name === undefined && !family.isPlaced(id))) return []
  // The root's queue also holds the notices for its children, so only a delivery shows whose child this is.
  const signals =
    isDelivered && !family.isPlaced(id) ? family.place(id, { parentId, name, spawnCallId: notice.callId }) : []
  const run = family.isNewNotice(notice.key) ? family.endedRun(id, at) : undefined
  if (run === undefined) return signals
  const crew = family.crewOf(id)
  for (const agent of crew) {
    const [outcome, source] =
      status === "completed" ? [status, "idle" as const] : (["interrupted", "unloaded"] as const)
    signals.push(...family.end(agent, family.endedRun(agent, at), { status: outcome }, source))
  }
  if (crew.length === 0) signals.push({ type: "output", id, run, passive: true, toolCalls, contextTokens })
  const outcome = status === "completed" ? { result } : { error: status === "failed" ? summary : undefined }
  return [...signals, ...family.end(id, run, { status, ...outcome })]
}

export function readCalls(row: Fields, caller: Caller): Array<Signal> {
  const signals = noticesIn(row).flatMap((notice) => readNotice(notice, row.type !== "queue-operation", caller))
  const { content } = fieldsOf(row.message)
  if (!Array.isArray(content)) return signals
  const result = fieldsOf(content.length === 1 ? row.toolUseResult : undefined)
  for (const block of content.map(fieldsOf)) {
    if (block.type === "tool_use") signals.push(...readCall(block, caller))
    else if (block.type === "tool_result") signals.push(...readResult(block, row, result, caller))
  }
  return signals
}
