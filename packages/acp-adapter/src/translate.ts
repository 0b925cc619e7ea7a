// Sorts JSON-RPC frames, in both directions, and ties responses to their requests.

import {
  type Fields,
  fieldsOf,
  isRecord,
  type Signal,
  type SpawnSign,
  textOf,
  type Translation,
  type Translator,
  type Wants,
} from "@agent-rollcall/core/adapter"
import { shapeChecker, skippedFrame, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { type Context, isRootSession, keyOf, type Memories, nextNumber, runKeyOf, take } from "./context.ts"
import { modelIn, placeIn } from "./facts.ts"
import { contentText } from "./items.ts"
import { unseenSpend } from "./outcome.ts"
import { relayedIn } from "./relayed.ts"
import { isRpcId, onAgentRequest, onRequestOver, type RequestId } from "./requests.ts"
import {
  beginTurn,
  inferredRoot,
  isInTurn,
  namedRoot,
  noteApp,
  onPromptResponse,
  promptedRoot,
  seesApp,
} from "./roots.ts"
import { tellsOwnState } from "./states.ts"
import { isRetold, OF_A_CHILD, UPDATES } from "./updates.ts"
import { Notification } from "./wire.ts"

function isSpawn({ rawInput }: Fields): boolean {
  const input = fieldsOf(rawInput)
  return (input.subagent_type ?? input.subagentType) !== undefined && !input.resume && !input.task_id
}

/** What looks like a spawn. It is loose on purpose, so that it also sees the agents that announce no child. */
function spawnsIn(params: unknown): Array<SpawnSign> | undefined {
  const update = fieldsOf(fieldsOf(params).update)
  const callId = textOf(update.toolCallId)
  const kind = textOf(update.sessionUpdate) ?? ""
  if (/sub_?agent/i.test(kind)) {
    const id = textOf(update.sessionId ?? update.subagentSessionId ?? update.childSessionId) ?? callId ?? kind
    return [
      { id, state: "called" },
      { id, state: "returned" },
    ]
  }
  if (callId === undefined) return undefined
  // A call that failed or was cancelled may have had a child all the same.
  const ended: Array<SpawnSign> = update.status === "completed" ? [{ id: callId, state: "returned" }] : []
  return isSpawn(update) ? [{ id: callId, state: "called" }, ...ended] : ended
}

const NOTHING: Translation = { threadId: null, signals: [] }
const checkNotification = shapeChecker(Notification)

export function detect(frame: unknown): boolean {
  if (!isRecord(frame)) return false
  if (frame.method === "session/update" || frame.method === "session/request_permission") return true
  // MCP's version is a date.
  return frame.jsonrpc === "2.0" && typeof fieldsOf(frame.result).protocolVersion === "number"
}

function onUpdate(params: unknown, memories: Memories): Translation {
  const checked = checkNotification(params)
  if (checked instanceof WrongShape) {
    return { threadId: textOf(fieldsOf(params).sessionId) ?? null, ...skippedFrame("session/update", checked) }
  }
  const { sessionId: id, update } = checked
  const kind = update.sessionUpdate
  const context = { ...memories, id }
  // A bare registration may come out of its place, so it says nothing of who its parent is.
  const isBare = kind === "subagent_update" && !fieldsOf(update).state && relayedIn(update) === undefined
  const root = isBare ? [] : inferredRoot(context, kind)
  if (!OF_A_CHILD.has(kind) && isRetold(context)) return { threadId: id, signals: root }
  const signals = UPDATES.get(kind)?.(update, context) ?? []
  const spawns = spawnsIn(params)
  if (signals instanceof WrongShape) return { threadId: id, ...skippedFrame(kind, signals), signals: root, spawns }
  return { threadId: id, signals: [...root, ...signals], spawns }
}

function openedIn(cwd: string | undefined, context: Context): Array<Signal> {
  const root = namedRoot(context)
  return root.length === 0 ? [] : [...root, { type: "describe", id: context.id, cwd: placeIn(cwd, context) }]
}

function onResponse(frame: Fields, rpcId: RequestId, memories: Memories): Translation {
  const { local } = memories
  const result = fieldsOf(frame.result)
  const asked = take(local, keyOf("request", rpcId))
  const turn = take(local, keyOf("turn", rpcId))
  if (asked !== undefined && take(local, keyOf("load", rpcId)) !== undefined) local.delete(keyOf("loading", asked))
  const opened = textOf(result.sessionId)
  const cwd = take(local, keyOf("opensIn", rpcId))
  // The first model that is told stays, and the app may yet choose another. So it is told with the first prompt.
  const [model, session] = [modelIn(result), opened ?? asked]
  if (model !== undefined && session !== undefined) local.set(keyOf("model", session), model)
  if (opened !== undefined) return { threadId: opened, signals: openedIn(cwd, { ...memories, id: opened }) }
  if (asked !== undefined) {
    return { threadId: asked, signals: turn ? onPromptResponse(frame, turn, { ...memories, id: asked }) : [] }
  }
  const id = "stopReason" in result && !seesApp(memories) ? promptedRoot(memories) : undefined
  if (id === undefined) return NOTHING
  return { threadId: id, signals: onPromptResponse(frame, undefined, { ...memories, id }) }
}

function translate(frame: unknown, memories: Memories): Translation {
  if (!isRecord(frame)) return NOTHING
  const { id, method } = frame
  if (typeof method !== "string") return isRpcId(id) ? onResponse(frame, id, memories) : NOTHING
  if (method === "session/update") return onUpdate(frame.params, memories)
  const params = fieldsOf(frame.params)
  if (method === "$/cancel_request") {
    const signals = onRequestOver(params.requestId, memories)
    return { threadId: signals[0]?.id ?? null, signals }
  }
  const threadId = textOf(params.sessionId) ?? null
  if (!isRpcId(id)) return { threadId, signals: [], spawns: spawnsIn(params) }
  const signals = threadId === null ? [] : onAgentRequest(id, method, params, { ...memories, id: threadId })
  return { threadId, signals, isRequest: true }
}

function onPrompt(rpcId: RequestId, blocks: unknown, context: Context): Array<Signal> {
  const { local, id } = context
  const root = namedRoot(context)
  if (!isRootSession(context)) return []
  const prompt = Array.isArray(blocks) ? blocks.map(contentText).find(Boolean) : undefined
  root.push({ type: "describe", id, prompt, model: take(local, keyOf("model", id)) })
  // In v2 a prompt may join the work that is going on. An agent may then drop its model call, as Codex does.
  if (isInTurn(context) && tellsOwnState(context)) return [...root, unseenSpend(context)]
  const begun = beginTurn(context)
  local.set(keyOf("turn", rpcId), runKeyOf(context) ?? "")
  return [...root, ...begun]
}

function sent(frame: unknown, memories: Memories): Array<Signal> {
  const { local } = memories
  const { id: rpcId, method, params } = fieldsOf(frame)
  if (method === undefined) return onRequestOver(rpcId, memories)
  const { sessionId, replayFrom, prompt } = fieldsOf(params)
  const cwd = textOf(fieldsOf(params).cwd)
  const opensAnother = method === "session/new" || method === "session/fork"
  if (opensAnother && cwd !== undefined && isRpcId(rpcId)) local.set(keyOf("opensIn", rpcId), cwd)
  const id = textOf(sessionId)
  if (id === undefined || !isRpcId(rpcId) || local.get(keyOf("request", rpcId)) !== undefined) return []
  local.set(keyOf("request", rpcId), id)
  const context = { ...memories, id }
  if (method !== "session/prompt" && method !== "session/load" && method !== "session/resume") return []
  noteApp(memories)
  if (method === "session/prompt") return onPrompt(rpcId, prompt, context)
  if (method === "session/load" || replayFrom) {
    local.set(keyOf("load", rpcId), "")
    local.set(keyOf("loading", id), String(nextNumber(local, "loads")))
  }
  // Nothing tells what the session has spent before.
  return [...openedIn(cwd, context), unseenSpend(context)]
}

export function openTranslator({ shared, local }: Memories, wants?: Wants): Translator {
  const memories = { shared, local, wants }
  return { translate: (frame) => translate(frame, memories), sent: (frame) => sent(frame, memories) }
}
