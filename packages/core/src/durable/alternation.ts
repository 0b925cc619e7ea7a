import { isOpen, type Status } from "../model.ts"
import type { UnnumberedEvent } from "./journal.ts"

const NOTHING_ABANDONED = Object.freeze({ toolCalls: [], requests: [] })

/**
 * Another host may have ended or reopened a child since this one last heard of it. Gives the event the type that keeps
 * `started` and `ended` alternating after a record of the status `before`.
 */
export function inTurn(event: UnnumberedEvent, before: Status | null | undefined): UnnumberedEvent {
  if (!before) return event
  const { at, subagent } = event
  const type = isOpen(before) === isOpen(subagent.status) ? "updated" : isOpen(before) ? "ended" : "started"
  if (type === event.type) return event
  return type === "ended" ? { type, at, subagent, abandoned: NOTHING_ABANDONED } : { type, at, subagent }
}
