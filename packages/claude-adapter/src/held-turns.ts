// What the gate has done, told as frames that the app sends, so that a recording replays alike. Claude prints a
// timer's turn that the gate refused like any other. It is passed over, and does not take the place of the last real one.

import { type Fields, fieldsOf, type Signal } from "@agent-rollcall/core/adapter"
import type { Identities } from "./identities.ts"
import { changeTimers } from "./timers.ts"

export interface GateNote {
  readonly type: "rollcall_note"
  readonly subtype: "shut" | "opened" | "held"
}

export function readGateNote({ subtype }: Fields, ids: Identities): Array<Signal> {
  if (subtype === "held") ids.set("held", ids.root)
  if (subtype === "opened") ids.delete("gateShut", ids.root)
  if (subtype !== "shut") return []
  ids.set("gateShut", ids.root)
  return changeTimers(ids, (timers) => timers.map((timer) => ({ ...timer, isStopped: true })))
}

export const isHeld = (ids: Identities): boolean => ids.get("held", ids.root) !== undefined

/** Whether a turn that was taken for held has reached the model after all. */
export const hasEscaped = ({ type, message }: Fields, ids: Identities): boolean =>
  type === "assistant" && isHeld(ids) && fieldsOf(message).model !== "<synthetic>"
