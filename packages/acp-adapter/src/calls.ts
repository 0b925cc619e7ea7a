// Shows a dialect each tool call, and finds whose an update is when all of a tree's work comes on its root's session.

import { type Fields, fieldsOf, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { announcesChildren } from "./agent.ts"
import { childOfCall, linkCall, onChild, stageOf } from "./children.ts"
import { type Context, keyOf, parentOf, rootOf, runKeyOf, type Sighting } from "./context.ts"
import type { AcpCall } from "./dialect.ts"
import { contentText } from "./items.ts"
import { CALL_ENDS } from "./tasks.ts"

const callerKey = (context: Context, callId: string): string => keyOf("caller", rootOf(context), callId)

export const textOfCall = ({ content }: Fields): string =>
  Array.isArray(content) ? content.map((part) => contentText(fieldsOf(part).content)).join("") : ""

/**
 * The thread that an update or a request's call belongs to, with the signals that list it if it is new. It is new when
 * the connection began after its call.
 */
export function ownerOf(update: Fields, session: Context): readonly [Context, Array<Signal>] {
  const { local, dialect } = session
  if (dialect === undefined || parentOf(session) !== undefined) return [session, []]
  const callId = textOf(update.toolCallId)
  const named = dialect.ownerOf?.(update, session)
  if (named === undefined) {
    const caller = callId === undefined ? undefined : local.get(callerKey(session, callId))
    return [caller === undefined ? session : { ...session, id: caller }, []]
  }
  const owner = childOfCall(session, named)
  if (stageOf(owner) !== undefined) return [owner, []]
  const isOtherCall = local.get(callerKey(session, named)) !== undefined
  if (isOtherCall || announcesChildren(session)) return [session, []]
  // Its call may have returned long ago.
  return [owner, [...onChild({ id: named, state: "background" }, session), { type: "unheard", id: owner.id }]]
}

/** A child that only lives as long as its call, and of whose end the dialect says nothing. */
function endOfUnread({ status, text, listedAs }: AcpCall): Sighting | undefined {
  const end = listedAs === "running" ? CALL_ENDS.get(status)?.status : undefined
  if (end === undefined) return undefined
  return end === "completed" ? { state: "unknown" } : { state: end, error: textOf(text) }
}

export function onCall(update: Fields, caller: Context): Array<Signal> {
  const { shared, local, dialect } = caller
  const id = textOf(update.toolCallId)
  if (dialect === undefined || id === undefined || update.sessionUpdate === "tool_call_content_chunk") return []
  if (CALL_ENDS.has(update.status)) local.delete(callerKey(caller, id))
  else local.set(callerKey(caller, id), caller.id)
  // Where children are sessions, a child with a call's id is another agent's.
  const stage = dialect.childrenAreSessions ? undefined : stageOf(childOfCall(caller, id))
  if (stage === undefined && announcesChildren(caller)) return []
  const call: AcpCall = {
    id,
    status: textOf(update.status),
    title: textOf(update.title),
    input: fieldsOf(update.rawInput),
    output: fieldsOf(update.rawOutput),
    text: textOfCall(update),
    meta: fieldsOf(update._meta),
    listedAs: stage === "untold" ? "background" : stage,
  }
  const seen = dialect.childIn?.(call, caller) ?? endOfUnread(call)
  if (!seen) return []
  const childId = seen.id ?? id
  const child = childOfCall(caller, childId)
  // A call is about one run, so a late repeat of it says nothing of the next.
  const runKey = keyOf("runOfCall", rootOf(caller), id)
  const run = shared.get(runKey)
  if (run !== undefined && run !== runKeyOf(child)) return []
  if (childId !== id) linkCall(id, child, caller)
  const signals = onChild({ ...seen, id: childId, resumes: seen.resumes && run === undefined }, caller)
  if (signals.length === 0) return []
  shared.set(runKey, runKeyOf(child) ?? "")
  return seen.resumes ? signals : [{ type: "describe", id: child.id, spawnCallId: id }, ...signals]
}
