// An event, whichever wrapping it comes in: whose it is, when it happened, and whether it waits for an answer.

import { type Fields, fieldsOf, isRecord, textOf } from "@agent-rollcall/core/adapter"
import type { Asked } from "./wire.ts"

export interface Event {
  readonly type: string
  readonly properties: Fields
}

/** `/event` sends it bare, `/global/event` as `payload`, and T3 Code's transcripts as `event`. */
export function eventOf(frame: unknown): Event | undefined {
  const outer = fieldsOf(frame)
  if (outer.type === "sdk.response") {
    const showsSession = outer.operation === "session.create" || outer.operation === "session.get"
    return showsSession && isRecord(outer.data) ? sessionShown(outer.data) : undefined
  }
  const { type, properties } = fieldsOf(outer.type === "sdk.event" ? outer.event : (outer.payload ?? outer))
  return typeof type === "string" && isRecord(properties) ? { type, properties } : undefined
}

export const sessionShown = (info: Fields): Event => ({
  type: "session.updated",
  properties: { sessionID: info.id, info },
})

/** A child as it is read back, with all that was missed of it to follow. */
export const sessionReadBack = (info: Fields): Event => ({
  type: "session.updated",
  properties: { sessionID: info.id, info, isReadBack: true },
})

/** Older versions name the session only inside the message, the part or the session itself. */
export function sessionOf({ type, properties }: Event): string | undefined {
  const subject = fieldsOf(properties.info ?? properties.part)
  return textOf(properties.sessionID ?? (type.startsWith("session.") ? subject.id : subject.sessionID))
}

export function timeOf({ type, properties }: Event): number | undefined {
  const { created, completed } = fieldsOf(fieldsOf(properties.info).time)
  const isCreation = type === "message.updated" || type === "session.created"
  const time = isCreation ? (completed ?? created) : properties.time
  return typeof time === "number" ? time : undefined
}

/** The events that wait for an answer. */
export const REQUESTS: ReadonlyMap<string, "approval" | "input"> = new Map([
  ["permission.asked", "approval"],
  ["question.asked", "input"],
])

export const ANSWERS = ["permission.replied", "question.replied", "question.rejected"]

export function summaryOf({
  permission,
  patterns,
  questions,
}: Pick<Asked, "permission" | "patterns" | "questions">): string | null {
  if (!permission) return questions?.map(({ question }) => question).join(" ") || null
  return patterns?.length ? `${permission}: ${patterns.join(", ")}` : permission
}
