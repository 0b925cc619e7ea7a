import {
  type Fields,
  fieldsOf,
  isRecord,
  type Memory,
  type Signal,
  textOf,
  type Translation,
  type Translator,
  type Wants,
} from "@agent-rollcall/core/adapter"
import { JSON_STRING, SKIM_LENGTH } from "@agent-rollcall/core/internal"
import { shapeHandler, skippedFrame, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { noteInitialize } from "./control.ts"
import { firstPromptOf, notePromptText } from "./facts.ts"
import { unheard } from "./hearing.ts"
import { type Context, Identities, isAgentTool, NO_WANTS, type Reading } from "./identities.ts"
import { contentText, readAssistant, spawnsIn } from "./messages.ts"
import { afterPrompt, atFirstSight, followPrompts, isPromptOwed, notePrompt } from "./next-turn.ts"
import { isQwens, unlessQwens } from "./lookalike.ts"
import { readUser } from "./returns.ts"
import { missingChildCounts, missingOwnCounts, readUnseenSpend } from "./spend.ts"
import { readList, readNotification, readProgress, readStarted, readUpdated } from "./tasks.ts"
import { noteFiring } from "./timers.ts"
import {
  hasEscaped,
  isHeldResult,
  isTurnHeld,
  notePromptTaken,
  openTurn,
  readGateNote,
  readInit,
  readResult,
} from "./turns.ts"
import { timeOf } from "./figures.ts"
import * as Wire from "./wire.ts"

const readRetry = shapeHandler(Wire.ToolProgress, ({ tool_name, subagent_retry: retry }, context: Context): Reading => {
  const { ids, threadId: id } = context
  if (id === ids.root || !isAgentTool(tool_name)) return []
  if (!retry) return [{ type: "output", id, passive: true, activity: null }]
  const activity = `Retrying (${retry.attempt} of ${retry.max_retries}): ${retry.error_category ?? "API error"}`
  return [{ type: "output", id, retrying: true, activity }]
})

const readRequest = shapeHandler(
  Wire.ControlRequest,
  ({ request_id: requestId, request }, context: Context): Reading => {
    const { ids, threadId: id } = context
    if (request.subtype !== "can_use_tool" && request.subtype !== "elicitation") return []
    ids.set("asker", requestId, id)
    const reason = request.subtype === "elicitation" || request.tool_name === "AskUserQuestion" ? "input" : "approval"
    const summary = [request.tool_name, request.description].filter(Boolean).join(": ")
    return [{ type: "wait", id, requestId, reason, callId: request.tool_use_id, summary }]
  },
)

function answered(requestId: string | undefined, ids: Identities): Array<Signal> {
  const id = ids.get("asker", requestId)
  return id === undefined || requestId === undefined ? [] : [{ type: "unwait", id, requestId }]
}

function readPromptState(frame: unknown, { ids }: Context): Reading {
  const { command_uuid: id, state } = fieldsOf(frame)
  if (typeof id === "string") notePrompt(id, state === "queued", ids)
  noteFiring(fieldsOf(frame), ids)
  notePromptTaken(fieldsOf(frame), ids)
  return []
}

const READERS = new Map<string, (frame: unknown, context: Context) => Reading>([
  ["system/init", readInit],
  ["system/task_started", readStarted],
  ["system/task_progress", readProgress],
  ["system/task_updated", readUpdated],
  ["system/task_notification", readNotification],
  ["system/background_tasks_changed", readList],
  ["assistant", readAssistant],
  ["user", readUser],
  ["tool_progress", readRetry],
  ["result", readResult],
  ["command_lifecycle", readPromptState],
  ["control_request", readRequest],
  ["control_cancel_request", shapeHandler(Wire.ControlCancel, ({ request_id }, { ids }) => answered(request_id, ids))],
])

/** A call that is not yet tied to a child stands for that child, so that its frames are foreign, never the root's. */
function ownerOf(frame: Fields, ids: Identities): string {
  const taskId = frame.type === "system" ? textOf(frame.task_id) : undefined
  if (taskId !== undefined) return ids.get("owner", taskId) ?? taskId
  const request = fieldsOf(frame.request)
  const callId = textOf(frame.parent_tool_use_id)
  const agentId =
    textOf(frame.agent_id) ??
    textOf(fieldsOf(frame.subagent_retry).agent_id) ??
    textOf(request.agent_id) ??
    (request.subtype === "hook_callback" ? textOf(fieldsOf(request.input).agent_id) : undefined)
  if (agentId !== undefined) {
    if (callId !== undefined && ids.get("child", callId) === undefined) ids.set("child", callId, agentId)
    return agentId
  }
  if (callId === undefined) return ids.get("asker", textOf(frame.request_id)) ?? ids.root
  // The progress of a tool may name that tool's own call as its parent.
  const isRootsTool = frame.type === "tool_progress" && ids.getAll("rootCalls", ids.root).includes(callId)
  return ids.get("child", callId) ?? (isRootsTool ? ids.root : callId)
}

/** A child's messages name the call that first ran it, also in its later runs. */
const isOfUnseenCall = ({ type, parent_tool_use_id: callId }: Fields, ids: Identities): boolean =>
  (type === "assistant" || type === "user") && typeof callId === "string" && ids.get("child", callId) === undefined

const DELTA = new RegExp(
  String.raw`^\{"type":"stream_event","event":\{"type":"content_block_delta","index":(?:0|[1-9]\d*),` +
    String.raw`"delta":\{"type":"\w+","\w+":${JSON_STRING}\}\},"session_id":"([\w-]+)","parent_tool_use_id":null` +
    String.raw`(?:,"(?:uuid|api_message_id)":"[\w-]+")*\}$`,
)

interface Memories {
  readonly shared: Memory
  readonly local: Memory
}

/** For a connection whose conversation is known before its first frame. Returns the id of its root. */
export function expectSession({ shared, local }: Memories, sessionId: string): string {
  const root = shared.get(`session:${sessionId}`) ?? sessionId
  local.set("root", root)
  local.set("cleared", root)
  return root
}

export function openTranslator({ shared, local }: Memories, wants: Wants = NO_WANTS): Translator {
  // After a restore this is the saved connection's root, until a frame shows which conversation this one carries.
  let ids = new Identities(shared, local.get("root") ?? "")
  let session: string | undefined
  const isPrompted = (): boolean => isPromptOwed(local)

  /** `/clear` changes the session id, and the root stays. */
  function enter(sessionId: string): Signal {
    const known = shared.get(`session:${sessionId}`)
    if (session === undefined) {
      ids = new Identities(shared, known ?? local.get("cleared") ?? sessionId)
      // That was another connection's gate.
      ids.delete("gateShut", ids.root)
    }
    if (known === undefined) local.delete("cleared")
    session = sessionId
    shared.set(`session:${sessionId}`, ids.root)
    local.set("root", ids.root)
    return sessionId === ids.root ? { type: "root", id: sessionId } : { type: "root", id: ids.root, alias: sessionId }
  }

  function translate(frame: unknown): Translation {
    if (!isRecord(frame)) return { threadId: null, signals: [], problem: "This line is JSON, but not an object." }
    const sessionId = textOf(frame.session_id)
    const wasUnnamed = ids.root === ""
    const entered = sessionId === undefined || sessionId === session ? undefined : enter(sessionId)
    if (frame.type === "conversation_reset") {
      local.set("cleared", ids.root)
      if (ids.addRecent("booked", ids.root, textOf(frame.uuid) ?? `reset:${sessionId}`)) ids.set("reset", ids.root)
    }
    const isRequest = frame.type === "control_request"
    const isOfThread = sessionId !== undefined || isRequest || frame.type === "control_cancel_request"
    const kind = kindOf(frame)
    const reader = READERS.get(kind)
    const isJoinedLate = wants.thoughts && isOfUnseenCall(frame, ids)
    const threadId = isOfThread || reader !== undefined ? ownerOf(frame, ids) : ""
    if (threadId === "") return { threadId: null, signals: [], isRequest, spawns: spawnsIn(frame) }
    const context: Context = { ids, threadId, isPrompted, wants, local, withheld: undefined }
    const escaped = threadId === ids.root && hasEscaped(frame, ids) ? openTurn(ids.get("turn", ids.root), ids) : []
    const isOfHeldTurn = kind === "result" ? isHeldResult(frame, ids) : kind === "system/init" && isTurnHeld(ids)
    const unseen = readUnseenSpend(frame, context)
    const reading = reader?.(frame, context) ?? []
    const { signals, problem } =
      reading instanceof WrongShape ? skippedFrame(kind, reading) : { signals: reading, problem: undefined }
    // Only its `task_started` tells that a task is a shell, and whose.
    const owner = kind === "system/task_started" ? ownerOf(frame, ids) : threadId
    const opening = entered === undefined ? [] : [entered]
    if (entered !== undefined && wasUnnamed)
      opening.push(...firstPromptOf(ids.root, local), ...atFirstSight(ids.root, local))
    if (isJoinedLate) opening.push(...unheard(threadId, context))
    const following = problem === undefined && !isOfHeldTurn ? followPrompts(kind, frame, ids.root, local) : []
    return {
      threadId: owner,
      isRequest,
      problem: problem ?? missingOwnCounts(frame) ?? missingChildCounts(frame.tool_use_result),
      spawns: spawnsIn(frame),
      withheld: context.withheld,
      at: timeOf(frame),
      signals: [...opening, ...escaped, ...unseen, ...signals, ...following],
    }
  }

  return {
    translate: unlessQwens(translate, local),
    sent(frame) {
      const { type, message, request, response } = fieldsOf(frame)
      if (type === "rollcall_note") return readGateNote(fieldsOf(frame), ids)
      if (type === "user") {
        const title = notePromptText(contentText(fieldsOf(message).content), ids.root, local)
        return [...afterPrompt(fieldsOf(frame), ids.root, local), ...title]
      }
      if (type === "control_request" && isRecord(request) && request.subtype === "initialize")
        noteInitialize(request, local)
      return type === "control_response" ? answered(textOf(fieldsOf(response).request_id), ids) : []
    },
    skim(text) {
      const sessionId = text.length > SKIM_LENGTH ? undefined : DELTA.exec(text)?.[1]
      return sessionId === undefined || sessionId !== session ? undefined : { threadId: ids.root, signals: [] }
    },
  }
}

const kindOf = ({ type, subtype }: Fields): string =>
  type === "system" ? `system/${textOf(subtype)}` : `${textOf(type)}`

export function detect(frame: unknown): boolean {
  const { type, session_id: sessionId, response, request } = fieldsOf(frame)
  if (isQwens(fieldsOf(frame))) return false
  if (type === "control_response") return isRecord(response)
  if (type === "control_request") return isRecord(request)
  const types: ReadonlyArray<unknown> = ["system", "assistant", "user", "result", "stream_event"]
  return typeof sessionId === "string" && types.includes(type)
}
