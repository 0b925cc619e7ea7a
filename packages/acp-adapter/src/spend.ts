// A session's spend. ACP gives one figure for each run, and it covers that run's foreground work only.

import type { Signal } from "@agent-rollcall/core/adapter"
import { type Context, keyOf } from "./context.ts"
import { figureIn } from "./outcome.ts"
import type { State } from "./wire.ts"

/** The session may have spent something that is in no run's figure. */
export const unseenSpend = ({ id }: Context): Signal => ({ type: "gap", id, reason: "partly_reported" })

export function spent({ usage, stopReason }: State, context: Context, run: number): Array<Signal> {
  const { shared, local, id } = context
  const figure = figureIn(usage)
  // A stop reason before any work is of a run that was not seen.
  if (figure === undefined) return run === 0 && stopReason ? [unseenSpend(context)] : []
  const key = keyOf("countedUpTo", id)
  // A run that began on an earlier connection may have ended unseen, and this figure be of the next.
  const isInStep = Number(shared.get(key) ?? 0) >= run - 1 && local.get(keyOf("begunHere", id)) === String(run)
  if (isInStep) shared.set(key, String(run))
  return [{ type: "call", id, messageId: `run-${run}`, tokens: figure.tokens, exact: isInStep && figure.isWhole }]
}
