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
import { dialectOf, doubtsAbout, learnFrom, noteOffer, OF_A_CHILD } from "./agent.ts"
import { onCall, ownerOf } from "./calls.ts"
import { afterLoad, onCancelSent, threadOfSession } from "./children.ts"
import {
  type Context,
  type Dialect,
  isRetold,
  isRootSession,
  keyOf,
  type Memories,
  nextNumber,
  runKeyOf,
  take,
} from "./context.ts"
import { modelIn, placeIn } from "./facts.ts"
import { contentText } from "./items.ts"
import { unseenSpend } from "./outcome.ts"
import { relayedIn } from "./relayed.ts"
import { callIn, isRpcId, onAgentRequest, onRequestOver, type RequestId } from "./requests.ts"
import { beginTurn, inferredRoot, isInTurn, namedRoot, noteApp, promptedRoot, seesApp } from "./roots.ts"
import { tellsOwnState } from "./states.ts"
import { endTurn } from "./turns.ts"
import { UPDATES } from "./updates.ts"
import { Notification } from "./wire.ts"

function isSpawn({ rawInput }: Fields): boolean {
  const input = fieldsOf(rawInput)
  return (
    (input.subagent_type ?? input.subagentType ?? input.agent_type) !== undefined && !input.resume && !input.task_id
  )
}

/** What looks like a spawn. It is loose on purpose, so that it also sees the agents that announce no child. */
function spawnsIn(params: unknown, { dialect }: Memories): Array<SpawnSign> | undefined {
  const update = fieldsOf(fieldsOf(params).update)
  const callId = textOf(update.toolCallId)
  const kind = textOf(update.sessionUpdate) ?? ""
  if (/sub_?agent/i.test(kind)) {
    const id =
      textOf(update.sessionId ?? update.subagentSessionId ?? update.childSessionId ?? update.subagent_id) ??
      callId ??
      kind
    return [
      { id, state: "called" },
      { id, state: "returned" },
    ]
  }
  if (callId === undefined) return undefined
  // A call that failed or was cancelled may have had a child all the same, unless a dialect would have seen that.
  if (update.status === "failed" && dialect?.childIn !== undefined) return [{ id: callId, state: "refused" }]
  const ended: Array<SpawnSign> = update.status === "completed" ? [{ id: callId, state: "returned" }] : []
  return isSpawn(update) ? [{ id: callId, state: "called" }, ...ended] : ended
}

const NOTHING: Translation = { threadId: null, signals: [] }
const checkNotification = shapeChecker(Notification)

const GREETING_FIELDS = new Set(["protocolVersion", "agentInfo", "info", "capabilities", "authMethods", "_meta"])

export function detect(frame: unknown): boolean {
  if (!isRecord(frame)) return false
  if (frame.method === "session/update" || frame.method === "session/request_permission") return true
  const result = fieldsOf(frame.result)
  // MCP's version is a date. Copilot's own protocol has a number too, among other fields.
  if (frame.jsonrpc !== "2.0" || typeof result.protocolVersion !== "number") return false
  return "agentCapabilities" in result || Object.keys(result).every((field) => GREETING_FIELDS.has(field))
}

function onUpdate(params: unknown, memories: Memories): Translation {
  const checked = checkNotification(params)
  if (checked instanceof WrongShape) {
    return { threadId: textOf(fieldsOf(params).sessionId) ?? null, ...skippedFrame("session/update", checked) }
  }
  const { dialect } = memories
  const { update } = checked
  const kind = update.sessionUpdate
  const session = { ...memories, id: threadOfSession(checked.sessionId, memories) }
  // A bare registration may come out of its place, so it says nothing of who its parent is.
  const isBare = kind === "subagent_update" && !fieldsOf(update).state && relayedIn(update) === undefined
  const root = isBare || dialect?.childrenAreSessions ? [] : inferredRoot(session, kind)
  const [context, found] = ownerOf(update, session)
  const { id } = context
  const before = [...root, ...found, ...(dialect?.read?.("session/update", fieldsOf(params), context) ?? [])]
  if (dialect?.isAside?.(update)) return { threadId: id, signals: before }
  if (!OF_A_CHILD.has(kind) && isRetold(context)) {
    return { threadId: id, signals: [...before, ...onCall(update, context)] }
  }
  const signals = UPDATES.get(kind)?.(update, context) ?? []
  const spawns = spawnsIn(params, memories)
  if (signals instanceof WrongShape) return { threadId: id, ...skippedFrame(kind, signals), signals: before, spawns }
  return { threadId: id, signals: [...before, ...signals, ...onCall(update, context)], spawns }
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
  const isLoaded = asked !== undefined && take(local, keyOf("load", rpcId)) !== undefined
  const lost = isLoaded ? afterLoad({ ...memories, id: asked }) : []
  if (isLoaded) local.delete(keyOf("loading", asked))
  const opened = textOf(result.sessionId)
  const cwd = take(local, keyOf("opensIn", rpcId))
  // The first model that is told stays, and the app may yet choose another. So it is told with the first prompt.
  const [model, session] = [modelIn(result), opened ?? asked]
  if (model !== undefined && session !== undefined) local.set(keyOf("model", session), model)
  if (opened !== undefined)
    return { threadId: opened, signals: [...openedIn(cwd, { ...memories, id: opened }), ...lost] }
  if (asked !== undefined) {
    return { threadId: asked, signals: turn ? endTurn(frame, turn, { ...memories, id: asked }) : lost }
  }
  const id = "stopReason" in result && !seesApp(memories) ? promptedRoot(memories) : undefined
  if (id === undefined) return NOTHING
  return { threadId: id, signals: endTurn(frame, undefined, { ...memories, id }) }
}

function translate(frame: unknown, memories: Memories): Translation {
  if (!isRecord(frame)) return NOTHING
  const { id } = frame
  if (typeof frame.method !== "string") return isRpcId(id) ? onResponse(frame, id, memories) : NOTHING
  const readdressed = memories.dialect?.readdress?.(frame.method, fieldsOf(frame.params))
  const [method, body] = readdressed ?? [frame.method, frame.params]
  if (method === "session/update") return onUpdate(body, memories)
  const params = fieldsOf(body)
  if (method === "$/cancel_request") {
    const signals = onRequestOver(params.requestId, memories)
    return { threadId: signals[0]?.id ?? null, signals }
  }
  const sessionId = textOf(params.sessionId)
  if (sessionId === undefined) {
    const root = promptedRoot(memories)
    const signals =
      root === undefined ? [] : (memories.dialect?.read?.(method, params, { ...memories, id: root }) ?? [])
    return { threadId: null, signals, ...(isRpcId(id) ? { isRequest: true } : { spawns: spawnsIn(params, memories) }) }
  }
  const [context, found] = ownerOf(callIn(params), { ...memories, id: threadOfSession(sessionId, memories) })
  const signals = [...found, ...(memories.dialect?.read?.(method, params, context) ?? [])]
  if (!isRpcId(id)) return { threadId: context.id, signals, spawns: spawnsIn(params, memories) }
  return {
    threadId: context.id,
    signals: [...signals, ...onAgentRequest(id, method, params, context)],
    isRequest: true,
  }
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
  if (method === "initialize") noteOffer(fieldsOf(params), memories)
  const id = textOf(sessionId)
  if (method === "session/cancel" && id !== undefined) return onCancelSent({ ...memories, id })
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

export function openTranslator(
  dialects: ReadonlyArray<Dialect>,
  { shared, local }: Memories,
  wants?: Wants,
): Translator {
  const memories = (): Memories => ({ shared, local, wants, dialect: dialectOf(local, dialects) })
  return {
    translate(frame) {
      const learnt = isRecord(frame) ? learnFrom(frame, { shared, local }, dialects) : []
      const translation = translate(frame, memories())
      const doubts = doubtsAbout(translation.signals, { shared, local })
      if (learnt.length + doubts.length === 0) return translation
      return { ...translation, signals: [...learnt, ...translation.signals, ...doubts] }
    },
    sent(frame) {
      const signals = sent(frame, memories())
      return [...signals, ...doubtsAbout(signals, { shared, local })]
    },
  }
}
