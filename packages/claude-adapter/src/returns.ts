// `user` lines: what a child was told, and what a caller was told of a child.

import { type Fields, fieldsOf, isRecord, parseJson, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { shapeChecker, shapeHandler, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { API_ERROR, noteReceipt, outcomeOfCompleted } from "./endings.ts"
import { factsAtStart, noteWorktree, windowOf } from "./facts.ts"
import { hearSteering, noteAnswer, unheard } from "./hearing.ts"
import type { Context, Reading } from "./identities.ts"
import { blocksOf, contentText, itemsOf, STOPPED_CALL, tokensOf } from "./messages.ts"
import { afterToolResult } from "./next-turn.ts"
import { noticesIn } from "./notices.ts"
import { readShellResult } from "./shells.ts"
import { hasSpent } from "./spend.ts"
import { AGENT_TYPES, END_STATUS } from "./tasks.ts"
import { readTimerResult } from "./timers.ts"
import { AgentResult, Message, type Usage } from "./wire.ts"

// A teammate is a task that its caller knows by name. It does not end when its work is done, but says that it is idle.

const NOTICE = /^<teammate-message [^>\n]*>\n(\{.*\})$/gm

/** One that runs in another process has no task, and its call stays unaccounted for. */
function readTeammateSpawned(callId: string, result: Fields, { ids, threadId }: Context): Array<Signal> {
  if (result.status !== "teammate_spawned") return []
  const id = ids.get("child", callId) ?? ids.get("teammate", ids.root)
  if (id === undefined) return []
  if (id === ids.get("teammate", ids.root)) ids.delete("teammate", ids.root)
  ids.set("child", callId, id)
  ids.set("background", id)
  ids.set("teammate", textOf(result.name), id)
  const details = { nickname: textOf(result.name), role: textOf(result.agent_type), prompt: textOf(result.prompt) }
  return [{ type: "register", id, parentId: threadId, spawnCallId: callId, ...details }]
}

function readIdleTeammates(line: Message, { ids, threadId }: Context): Array<Signal> {
  if (threadId !== ids.root) return []
  return [...contentText(line.message.content).matchAll(NOTICE)].flatMap(([, json = ""]): Array<Signal> => {
    const { type, from, idleReason: reason, failureReason } = fieldsOf(parseJson(json))
    const id = type === "idle_notification" ? ids.get("teammate", textOf(from)) : undefined
    if (id === undefined) return []
    const status = reason === "failed" || reason === "interrupted" ? reason : "completed"
    return [{ type: "hint", id, source: "idle", status, error: textOf(failureReason) }]
  })
}

// The ends that only a caller is told of, with no task line: in the result of TaskOutput or TaskStop, or in a notice.

function agentIn({ task_id: id, task_type: type }: Fields): string | undefined {
  return AGENT_TYPES.has(textOf(type) ?? "") ? textOf(id) : undefined
}

function readTaskTool(result: Fields, { ids }: Context): Array<Signal> {
  const stopped = typeof result.message === "string" ? agentIn(result) : undefined
  if (stopped !== undefined) return [{ type: "hint", id: stopped, source: "call_returned", status: "interrupted" }]
  const task = fieldsOf(result.task)
  const id = agentIn(task)
  const status = END_STATUS.get(textOf(task.status) ?? "")
  if (id === undefined || status === undefined) return []
  const text = textOf(task.result) ?? textOf(task.output)
  const outcome =
    status === "completed"
      ? outcomeOfCompleted(id, { text, isSynthetic: API_ERROR.test(text ?? "") }, ids)
      : { status, error: textOf(task.error) }
  return [{ type: "hint", id, source: "call_returned", ...outcome }]
}

/** A notice may be delivered after the next run has begun, so it counts only for a child that has no task lines. */
function readNotices({ message, origin }: Message, { ids }: Context): Array<Signal> {
  return noticesIn({ type: "user", message, origin }).flatMap(
    ({ id, isOfAgent, result: text, summary, ...notice }): Array<Signal> => {
      const status = END_STATUS.get(notice.status)
      if (status === undefined || ids.get("title", id) !== undefined || ids.get("owner", id) !== undefined) return []
      if (!isOfAgent && ids.get("background", id) === undefined) return []
      const isSynthetic = !notice.contextTokens && API_ERROR.test(text ?? "")
      const error = status === "failed" ? summary : undefined
      const outcome = status === "completed" ? outcomeOfCompleted(id, { text, isSynthetic }, ids) : { status, error }
      return [{ type: "report", id, ...outcome }]
    },
  )
}

// The result of a call, and the line as a whole.

/** A server tool adds input during a request, which then cannot be matched to its own forwarded message. */
const isOnePass = ({ server_tool_use: uses, iterations }: Usage): boolean =>
  !(isRecord(uses) && Object.values(uses).some(Boolean)) && !(Array.isArray(iterations) && iterations.length > 1)

/** A last message of no tokens is Claude's own, unless the API reports no usage at all. */
const isSynthetic = ({ totalTokens }: AgentResult, text: string, { ids }: Context): boolean =>
  totalTokens === 0 && (API_ERROR.test(text) || hasSpent(ids))

function readAgentResult(callId: string, result: AgentResult, context: Context): Array<Signal> {
  const { ids, threadId: parentId } = context
  const { agentId: id, usage } = result
  const isLaunch = result.status === "async_launched"
  if (!isLaunch && result.status !== "completed" && result.status !== "forked") return []
  const run = ids.get("child", callId) === id ? ids.runOfCall(callId) : undefined
  ids.set("child", callId, id)
  const details = {
    name: result.description ?? ids.get("description", callId),
    role: result.agentType,
    prompt: result.prompt,
  }
  const register: Signal = {
    type: "register",
    id,
    parentId,
    ...details,
    model: result.resolvedModel,
    spawnCallId: callId,
    cwd: noteWorktree(id, result.worktreePath, ids),
    outputFile: textOf(result.outputFile),
    contextWindow: windowOf(id, result.resolvedModel, ids),
  }
  if (isLaunch) {
    ids.set("background", id)
    return [register]
  }
  const text = result.result ?? contentText(result.content)
  const outcome = outcomeOfCompleted(id, { text, isSynthetic: isSynthetic(result, text, context) }, ids)
  noteAnswer(id, outcome, context)
  const signals: Array<Signal> = [
    ...(ids.count("runs", id) === 0 ? unheard(id, context) : []),
    // Only a hint: a failed child's result can say "completed". But a failure must beat a report that awaits this result.
    outcome.status === "completed"
      ? { type: "hint", id, run, source: "call_returned", ...outcome }
      : { type: "report", id, run, ...outcome },
    { type: "output", id, run, passive: true, toolCalls: result.totalToolUseCount, contextTokens: result.totalTokens },
  ]
  if (usage && isOnePass(usage) && tokensOf(usage).inputTokens > 0) {
    signals.push({ type: "call", id, run, messageId: null, tokens: tokensOf(usage), exact: false })
  }
  return [...signals, register]
}

function readFailedCall(callId: string, content: unknown, { ids }: Context): Array<Signal> {
  const id = ids.get("child", callId)
  if (id === undefined || ids.get("background", id) !== undefined) return []
  const error = contentText(content)
  const wasStopped = STOPPED_CALL.test(error)
  const outcome = wasStopped ? ({ status: "interrupted" } as const) : ({ status: "failed", error } as const)
  return [{ type: "hint", id, run: ids.runOfCall(callId), source: "call_returned", ...outcome }]
}

/** `--output-format json` has no task lines. There a child shows by its prompt, which is forwarded. */
function readPrompt(line: Message, { ids, threadId: id }: Context): Array<Signal> {
  const { parent_tool_use_id: callId, subagent_type: role } = line
  if (typeof callId !== "string" || ids.get("child", callId) !== id || ids.runOfCall(callId) !== undefined) return []
  const parentId = ids.get("caller", callId)
  const prompt = contentText(line.message.content)
  if (parentId === undefined || prompt === "" || STOPPED_CALL.test(prompt)) return []
  const details = { name: ids.get("description", callId), role: typeof role === "string" ? role : undefined, prompt }
  ids.set("prompted", id)
  return [
    { type: "register", id, parentId, ...details, ...factsAtStart(id, callId, parentId, ids), spawnCallId: callId },
  ]
}

const readOtherResult = (callId: string, details: Fields, context: Context): Array<Signal> => [
  ...readTaskTool(details, context),
  ...readTeammateSpawned(callId, details, context),
  ...readTimerResult(callId, details, context.ids),
]

const checkAgentResult = shapeChecker(AgentResult)

export const readUser = shapeHandler(Message, (line, context: Context): Reading => {
  const signals = [
    ...readPrompt(line, context),
    ...itemsOf(line, "user", context),
    ...readIdleTeammates(line, context),
    ...readNotices(line, context),
  ]
  const { tool_use_result: details } = line
  const result = isRecord(details) && "agentId" in details && "status" in details ? checkAgentResult(details) : null
  if (result instanceof WrongShape) return new WrongShape(`tool_use_result.${result.problem}`)
  const blocks = blocksOf(line).filter(({ type }) => type === "tool_result")
  if (blocks.length > 0 && context.threadId === context.ids.root) afterToolResult(context.ids)
  for (const block of blocks) {
    const { tool_use_id: callId, is_error: isError, content } = block
    if (!callId) continue
    noteReceipt(context.threadId, block, () => contentText(content), context.ids)
    signals.push(...readShellResult(block, context.threadId, context.ids))
    if (context.wants.thoughts) signals.push(...hearSteering(contentText(content), context))
    // No `task_started` is to come for a call that has returned.
    context.ids.delete("launching", context.ids.get("description", callId))
    if (isError) signals.push(...readFailedCall(callId, content, context))
    else if (blocks.length === 1 && result !== null) signals.push(...readAgentResult(callId, result, context))
    else signals.push(...readOtherResult(callId, blocks.length === 1 ? fieldsOf(details) : {}, context))
  }
  return signals
})
