// The envelope of Copilot's events, and the frames in which one comes.

import { type Fields, fieldsOf, isRecord, textOf } from "@agent-rollcall/core/adapter"

/** One event of a session. It is a child's if it has an `agentId`. */
export interface Event {
  readonly type: string
  readonly id: string
  readonly timestamp: string
  readonly agentId?: unknown
  readonly data?: unknown
}

/** Whether it has the envelope of an event. Its `parentId` links events, and no other wire has one beside `data`. */
export const isEvent = (value: unknown): value is Event =>
  isRecord(value) &&
  typeof value.type === "string" &&
  typeof value.id === "string" &&
  typeof value.timestamp === "string" &&
  "parentId" in value &&
  "data" in value &&
  (value.type.includes(".") || value.type === "abort")

/** An event comes in a notification, as that notification's `params` alone, or bare. */
export function deliveryOf(frame: Fields): { readonly event: unknown; readonly sessionId: string | undefined } {
  const holder = frame.method === "session.event" ? fieldsOf(frame.params) : frame
  return "event" in holder
    ? { event: holder.event, sessionId: textOf(holder.sessionId) }
    : { event: frame, sessionId: undefined }
}

export function detect(frame: unknown): boolean {
  if (!isRecord(frame)) return false
  if (frame.method === "session.lifecycle") return typeof fieldsOf(frame.params).sessionId === "string"
  if (frame.method === "host.event") return isRecord(fieldsOf(frame.params).scope)
  const { protocolVersion, taskKinds } = fieldsOf(frame.result)
  return (typeof protocolVersion === "number" && Array.isArray(taskKinds)) || isEvent(deliveryOf(frame).event)
}
