// The envelope of OpenCode 2's events, and the ids that it holds.

import { type Fields, fieldsOf, isRecord, textOf } from "@agent-rollcall/core/adapter"

/** One that was read back has an `id` only if that also names a message. */
export interface Event {
  readonly type: string
  readonly data: Fields
  readonly id?: string | undefined
  readonly created?: number | undefined
  /** Its place among the stored events of its session, whose creation is 0. */
  readonly seq?: unknown
}

export function eventOf(frame: unknown): Event | undefined {
  const outer = fieldsOf(frame)
  const { type, data, id, created, durable, properties } = outer.type === "sdk.event" ? fieldsOf(outer.event) : outer
  if (typeof type !== "string" || !isRecord(data) || properties !== undefined || type === "sdk.response") return
  const at = Number.isFinite(created) ? Number(created) : undefined
  return { type, data, id: textOf(id), created: at, seq: fieldsOf(durable).seq }
}

/** The end of a shell names no session. */
export const sessionOf = ({ data }: Event): string | undefined =>
  textOf(data.sessionID ?? fieldsOf(data.form).sessionID ?? fieldsOf(fieldsOf(data.info).metadata).sessionID)

/** The message that an event is stored as takes the event's id, under another prefix. */
export const messageIdOf = (eventId: string): string => eventId.replace(/^evt_/, "msg_")
