// What the gate has done, told as frames that the app sends, so that a recording replays alike. Claude prints a turn
// that asks no model like any other. It is passed over, and does not take the place of the last real one.

import { type Fields, fieldsOf, type Signal } from "@agent-rollcall/core/adapter"
import type { Identities } from "./identities.ts"
import { isResultOwed } from "./root-spend.ts"
import { changeTimers } from "./timers.ts"

export interface GateNote {
  readonly type: "rollcall_note"
  /** `held` is for a timer's turn, `held_notice` for one that tells of a task, and `passed` takes either back. */
  readonly subtype: "shut" | "opened" | "held" | "held_notice" | "passed"
}

const NOTICE = "notice"

export function readGateNote({ subtype }: Fields, ids: Identities): Array<Signal> {
  if (subtype === "held") ids.set("held", ids.root)
  if (subtype === "held_notice") ids.set("held", ids.root, NOTICE)
  if (subtype === "passed") ids.delete("held", ids.root)
  if (subtype === "opened") ids.delete("gateShut", ids.root)
  if (subtype !== "shut") return []
  ids.set("gateShut", ids.root)
  return changeTimers(ids, (timers) => timers.map((timer) => ({ ...timer, isStopped: true })))
}

export const isHeld = (ids: Identities): boolean => ids.get("held", ids.root) !== undefined

export const isNoticeHeld = (ids: Identities): boolean => ids.get("held", ids.root) === NOTICE

/** The tree does not settle during a notice's turn, so a Stop sees the last of it. */
export const awaitHeld = (ids: Identities): Array<Signal> =>
  isNoticeHeld(ids) ? [{ type: "expect", id: ids.root }] : []

export function endHeld(ids: Identities): Array<Signal> {
  const wasAwaited = isNoticeHeld(ids)
  ids.delete("held", ids.root)
  return wasAwaited ? [{ type: "linger", id: ids.root, waiting: false }] : []
}

/** A held turn may be dropped with no line of its own, and must not hide the turn of the app's next prompt. */
export function notePromptTaken({ state, wakeup_source: source }: Fields, ids: Identities): void {
  if (state === "started" && source === undefined && isNoticeHeld(ids)) ids.delete("held", ids.root)
}

const askedModel = (count: unknown): boolean => typeof count === "number" && count > 0

/** The result of an earlier turn may come after the note. */
export const isHeldResult = (line: { readonly num_turns?: unknown }, ids: Identities): boolean =>
  isHeld(ids) && !(isNoticeHeld(ids) && askedModel(line.num_turns))

/** Whether a turn that was taken for held has reached the model after all. */
export function hasEscaped(frame: Fields, ids: Identities): boolean {
  const { type, subtype } = frame
  if (type === "assistant") return isHeld(ids) && fieldsOf(frame.message).model !== "<synthetic>"
  if (type === "result") return isNoticeHeld(ids) && askedModel(frame.num_turns) && !isResultOwed(ids)
  return subtype === "api_retry" && isHeld(ids)
}
