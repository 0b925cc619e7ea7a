// `user` lines: what a child was told, and what a caller was told of a child.

import { type Fields, fieldsOf, isRecord, type Signal } from "@agent-rollcall/core/adapter"
import { shapeChecker, shapeHandler, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { API_ERROR, noteReceipt, outcomeOfCompleted } from "./endings.ts"
import type { Context, Reading } from "./identities.ts"
import { blocksOf, contentText, itemsOf, STOPPED_CALL, tokensOf } from "./messages.ts"
import { afterToolResult } from "./next-turn.ts"
import { hasSpent } from "./root-spend.ts"
import { readNotices, readTaskTool } from "./told-ends.ts"
import { readIdleTeammates, readTeammateSpawned } from "./teammates.ts"
import { readTimerResult } from "./timers.ts"
import { AgentResult, Message, type Usage } from "./wire.ts"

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
  }
  if (isLaunch) {
    ids.set("background", id)
    return [register]
  }
  const text = result.result ?? contentText(result.content)
  const outcome = outcomeOfCompleted(id, { text, isSynthetic: isSynthetic(result, text, context) }, ids)
  const signals: Array<Signal> = [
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
  return [{ type: "register", id, parentId, ...details, spawnCallId: callId }]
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
    // No `task_started` is to come for a call that has returned.
    context.ids.delete("launching", context.ids.get("description", callId))
    if (isError) signals.push(...readFailedCall(callId, content, context))
    else if (blocks.length === 1 && result !== null) signals.push(...readAgentResult(callId, result, context))
    else signals.push(...readOtherResult(callId, blocks.length === 1 ? fieldsOf(details) : {}, context))
  }
  return signals
})
