// `assistant` and `user` lines: what a child said, did and spent, and what a caller was told of a child.

import { isRecord, type Item, type Signal, type Tokens } from "@agent-rollcall/core/adapter"
import { shapeChecker, shapeHandler, WrongShape } from "@agent-rollcall/core/adapter/effect"
import { type Context, isAgentTool, type Reading } from "./identities.ts"
import { afterToolResult } from "./next-turn.ts"
import { bookMessage } from "./root-spend.ts"
import { AgentResult, type Block, Message, type Usage } from "./wire.ts"

export const STOPPED_CALL = /^(?:\[Request interrupted|The user doesn't want to)/

export function tokensOf(usage: Usage): Tokens {
  const cachedInputTokens = usage.cache_read_input_tokens ?? 0
  const inputTokens = (usage.input_tokens ?? 0) + (usage.cache_creation_input_tokens ?? 0) + cachedInputTokens
  return { inputTokens, cachedInputTokens, outputTokens: usage.output_tokens ?? 0 }
}

export function contentText(content: unknown): string {
  if (!Array.isArray(content)) return typeof content === "string" ? content : ""
  return content.flatMap((part) => (isRecord(part) && typeof part.text === "string" ? part.text : [])).join("\n")
}

export const blocksOf = ({ message: { content } }: Message): ReadonlyArray<Block> =>
  typeof content === "string" ? [{ type: "text", text: content }] : content

function itemOf(block: Block, role: "user" | "assistant", textId: string): Item | undefined {
  if (block.type === "text" && block.text) return { kind: "text", id: textId, role, text: block.text }
  if (block.type === "tool_use" && block.id) {
    return { kind: "tool_call", id: block.id, name: block.name ?? "", input: block.input }
  }
  if (block.type !== "tool_result" || !block.tool_use_id) return undefined
  return {
    kind: "tool_result",
    id: block.tool_use_id,
    output: contentText(block.content),
    isError: block.is_error ?? false,
  }
}

export const itemsIn = (line: Message, role: "user" | "assistant"): Array<Item> =>
  blocksOf(line).flatMap(
    (block, index) => itemOf(block, role, `${line.uuid ?? `${line.message.id}:${block.text?.length}`}:${index}`) ?? [],
  )

/** The root's own words are the app's business. */
function itemsOf(line: Message, role: "user" | "assistant", { ids, threadId: id }: Context): Array<Signal> {
  return id === ids.root ? [] : itemsIn(line, role).map((item) => ({ type: "output", id, item }))
}

export const readAssistant = shapeHandler(Message, (line, context: Context): Reading => {
  const { ids, threadId: id } = context
  for (const { type, name, id: callId, input } of blocksOf(line)) {
    if (type !== "tool_use" || !callId) continue
    if (!isAgentTool(name)) {
      if (id === ids.root) ids.addRecent("rootCalls", id, callId)
      continue
    }
    ids.set("caller", callId, id)
    const description = isRecord(input) ? input.description : undefined
    if (typeof description !== "string") continue
    if (ids.get("child", callId) === undefined) ids.set("launching", description)
    ids.set("description", callId, description)
  }
  const { id: messageId, model, usage } = line.message
  const signals = itemsOf(line, "assistant", context)
  // A synthetic message carries the text of an API error. No model wrote it.
  if (model === "<synthetic>") return signals
  if (id === ids.root) return usage && messageId ? bookMessage(ids, messageId, tokensOf(usage)) : signals
  signals.push({ type: "describe", id, model })
  // Output tokens are still the opening placeholder, and not every message is forwarded.
  if (usage) signals.push({ type: "call", id, messageId: messageId ?? null, tokens: tokensOf(usage), exact: false })
  return signals
})

/** A server tool adds input during a request, which then cannot be matched to its own forwarded message. */
const isOnePass = ({ server_tool_use: uses, iterations }: Usage): boolean =>
  !(isRecord(uses) && Object.values(uses).some(Boolean)) && !(Array.isArray(iterations) && iterations.length > 1)

function readAgentResult(callId: string, result: AgentResult, { ids, threadId: parentId }: Context): Array<Signal> {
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
  // Only a hint: a failed child's result can say "completed".
  const signals: Array<Signal> = [
    { type: "hint", id, run, source: "call_returned", status: "completed", result: text },
    { type: "output", id, run, passive: true, toolCalls: result.totalToolUseCount, contextTokens: result.totalTokens },
  ]
  if (usage && isOnePass(usage)) {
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

const checkAgentResult = shapeChecker(AgentResult)

export const readUser = shapeHandler(Message, (line, context: Context): Reading => {
  const signals = [...readPrompt(line, context), ...itemsOf(line, "user", context)]
  const { tool_use_result: details } = line
  const result = isRecord(details) && "agentId" in details && "status" in details ? checkAgentResult(details) : null
  if (result instanceof WrongShape) return new WrongShape(`tool_use_result.${result.problem}`)
  const blocks = blocksOf(line).filter(({ type }) => type === "tool_result")
  if (blocks.length > 0 && context.threadId === context.ids.root) afterToolResult(context.ids)
  for (const { tool_use_id: callId, is_error: isError, content } of blocks) {
    if (!callId) continue
    // No `task_started` is to come for a call that has returned.
    context.ids.delete("launching", context.ids.get("description", callId))
    if (isError) signals.push(...readFailedCall(callId, content, context))
    else if (result !== null && blocks.length === 1) signals.push(...readAgentResult(callId, result, context))
  }
  return signals
})
