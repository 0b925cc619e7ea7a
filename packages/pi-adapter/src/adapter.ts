// Reads `pi --mode rpc` and `--mode json`, where the example extension's `subagent` tool runs each child as a process.

import { fieldsOf, textOf } from "@agent-rollcall/core/adapter"
import type { Adapter, Fields, Memory, Signal, Translation, Wants } from "@agent-rollcall/core/adapter"

type Signals = Iterable<Signal>
/** For the reading of one frame. `at` becomes the time of the latest message in it that is new. */
type Context = { root: string; local: Memory; shared: Memory; wants: Wants | undefined; at?: number }

const EVENTS = /^(?:agent_start|agent_settled|message_start|message_end|compaction_end|tool_execution_\w+)$/
const KNOWN_TOOLS = /^(?:subagent|read|bash|powershell|edit|write|grep|find|ls)$/

const listOf = (value: unknown): Array<Fields> => (Array.isArray(value) ? value.map(fieldsOf) : [])
const amountOf = (value: unknown): number => (typeof value === "number" && value > 0 && value < 1e13 ? value : 0)
const countOf = (value: unknown): number => Math.floor(amountOf(value))
const textsIn = (blocks: unknown, field: string) => listOf(blocks).flatMap((block) => textOf(block[field]) ?? [])
const textIn = (content: unknown): string => textOf(content) ?? textsIn(content, "text").join("\n")

/** A child has one run. With a key for it, a frame that comes late or twice cannot begin another. */
const run = { key: "only", sorts: false }

const childrenOf = (id: string, { local }: Context): Array<string> => JSON.parse(local.get(`children:${id}`) ?? "[]")

/** Models choose the ids of calls. One that another thread has used gets its caller's id before it. */
function idOf(parentId: string, callId: string, { shared }: Context): string {
  if (shared.get(callId) === undefined) shared.set(callId, parentId)
  return shared.get(callId) === parentId ? callId : `${parentId}:${callId}`
}

function register(id: string, parentId: string, spawnCallId: string, job: Fields, context: Context): Signal {
  const siblings = childrenOf(parentId, context)
  if (!siblings.includes(id)) context.local.set(`children:${parentId}`, JSON.stringify([...siblings, id]))
  const [name, prompt, model, cwd] = [job.agent, job.task, job.model, job.cwd].map(textOf)
  return { type: "register", id, parentId, spawnCallId, name, role: name, prompt, model, cwd }
}

function* onCall(parentId: string, callId: string, tool: string, args: Fields, context: Context): Signals {
  // Another extension's tool may run agents in a way of its own.
  if (!KNOWN_TOOLS.test(tool)) yield { type: "describe", id: context.root, hidesChildren: true }
  // Pi refuses a call with more than one mode. A chain's later steps may never begin.
  const modes = [args.agent && args.task ? [args] : [], listOf(args.tasks), listOf(args.chain).slice(0, 1)]
  if (tool !== "subagent" || modes.filter((jobs) => jobs.length > 0).length > 1) return
  for (const [index, job] of modes.flat().entries()) {
    const id = idOf(parentId, callId, context) + (job === args ? "" : `:${index}`)
    yield register(id, parentId, callId, job, context)
    // Nothing more is heard of a grandchild until its call returns.
    if (parentId !== context.root) yield { type: "run", id, run }
  }
}

/** Each update has an entry for every child of the call, which repeats all that the child has said. */
function* onEntries(parentId: string, callId: string, details: unknown, context: Context): Signals {
  for (const [index, entry] of listOf(fieldsOf(details).results).entries()) {
    const id = idOf(parentId, callId, context) + (fieldsOf(details).mode === "single" ? "" : `:${index}`)
    yield register(id, parentId, callId, entry, context)
    if (entry.status === "running") yield { type: "run", id, run, rootTurnId: context.local.get("turn") }
    let read = Number(context.local.get(`read:${id}`) ?? 0)
    for (const message of listOf(entry.messages).slice(read)) yield* onChildMessage(id, `m${++read}`, message, context)
    context.local.set(`read:${id}`, String(read))
    yield* onStatus(id, entry, context)
  }
}

function* onStatus(id: string, entry: Fields, context: Context): Signals {
  // A child that failed may have the exit code 0, so only its status tells.
  const status = entry.status === "aborted" ? "interrupted" : entry.status
  if (status !== "completed" && status !== "failed" && status !== "interrupted") return
  yield { type: "report", id, run, status, error: status === "failed" ? textOf(entry.errorMessage) : null }
  // An abort takes the child's own children with it. After a crash they may work on.
  const theirs = status === "interrupted" ? status : "unknown"
  for (const child of childrenOf(id, context)) yield { type: "report", id: child, run, status: theirs, ifOpen: true }
}

function* onResult(parentId: string, callId: string, result: Fields, context: Context): Signals {
  yield* onEntries(parentId, callId, result.details, context)
  // A call that was refused has no entries to end its children.
  const isRefused = result.isError === true && listOf(fieldsOf(result.details).results).length === 0
  const [error, first] = [isRefused ? textIn(result.content) : null, idOf(parentId, callId, context)]
  const own = childrenOf(parentId, context).filter((id) => id === first || id.startsWith(`${first}:`))
  for (const id of own) yield { type: "report", id, run, status: isRefused ? "failed" : "unknown", error, ifOpen: true }
}

function* onChildMessage(id: string, key: string, message: Fields, context: Context): Signals {
  const { role, content, toolName, isError } = message
  const [text, callId] = [textIn(content), textOf(message.toolCallId)]
  const thought = context.wants?.thoughts && textsIn(content, "thinking").join("\n")
  if (thought) yield { type: "thought", id, item: { kind: "reasoning", id: key, text: thought } }
  if (text && (role === "user" || role === "assistant")) {
    yield { type: "output", id, run, item: { kind: "text", id: key, role, text } }
  }
  for (const { id: call, name, arguments: input } of listOf(content)) {
    if (typeof call !== "string" || typeof name !== "string") continue
    yield { type: "output", id, run, item: { kind: "tool_call", id: call, name, input } }
    yield* onCall(id, call, name, fieldsOf(input), context)
  }
  if (callId) {
    yield { type: "output", id, run, item: { kind: "tool_result", id: callId, output: text, isError: !!isError } }
    if (toolName === "subagent") yield* onResult(id, callId, message, context)
  }
  yield* onSpend(id, key, message, context)
}

function* onSpend(id: string, messageId: string, message: Fields, context: Context): Signals {
  const { role, timestamp, durationMs, stopReason } = message
  context.at = countOf(timestamp) + (role === "assistant" ? countOf(durationMs) : 0) || context.at
  if (role === "toolResult" && message.usage) yield { type: "gap", id, reason: "partly_reported" }
  if (role !== "assistant") return
  const usage = fieldsOf(message.usage)
  const cache = { cachedInputTokens: countOf(usage.cacheRead), cacheWriteTokens: countOf(usage.cacheWrite) }
  const parts = { hourCacheWriteTokens: countOf(usage.cacheWrite1h), reasoningTokens: countOf(usage.reasoning) }
  // Pi's input leaves out the cache, and Rollcall's includes it.
  const inputTokens = countOf(usage.input) + cache.cachedInputTokens + cache.cacheWriteTokens
  const tokens = { inputTokens, outputTokens: countOf(usage.output), ...cache, ...parts }
  const exact = inputTokens + tokens.outputTokens === usage.totalTokens
  // A cost of zero only says that Pi has no price for the model.
  const costUsd = amountOf(fieldsOf(usage.cost).total) || null
  if (stopReason === "error" || stopReason === "aborted") yield { type: "gap", id, reason: "call_abandoned" }
  yield { type: "call", id, messageId, tokens, exact, model: textOf(message.model), costUsd }
  yield { type: "output", id, passive: true, contextTokens: countOf(usage.totalTokens) }
}

function* onRootMessage(message: Fields, context: Context): Signals {
  const { root: id, local } = context
  const text = textIn(message.content)
  // A turn is known by the time of its prompt. Padded to one length, such keys sort.
  const [key, last] = [String(countOf(message.timestamp)).padStart(13, "0"), local.get("turn") ?? ""]
  if (message.role === "user" && key > last) {
    if (last) yield { type: "report", id, run: { key: last, sorts: true }, status: "completed", ifOpen: true }
    yield { type: "run", id, run: { key, sorts: true } }
    yield { type: "describe", id, prompt: text }
    local.set("turn", key)
  } else if (message.role === "assistant") {
    yield { type: "describe", id, model: textOf(message.model), effort: textOf(message.thinkingLevel) }
    if (text) yield { type: "output", id, item: { kind: "text", id: key, role: "assistant", text } }
    local.set("error", textOf(message.errorMessage) ?? "")
  } else if (message.toolName === "subagent" && typeof message.toolCallId === "string") {
    yield* onResult(id, message.toolCallId, message, context)
  }
  yield* onSpend(id, key, message, context)
}

function* onSettled({ aborted }: Fields, context: Context): Signals {
  const error = textOf(context.local.get("error"))
  yield { type: "report", id: context.root, status: aborted ? "interrupted" : error ? "failed" : "completed", error }
  // No child outlives its turn, so the last frame of one that is still open was lost, or is late.
  const children = childrenOf(context.root, context)
  for (const id of children) yield { type: "hint", id, run, source: "lost_sight", status: "unknown" }
  context.local.delete(`children:${context.root}`)
}

function* onFrame(frame: Fields, context: Context): Signals {
  const { type, toolName, isError } = frame
  const [id, callId] = [context.root, textOf(frame.toolCallId)]
  yield { type: "root", id }
  yield { type: "describe", id, cwd: textOf(frame.cwd), title: textOf(fieldsOf(frame.data).sessionName) }
  if (type === "agent_start") yield { type: "expect", id }
  // An extension may begin a turn with no prompt.
  if (type === "message_start" && fieldsOf(frame.message).role === "assistant") yield { type: "active", id }
  if (type === "message_end") yield* onRootMessage(fieldsOf(frame.message), context)
  if (type === "compaction_end") yield { type: "gap", id, reason: "partly_reported" }
  // After `agent_end` Pi may still retry, so only this ends the turn.
  if (type === "agent_settled") yield* onSettled(frame, context)
  if (callId === undefined) return
  if (type === "tool_execution_start") yield* onCall(id, callId, textOf(toolName) ?? "", fieldsOf(frame.args), context)
  else if (toolName !== "subagent") return
  if (type === "tool_execution_update") yield* onEntries(id, callId, fieldsOf(frame.partialResult).details, context)
  if (type === "tool_execution_end") yield* onResult(id, callId, { ...fieldsOf(frame.result), isError }, context)
}

function spawnsIn({ type, toolName, toolCallId: id, isError }: Fields): Translation["spawns"] {
  if (toolName !== "subagent" || typeof id !== "string") return undefined
  return [{ id, state: type !== "tool_execution_end" ? "called" : isError ? "refused" : "returned" }]
}

function translate(frame: Fields, { local, shared, wants }: Omit<Context, "root">): Translation {
  const { type, command } = frame
  // Only the answer to `get_state`, or the first line of `--mode json`, names the session.
  const session = textOf(command === "get_state" ? fieldsOf(frame.data).sessionId : type === "session" && frame.id)
  const isEvent = EVENTS.test(textOf(type) ?? "")
  const standIn = isEvent && (countOf(fieldsOf(frame.message).timestamp) || textOf(frame.toolCallId))
  const root = local.get("root") ?? session ?? (standIn ? `pi-${standIn}` : null)
  if (root === null || !(session || isEvent)) return { threadId: type === "response" ? null : root, signals: [] }
  local.set("root", root)
  const context: Context = { root, local, shared, wants }
  return { threadId: root, signals: [...onFrame(frame, context)], at: context.at, spawns: spawnsIn(frame) }
}

/** Reads the events of Pi, and the children of its example `subagent` extension. */
export const pi: Adapter = {
  name: "pi",
  detect(frame) {
    const { type, command, toolCallId, assistantMessageEvent } = fieldsOf(frame)
    if (type === "response") return command === "get_state"
    if (type === "message_update") return assistantMessageEvent !== undefined
    return type === "agent_settled" || (typeof toolCallId === "string" && EVENTS.test(textOf(type) ?? ""))
  },
  open: (memory, wants) => ({ translate: (frame) => translate(fieldsOf(frame), { ...memory, wants }) }),
}
