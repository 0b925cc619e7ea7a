// Spend that no figure shows, and work that no item does. The gaps and the phases of a turn are shared with saved threads.

import { type Fields, fieldsOf, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { asText, jsonEntries } from "@agent-rollcall/core/internal"
import { type Context, isRecent, predates } from "./context.ts"
import type { Thread, Turn } from "./wire.ts"

export const abandoned = (id: string): Signal => ({ type: "gap", id, reason: "call_abandoned" })
export const unreported = (id: string): Signal => ({ type: "gap", id, reason: "partly_reported" })
export const unheard = (id: string): Signal => ({ type: "unheard", id })

/** A review runs in a thread of its own, whose usage is in nobody's figure. */
export const isReview = (itemType: unknown): boolean =>
  itemType === "enteredReviewMode" || itemType === "exitedReviewMode"

/**
 * Where a turn stands. `opening`: it has no prompt yet. `prompted`: its first call is under way. `answering`: a call has
 * begun to reason or write, and has no figure yet. `between`: the last call is over, and the next may have begun.
 */
export type CallPhase = "opening" | "prompted" | "answering" | "between" | "ended"

/** A message that waited for a tool is taken up as soon as that returns, before the next call. */
const TAKEN_UP_WITHIN_MS = 250

/** A user message makes Codex drop the call that is under way. `since`: when the last call or tool ended. */
export function dropsCall(phase: CallPhase, since: number | undefined, at: number | undefined): boolean {
  if (phase !== "between") return phase === "prompted" || phase === "answering"
  return since === undefined || at === undefined || at - since > TAKEN_UP_WITHIN_MS
}

// Follows a thread's model calls on the wire, to notice one that ends with no figure. Codex gives no error for it.

/** Snapshots hold this, so only add to it. */
interface Calls {
  phase: CallPhase
  turnId?: string | undefined
  /** The time of the latest frame. One from before it is a repeat. */
  at?: number | undefined
  /** When the last call or tool ended. */
  since?: number | undefined
  /** The turn's first and latest user message. */
  promptId?: string | undefined
  messageId?: string | undefined
  /** The latest item in which the model reasons or writes, and whether that is still open. */
  thoughtId?: string | undefined
  isThinking?: boolean | undefined
  /** A message of version 2 waits. Codex drops the call for it after the next reasoning or remark. */
  hasMail?: boolean | undefined
  compaction?: { readonly id: string | undefined; state: "begun" | "counted" | "over" } | undefined
  total?: string | undefined
  totalAt?: number | undefined
  /** Its history was asked for, with which Codex sends the total again. */
  isResent?: boolean | undefined
  /** Its first total came outside any turn that was heard, so it was at work before. */
  hasPast?: boolean | undefined
  /** How many times the connection had been made anew when this turn began. */
  reconnects?: string | undefined
}

const callsByThread = jsonEntries<Calls>("calls:")

/** With every field, so that all have one shape. */
const noCalls = (): Calls => ({
  phase: "opening",
  turnId: undefined,
  at: undefined,
  since: undefined,
  promptId: undefined,
  messageId: undefined,
  thoughtId: undefined,
  isThinking: undefined,
  hasMail: undefined,
  compaction: undefined,
  total: undefined,
  totalAt: undefined,
  isResent: undefined,
  hasPast: undefined,
  reconnects: undefined,
})

const load = ({ local }: Context, id: string): Calls | undefined => callsByThread.get(local, id)

const save = ({ local }: Context, id: string, calls: Calls): void => callsByThread.set(local, id, calls)

export function noteResent(context: Context, { id, turns }: Thread): void {
  const calls = Array.isArray(turns) && turns.length > 0 ? load(context, id) : undefined
  if (calls !== undefined) save(context, id, { ...calls, isResent: true })
}

/** Whether a frame of this time is older than one that the thread has had, and so a repeat. */
export const isBehind = (context: Context, id: string, at: number | undefined): boolean =>
  at !== undefined && at < (load(context, id)?.at ?? at)

/** Whether a turn that a response shows is the one that this connection has followed, and as far. */
export function wasHeard(context: Context, id: string, turn: Pick<Turn, "id" | "status">): boolean {
  const calls = load(context, id)
  return calls?.turnId === turn.id && (calls.phase === "ended" || turn.status === "inProgress")
}

export const hasUnheardPast = (context: Context, id: string): boolean => load(context, id)?.hasPast ?? false

export function isInTurn(context: Context, id: string): boolean {
  const calls = load(context, id)
  return calls?.turnId !== undefined && calls.phase !== "ended"
}

/** A handshake after the first shows that the app's connection had dropped. */
export function noteHandshake({ local }: Context): void {
  const count = local.get("handshakes")
  local.set("handshakes", String(Number(count ?? 0) + 1))
  if (count !== undefined) local.set("reconnects", count)
}

interface Frame {
  readonly id: string
  readonly params: Fields
  readonly at: number | undefined
  readonly context: Context
}

type Follower = (calls: Calls, frame: Frame) => Signal | undefined

const turnStarted: Follower = (calls, { id, params, context }) => {
  const turnId = textOf(fieldsOf(params.turn).id)
  if (turnId === calls.turnId) return undefined
  const hasMissedEnd = calls.turnId !== undefined && calls.phase !== "ended"
  Object.assign(calls, { phase: "opening", turnId, reconnects: context.local.get("reconnects") })
  calls.promptId = calls.isThinking = calls.hasMail = calls.isResent = calls.compaction = undefined
  return hasMissedEnd ? unheard(id) : undefined
}

const turnCompleted: Follower = (calls, { id, params, context }) => {
  const turnId = textOf(fieldsOf(params.turn).id) ?? ""
  if (turnId !== calls.turnId) return turnId > (calls.turnId ?? "") ? unheard(id) : undefined
  const wasCut = calls.phase !== "ended" && calls.reconnects !== context.local.get("reconnects")
  calls.phase = "ended"
  return wasCut ? unheard(id) : undefined
}

/** A recent version sends its total once for each call that got an answer, so the same total tells of a lost one. */
const usageUpdated: Follower = (calls, { id, params, at, context }) => {
  const { inputTokens, outputTokens } = fieldsOf(fieldsOf(params.tokenUsage).total)
  const { phase, compaction, total, totalAt, isResent } = calls
  if (calls.turnId === undefined && !predates(textOf(params.turnId), id)) calls.hasPast = true
  calls.total = `${asText(inputTokens)}/${asText(outputTokens)}`
  const isNew = calls.total !== total
  if (!isNew && at === totalAt) return undefined
  calls.totalAt = at
  calls.isResent = undefined
  if (compaction !== undefined && compaction.state !== "over") {
    if (isNew && (total !== undefined || phase !== "opening")) compaction.state = "counted"
    return undefined
  }
  if (phase === "ended") return undefined
  if (isNew) {
    if (phase !== "opening") calls.phase = "between"
    calls.since = at
    calls.isThinking = calls.hasMail = undefined
    return undefined
  }
  const isLater = at !== undefined && totalAt !== undefined && at > totalAt
  return isLater && !isResent && params.turnId === calls.turnId && isRecent(context) ? abandoned(id) : undefined
}

function userMessage(calls: Calls, itemId: string | undefined, { id, at }: Frame): Signal | undefined {
  if (itemId === calls.promptId || itemId === calls.messageId) return undefined
  const isDropped = dropsCall(calls.phase, calls.since, at)
  if (calls.phase === "opening") Object.assign(calls, { phase: "prompted", promptId: itemId })
  Object.assign(calls, { messageId: itemId, since: at })
  return isDropped ? abandoned(id) : undefined
}

/** In version 2 only the sender shows a message. Before a thread's first total, no repeat of that tells of the drop. */
function deliver(calls: Calls): void {
  if (calls.isThinking || (calls.total === undefined && calls.phase !== "ended")) calls.hasMail = true
}

function activity(calls: Calls, item: Fields, { context }: Frame): void {
  if (item.kind === "completed") return deliver(calls)
  const receiverId = item.kind === "interacted" ? textOf(item.agentThreadId) : undefined
  const receiver = receiverId === undefined ? undefined : load(context, receiverId)
  if (receiverId === undefined || receiver === undefined) return
  deliver(receiver)
  save(context, receiverId, receiver)
}

const itemStarted: Follower = (calls, frame) => {
  const item = fieldsOf(frame.params.item)
  const itemId = textOf(item.id)
  switch (item.type) {
    case "userMessage":
      return userMessage(calls, itemId, frame)
    case "reasoning":
    case "agentMessage":
      if (itemId !== calls.thoughtId) Object.assign(calls, { phase: "answering", thoughtId: itemId, isThinking: true })
      return undefined
    case "contextCompaction":
      if (itemId !== calls.compaction?.id) calls.compaction = { id: itemId, state: "begun" }
      return undefined
    case "subAgentActivity":
      return void activity(calls, item, frame)
    default:
      return undefined
  }
}

const itemCompleted: Follower = (calls, frame) => {
  const item = fieldsOf(frame.params.item)
  const itemId = textOf(item.id)
  switch (item.type) {
    case "userMessage":
      return userMessage(calls, itemId, frame)
    case "reasoning":
    case "agentMessage": {
      calls.isThinking = undefined
      const isCutHere = calls.hasMail && (item.type === "reasoning" || item.phase === "commentary")
      return isCutHere ? abandoned(frame.id) : undefined
    }
    case "contextCompaction": {
      // A compaction that OpenAI's server does is left out of the total.
      const state = calls.compaction?.id === itemId ? calls.compaction?.state : undefined
      Object.assign(calls, { compaction: { id: itemId, state: "over" }, since: frame.at })
      return state === "counted" || state === "over" ? undefined : unreported(frame.id)
    }
    default:
      calls.since = frame.at
      return undefined
  }
}

const TELLING_STARTS = new Set<unknown>([
  "userMessage",
  "reasoning",
  "agentMessage",
  "contextCompaction",
  "subAgentActivity",
])

const FOLLOWERS = new Map([
  ["turn/started", turnStarted],
  ["turn/completed", turnCompleted],
  ["thread/tokenUsage/updated", usageUpdated],
  ["item/started", itemStarted],
  ["item/completed", itemCompleted],
])

function followCalls(
  method: string,
  params: Fields,
  id: string,
  at: number | undefined,
  context: Context,
): ReadonlyArray<Signal> | undefined {
  const follow = FOLLOWERS.get(method)
  if (follow === undefined) return undefined
  const { type, kind } = fieldsOf(params.item)
  // Most frames are of tools, whose start changes nothing here.
  if (follow === itemStarted && (kind === "started" || !TELLING_STARTS.has(type))) return undefined
  if (follow === itemCompleted && kind === "completed") return undefined
  const calls = load(context, id) ?? noCalls()
  if (at !== undefined && at < (calls.at ?? at)) return undefined
  // A child's end bears the turn that spawned it, and reaches whichever is running.
  const isOfTurn = method.startsWith("item/") && kind !== "completed"
  const turnId = isOfTurn ? textOf(params.turnId) : undefined
  const hasMissedStart = turnId !== undefined && turnId !== calls.turnId
  if (hasMissedStart) {
    // An item may trail its turn. One of a later turn shows that the start of that was missed.
    if (turnId < (calls.turnId ?? "")) return undefined
    turnStarted(calls, { id, params: { turn: { id: turnId } }, at, context })
  } else if (turnId !== undefined && calls.phase === "ended") return undefined
  calls.at = at ?? calls.at
  const gap = follow(calls, { id, params, at, context })
  save(context, id, calls)
  if (hasMissedStart) return gap ? [gap, unheard(id)] : [unheard(id)]
  return gap && [gap]
}

// The frames that show a thread to have spent what its total leaves out.

/** Each has a model work for the thread, outside its turns or beside them. A revert takes spend out of the total. */
const NOTIFICATIONS = new Set([
  "item/autoApprovalReview/started",
  "item/autoApprovalReview/completed",
  "thread/sample/textDelta",
  "thread/prediction/updated",
  "thread/realtime/started",
  "thread/reverted",
])
const REQUESTS = new Set<unknown>(["thread/sample", "thread/guardianReview", "thread/prediction/request"])
const HOOKS_WITH_A_MODEL = new Set<unknown>(["prompt", "agent"])

export function unseenInFrame(
  method: string,
  params: Fields,
  threadId: string,
  at: number | undefined,
  context: Context,
): ReadonlyArray<Signal> | undefined {
  const isAside =
    NOTIFICATIONS.has(method) ||
    isReview(fieldsOf(params.item).type) ||
    (method === "hook/started" && HOOKS_WITH_A_MODEL.has(fieldsOf(params.run).handlerType))
  return isAside ? [unreported(threadId)] : followCalls(method, params, threadId, at, context)
}

export function unseenInRequest({ method, params }: Fields): Array<Signal> {
  const threadId = REQUESTS.has(method) ? textOf(fieldsOf(params).threadId) : undefined
  return threadId === undefined ? [] : [unreported(threadId)]
}
