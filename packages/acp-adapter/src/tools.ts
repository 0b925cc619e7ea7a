import type { Signal } from "@agent-rollcall/core/adapter"
import { type Context, isAtRest, isRoot, joined, keyOf, take } from "./context.ts"
import { flush, contentText } from "./messages.ts"
import type { ToolCall, ToolChunk, ToolContent } from "./wire.ts"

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
  const passive = isAtRest(context) || isRoot(context)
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
