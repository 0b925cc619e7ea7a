// What a session says and does: its messages and its tool calls. ACP never says that a message is over, so its chunks
// are joined until the session does something else.

import { isRecord, type Signal } from "@agent-rollcall/core/adapter"
import { type Context, isAtRest, isRootSession, joined, keyOf, nextNumber, parentOf, take } from "./context.ts"
import type { Chunk, Message, ToolCall, ToolChunk, ToolContent } from "./wire.ts"

/** `session` is a message from one session to another. */
export type Author = "agent" | "user" | "session"

export const contentText = (block: unknown): string =>
  isRecord(block) && block.type === "text" && typeof block.text === "string" ? block.text : ""

/** The text of the latest message that the agent wrote in this run, or else sent to its parent. */
export const lastWords = ({ local, id }: Context): string | undefined =>
  local.get(keyOf("said", id)) || local.get(keyOf("reported", id))

export function forgetWords({ local, id }: Context): void {
  for (const name of ["said", "saidIn", "reported"]) local.delete(keyOf(name, id))
}

function betweenSessions(context: Context, messageId: string, itemId: string, text: string): Array<Signal> {
  const { local, id } = context
  const sender = local.get(keyOf("sender", id, messageId))
  const recipient = local.get(keyOf("recipient", id, messageId))
  const isOutgoing = sender === id || (recipient !== undefined && recipient !== id)
  const item = { kind: "text", id: itemId, role: isOutgoing ? "assistant" : "user", text } as const
  const signals: Array<Signal> = [{ type: "output", id, item, passive: true }]
  const [from, to] = isOutgoing ? [id, recipient] : [sender, id]
  if (from === undefined || to === undefined) return signals
  if (parentOf({ ...context, id: to }) === from) signals.push({ type: "describe", id: to, prompt: text })
  if (isOutgoing && parentOf(context) === to) local.set(keyOf("reported", id), text)
  return signals
}

/** Gives the open message as an item. */
export function flush(context: Context): Array<Signal> {
  const { local, shared, id } = context
  const open = take(local, keyOf("open", id))
  const text = take(local, keyOf("text", id))
  const isWhole = take(local, keyOf("whole", id)) !== undefined
  if (open === undefined || !text) return []
  const author = open.slice(0, open.indexOf(":"))
  const messageId = open.slice(author.length + 1)
  // A message that goes on after a break, or has no id, would otherwise pass for a repeat.
  const part = nextNumber(shared, keyOf("parts", id, messageId))
  const itemId = messageId !== "" && (part === 1 || isWhole) ? messageId : `${messageId}#${part}`
  if (author === "session") return betweenSessions(context, messageId, itemId, text)
  const role = author === "agent" ? "assistant" : "user"
  const output: Signal = { type: "output", id, item: { kind: "text", id: itemId, role, text }, passive: true }
  if (author === "user") return [{ type: "describe", id, prompt: text }, output]
  const goesOn = messageId !== "" && !isWhole && local.get(keyOf("saidIn", id)) === messageId
  local.set(keyOf("said", id), joined(goesOn ? (local.get(keyOf("said", id)) ?? "") : "", text))
  local.set(keyOf("saidIn", id), messageId)
  return [output]
}

function turnTo(context: Context, author: Author, messageId: string): Array<Signal> {
  const key = keyOf("open", context.id)
  const open = `${author}:${messageId}`
  if (context.local.get(key) === open) return []
  const signals = flush(context)
  context.local.set(key, open)
  return signals
}

export function onChunk(author: Author, { messageId, content }: Chunk, context: Context): Array<Signal> {
  const signals = turnTo(context, author, messageId ?? "")
  const key = keyOf("text", context.id)
  context.local.set(key, joined(context.local.get(key) ?? "", contentText(content)))
  return signals
}

/** An upsert: a field that is left out keeps its value, and null clears it. */
export function onMessage(author: Author, message: Message, context: Context): Array<Signal> {
  const { local, id } = context
  const { messageId, content, senderSessionId: sender, recipientSessionId: recipient } = message
  for (const [name, value] of Object.entries({ sender, recipient })) {
    if (value === null) local.delete(keyOf(name, id, messageId))
    else if (value !== undefined) local.set(keyOf(name, id, messageId), value)
  }
  if (content === undefined) return []
  const signals = turnTo(context, author, messageId)
  const text = (content ?? []).map(contentText).reduce(joined, "")
  local.set(keyOf("text", id), text)
  local.set(keyOf("whole", id), "")
  if (local.get(keyOf("saidIn", id)) === messageId) local.set(keyOf("said", id), text)
  // A prompt should show at once, and seldom grows.
  return author === "agent" || text === "" ? signals : [...signals, ...flush(context)]
}

const ENDS = new Set(["completed", "failed", "cancelled"])

const textIn = ({ content }: ToolContent): string => contentText(content)

function printed(raw: unknown): string {
  if (raw === null || typeof raw === "string") return raw ?? ""
  try {
    return JSON.stringify(raw)
  } catch {
    return "[nested too deep to print]"
  }
}

/** v2 has no `tool_call`: its first update begins the call. */
export function onToolCall(call: ToolCall, context: Context): Array<Signal> {
  const { local, id } = context
  const { toolCallId, status, content, rawOutput } = call
  const [contentKey, rawKey] = [keyOf("content", id, toolCallId), keyOf("raw", id, toolCallId)]
  const passive = isAtRest(context) || isRootSession(context)
  const signals: Array<Signal> = []
  const name = call.name ?? call.title
  if (name) {
    const item = { kind: "tool_call", id: toolCallId, name, input: call.rawInput ?? null } as const
    signals.push(...flush(context), { type: "output", id, item, activity: call.title ?? name, passive })
  }
  if (content !== undefined) local.set(contentKey, (content ?? []).map(textIn).reduce(joined, ""))
  if (rawOutput !== undefined) local.set(rawKey, joined("", printed(rawOutput)))
  if (!status || status === "pending") return signals

  // This is all that shows of the answer when only the agent's side is seen.
  const requestId = take(local, keyOf("askedFor", id, toolCallId))
  if (requestId !== undefined) signals.push({ type: "unwait", id, requestId })
  if (!ENDS.has(status)) return signals
  const [text, raw] = [take(local, contentKey), take(local, rawKey)]
  const item = {
    kind: "tool_result",
    id: toolCallId,
    output: text || raw || "",
    isError: status !== "completed",
  } as const
  return [...signals, { type: "output", id, item, activity: null, passive }]
}

export function onToolChunk({ toolCallId, content }: ToolChunk, { local, id }: Context): Array<Signal> {
  const key = keyOf("content", id, toolCallId)
  local.set(key, joined(local.get(key) ?? "", textIn(content)))
  return []
}
