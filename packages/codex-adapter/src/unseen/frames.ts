// The frames that show a thread to have spent what its total leaves out.

import { type Fields, fieldsOf, type Signal, textOf } from "@agent-rollcall/core/adapter"
import type { Context } from "../context.ts"
import { isReview, unreported } from "./gaps.ts"
import { followCalls } from "./live-calls.ts"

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
): Signal | undefined {
  const isAside =
    NOTIFICATIONS.has(method) ||
    isReview(fieldsOf(params.item).type) ||
    (method === "hook/started" && HOOKS_WITH_A_MODEL.has(fieldsOf(params.run).handlerType))
  return isAside ? unreported(threadId) : followCalls(method, params, threadId, at, context)
}

export function unseenInRequest({ method, params }: Fields): Array<Signal> {
  const threadId = REQUESTS.has(method) ? textOf(fieldsOf(params).threadId) : undefined
  return threadId === undefined ? [] : [unreported(threadId)]
}
