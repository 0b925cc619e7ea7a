// Messages and their blocks, and `assistant` lines: what a thread said, did and spent.

import {
  type Fields,
  fieldsOf,
  isRecord,
  type Item,
  type RunKey,
  type Signal,
  type SpawnSign,
  textOf,
  type Tokens,
} from "@agent-rollcall/core/adapter"
import { withParts } from "@agent-rollcall/core/internal"
import { shapeHandler } from "@agent-rollcall/core/internal/shapes"
import { noteCall, noteMessage } from "./endings.ts"
import { noteAgentCall, windowOf } from "./facts.ts"
import { hearReply } from "./hearing.ts"
import { type Context, isAgentTool, type Reading } from "./identities.ts"
import { noteMonitorCall } from "./shells.ts"
import { bookMessage } from "./spend.ts"
import { type StepList, thoughtIn } from "./thoughts.ts"
import { noteTimerCall } from "./timers.ts"
import { countOf } from "./figures.ts"
import { type Block, Message, type Usage } from "./wire.ts"

export const STOPPED_CALL = /^(?:\[Request interrupted|The user doesn't want to)/

export function tokensOf(usage: Usage): Tokens {
  const cachedInputTokens = usage.cache_read_input_tokens ?? 0
  const written = usage.cache_creation_input_tokens ?? 0
  const inputTokens = (usage.input_tokens ?? 0) + written + cachedInputTokens
  const outputTokens = usage.output_tokens ?? 0
  const forAnHour = written && Math.min(written, countOf(fieldsOf(usage.cache_creation).ephemeral_1h_input_tokens) ?? 0)
  const reasoning = Math.min(outputTokens, countOf(fieldsOf(usage.output_tokens_details).thinking_tokens) ?? 0)
  return withParts({ inputTokens, cachedInputTokens, outputTokens }, written, reasoning, forAnHour)
}

export function contentText(content: unknown): string {
  if (!Array.isArray(content)) return typeof content === "string" ? content : ""
  return content
    .map((part) => (isRecord(part) ? part.text : undefined))
    .filter((text) => typeof text === "string")
    .join("\n")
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

/** The items of a child's message. With a `plan`, its thoughts too. */
export function itemsIn(
  line: Message,
  role: "user" | "assistant",
  id: string,
  run: RunKey | undefined,
  plan: StepList | undefined,
): Array<Signal> {
  const signals: Array<Signal> = []
  blocksOf(line).forEach((block, index) => {
    const textId = `${line.uuid ?? `${line.message.id}:${(block.text ?? textOf(block.thinking))?.length}`}:${index}`
    const item = itemOf(block, role, textId)
    if (item !== undefined) signals.push(run ? { type: "output", id, run, item } : { type: "output", id, item })
    const thought = plan && thoughtIn(block, textId, plan)
    if (thought !== undefined) signals.push({ type: "thought", id, run, item: thought })
  })
  return signals
}

const planOf = ({ ids, threadId: id }: Context): StepList => ({
  get: () => JSON.parse(ids.get("steps", id) ?? "[]"),
  set: (steps) => ids.set("steps", id, JSON.stringify(steps)),
})

/** The root's own words are the app's business. */
export function itemsOf(line: Message, role: "user" | "assistant", context: Context): Array<Signal> {
  const { ids, threadId: id, wants } = context
  return id === ids.root ? [] : itemsIn(line, role, id, undefined, wants.thoughts ? planOf(context) : undefined)
}

export const readAssistant = shapeHandler(Message, (line, context: Context): Reading => {
  const { ids, threadId: id } = context
  for (const block of blocksOf(line)) {
    const { type, name, id: callId, input } = block
    if (type !== "tool_use" || !callId) continue
    if (!isAgentTool(name)) {
      if (id === ids.root) ids.addRecent("rootCalls", id, callId)
      else noteCall(id, block, ids)
      noteTimerCall(block, ids)
      noteMonitorCall(block, ids)
      continue
    }
    ids.set("caller", callId, id)
    ids.set("hasChildren", ids.root)
    noteAgentCall(callId, fieldsOf(input), ids)
    const description = isRecord(input) ? input.description : undefined
    if (typeof description !== "string") continue
    if (ids.get("child", callId) === undefined) ids.set("launching", description)
    ids.set("description", callId, description)
  }
  const { id: messageId, model, usage } = line.message
  const signals = itemsOf(line, "assistant", context)
  if (id !== ids.root) noteMessage(id, line, line.error ? contentText(line.message.content) : "", ids)
  // A synthetic message carries the text of an API error. No model wrote it.
  if (model === "<synthetic>") return signals
  if (id === ids.root)
    return usage && messageId ? bookMessage(ids, messageId, tokensOf(usage), model ?? undefined) : signals
  signals.push({ type: "describe", id, model, contextWindow: windowOf(id, model, ids) }, ...hearReply(line, context))
  // Output tokens are still the opening placeholder, and not every message is forwarded.
  if (usage)
    signals.push({ type: "call", id, messageId: messageId ?? null, tokens: tokensOf(usage), exact: false, model })
  return signals
})

// What looks like a spawn, live or saved. It is loose on purpose, so that it outlasts a change which the readers miss.

function isSpawn({ name, input }: Fields): boolean {
  const tool = textOf(name) ?? ""
  const { subagent_type: role, prompt, resume } = fieldsOf(input)
  return !resume && (isAgentTool(tool) || (role !== undefined && prompt !== undefined && !tool.startsWith("mcp__")))
}

function signOf(block: Fields): SpawnSign | undefined {
  const { id, tool_use_id: answered } = block
  if (typeof answered !== "string")
    return typeof id === "string" && isSpawn(block) ? { id, state: "called" } : undefined
  if (block.is_error !== true) return { id: answered, state: "returned" }
  // A call that was cut short may have had its child by then.
  return contentText(block.content).startsWith("[Request interrupted") ? undefined : { id: answered, state: "refused" }
}

export function spawnsIn({ message, toolUseResult }: Fields): Array<SpawnSign> | undefined {
  const { content } = fieldsOf(message)
  if (Array.isArray(content)) {
    let signs: Array<SpawnSign> | undefined
    for (const block of content) {
      const sign = signOf(fieldsOf(block))
      if (sign !== undefined) (signs ??= []).push(sign)
    }
    return signs
  }
  const id = textOf(fieldsOf(toolUseResult).agentId)
  return id === undefined
    ? undefined
    : [
        { id, state: "called" },
        { id, state: "returned" },
      ]
}
