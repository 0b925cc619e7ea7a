// What a session says and does: its messages and its tool calls. ACP never says that a message is over, so its chunks
// are joined until the session does something else.

import { type DeltaSignal, fieldsOf, isRecord, type Signal, textOf } from "@agent-rollcall/core/adapter"
import {
  type Context,
  isAtRest,
  isRootSession,
  joined,
  keyOf,
  loadOf,
  MOST_CHARACTERS,
  parentOf,
  take,
} from "./context.ts"
import { CALL_ENDS, onCallAsWork, takePrinted } from "./tasks.ts"
import type { Chunk, Message, ToolCall, ToolChunk, ToolContent } from "./wire.ts"

/** `session` is a message from one session to another. */
export type Author = "agent" | "user" | "session" | "thought"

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

/** Thoughts are counted apart, so that a message has one id whether or not they are wanted. */
const partsKey = ({ id }: Context, author: string, messageId: string): string =>
  keyOf(author === "thought" ? "thoughts" : "parts", id, messageId)

/** The item that the open message will be. One that goes on after a break, or has no id, must not pass for a repeat. */
function nextItem(context: Context, author: string, messageId: string): { part: number; itemId: string } {
  const part = Number(context.shared.get(partsKey(context, author, messageId)) ?? 0) + 1
  const isWhole = context.local.get(keyOf("whole", context.id)) !== undefined
  const itemId = messageId !== "" && (part === 1 || isWhole) ? messageId : `${messageId}#${part}`
  return { part, itemId: author === "thought" ? `thought:${itemId}` : itemId }
}

export const flushThought = (context: Context): Array<Signal> =>
  context.local.get(keyOf("open", context.id))?.startsWith("thought:") ? flush(context) : []

/** Gives all that is open as items. */
export const flush = (context: Context): Array<Signal> => [...heldResult(context), ...closeMessage(context)]

function closeMessage(context: Context): Array<Signal> {
  const { local, shared, id } = context
  const open = take(local, keyOf("open", id))
  const text = take(local, keyOf("text", id))
  if (open === undefined) return []
  const author = open.slice(0, open.indexOf(":"))
  const messageId = open.slice(author.length + 1)
  const { part, itemId } = nextItem(context, author, messageId)
  const isWhole = take(local, keyOf("whole", id)) !== undefined
  if (!text) return []
  shared.set(partsKey(context, author, messageId), String(part))
  if (author === "thought") {
    return context.wants?.thoughts ? [{ type: "thought", id, item: { kind: "reasoning", id: itemId, text } }] : []
  }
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

const DELTA_KINDS = new Map<Author, DeltaSignal["kind"]>([
  ["agent", "text"],
  ["thought", "reasoning"],
])

function deltaOf(author: Author, messageId: string, text: string, context: Context): Array<Signal> {
  const kind = context.wants?.deltas ? DELTA_KINDS.get(author) : undefined
  if (kind === undefined || text === "") return []
  return [{ type: "delta", id: context.id, kind, itemId: nextItem(context, author, messageId).itemId, text }]
}

/** An item holds only text, and only so much. */
const lossIn = (blocks: ReadonlyArray<Chunk["content"]>, text: string, { id }: Context): Array<Signal> =>
  text.length >= MOST_CHARACTERS || blocks.some(({ type }) => type !== "text") ? [{ type: "unheard", id }] : []

export function onChunk(author: Author, { messageId, content }: Chunk, context: Context): Array<Signal> {
  const signals = turnTo(context, author, messageId ?? "")
  const key = keyOf("text", context.id)
  const [before, more] = [context.local.get(key) ?? "", contentText(content)]
  const text = joined(before, more)
  context.local.set(key, text)
  const added = more.slice(0, text.length - before.length)
  return [...signals, ...lossIn([content], text, context), ...deltaOf(author, messageId ?? "", added, context)]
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
  const before = local.get(keyOf("text", id)) ?? ""
  local.set(keyOf("text", id), text)
  local.set(keyOf("whole", id), "")
  if (author !== "thought" && local.get(keyOf("saidIn", id)) === messageId) local.set(keyOf("said", id), text)
  signals.push(...lossIn(content ?? [], text, context))
  if (text.startsWith(before)) signals.push(...deltaOf(author, messageId, text.slice(before.length), context))
  // A prompt should show at once, and seldom grows.
  return DELTA_KINDS.has(author) || text === "" ? signals : [...signals, ...flush(context)]
}

const textIn = ({ content }: ToolContent): string => contentText(content)

function printed(raw: unknown): string {
  if (raw === null || typeof raw === "string") return raw ?? ""
  try {
    return JSON.stringify(raw)
  } catch {
    return "[nested too deep to print]"
  }
}

export function answeredFor(callId: string, { local, id }: Context): Array<Signal> {
  const requestId = take(local, keyOf("askedFor", id, callId))
  return requestId === undefined ? [] : [{ type: "unwait", id, requestId }]
}

/** v2 has no `tool_call`: its first update begins the call. */
export function onToolCall(call: ToolCall, context: Context): Array<Signal> {
  const { local, id } = context
  const { toolCallId, status, content, rawOutput } = call
  const [contentKey, rawKey] = [keyOf("content", id, toolCallId), keyOf("raw", id, toolCallId)]
  const passive = isAtRest(context) || isRootSession(context)
  const signals = onCallAsWork(call, context)
  const name = call.name ?? call.title
  if (name) {
    const item = { kind: "tool_call", id: toolCallId, name, input: call.rawInput ?? null } as const
    signals.push(...flush(context), { type: "output", id, item, activity: call.title ?? name, passive })
  }
  if (content !== undefined) local.set(contentKey, (content ?? []).map(textIn).reduce(joined, ""))
  if (rawOutput !== undefined) local.set(rawKey, joined("", printed(rawOutput)))
  const terminalKey = keyOf("terminal", id, toolCallId)
  const terminalId = textOf(content?.find(({ type }) => type === "terminal")?.terminalId)
  if (terminalId !== undefined) local.set(terminalKey, terminalId)
  // v1 has no update for a terminal, and codex-acp sends what one prints here.
  const meta = fieldsOf(call._meta)
  const printedMore = textOf(fieldsOf(meta.terminal_output_delta ?? meta.terminal_output).data)
  const printedKey = keyOf("printedBy", id, toolCallId)
  if (printedMore !== undefined) local.set(printedKey, joined(local.get(printedKey) ?? "", printedMore))
  if (meta.terminal_exit) signals.push(...heldResult(context))
  if (!status || status === "pending") return signals

  // This is all that shows of the answer when only the agent's side is seen.
  signals.push(...answeredFor(toolCallId, context))
  if (!CALL_ENDS.has(status)) return signals
  const [text, raw, inMeta] = [take(local, contentKey), take(local, rawKey), take(local, printedKey)]
  const terminal = take(local, terminalKey)
  const inTerminal = terminal === undefined ? "" : takePrinted(context, terminal)
  const [output, isError] = [text || raw || inTerminal || inMeta || "", status !== "completed"]
  if (output !== "" || terminal === undefined || loadOf(context) === undefined) {
    return [...signals, ...resultOf(toolCallId, output, isError, context)]
  }
  signals.push(...heldResult(context))
  local.set(keyOf("held", id), JSON.stringify({ toolCallId, terminal, isError }))
  return signals
}

function resultOf(callId: string, output: string, isError: boolean, context: Context): Array<Signal> {
  const item = { kind: "tool_result", id: callId, output, isError } as const
  const passive = isAtRest(context) || isRootSession(context)
  return [...lossIn([], output, context), { type: "output", id: context.id, item, activity: null, passive }]
}

/** A load may tell the end of a call ahead of what its terminal printed. Its result waits for that, or the next item. */
export function heldResult(context: Context): Array<Signal> {
  const held = take(context.local, keyOf("held", context.id))
  if (held === undefined) return []
  const { toolCallId, terminal, isError } = fieldsOf(JSON.parse(held))
  const inMeta = take(context.local, keyOf("printedBy", context.id, String(toolCallId)))
  return resultOf(
    String(toolCallId),
    takePrinted(context, String(terminal)) || (inMeta ?? ""),
    isError === true,
    context,
  )
}

export function onToolChunk({ toolCallId, content }: ToolChunk, { local, id, wants }: Context): Array<Signal> {
  const key = keyOf("content", id, toolCallId)
  const text = textIn(content)
  local.set(key, joined(local.get(key) ?? "", text))
  return wants?.deltas ? [{ type: "delta", id, kind: "tool_result", itemId: toolCallId, text }] : []
}
