// A session's state comes on two channels: its own `state_update`, and the mirror in its parent's `subagent_update`.
// Either may lag or be missing, and neither names a run. So each channel counts its changes between work and rest, and
// one that is behind only echoes the other. An odd count is work.

import type { ReportSignal, Signal } from "@agent-rollcall/core/adapter"
import { type Context, isRootSession, keyOf, loadOf, parentOf } from "./context.ts"
import { dropWaitingCancel } from "./control.ts"
import { flush, forgetWords, lastWords } from "./items.ts"
import { messageIn, outcomeOf, spent, unseenSpend } from "./outcome.ts"
import { beginTurn, closeTurn, isInTurn } from "./roots.ts"
import { onBackground } from "./tasks.ts"
import type { State } from "./wire.ts"

export type StateChannel = "own" | "mirror"

export const tellsOwnState = ({ shared, id }: Context): boolean => shared.get(keyOf("own", id)) !== undefined

export const hasToldState = (context: Context): boolean =>
  tellsOwnState(context) || context.shared.get(keyOf("mirror", context.id)) !== undefined

/** Whether it has worked, and has then said on its own channel that it rests. Its mirror may run ahead of its words. */
export function hasToldRest({ shared, id }: Context): boolean {
  const changes = Number(shared.get(keyOf("own", id)) ?? 0)
  return changes > 0 && changes % 2 === 0
}

/** Null for an echo. */
function count(
  { shared, id }: Context,
  channel: StateChannel,
  isWork: boolean,
): { run: number; isChange: boolean } | null {
  const [own, mirror] = [shared.get(keyOf("own", id)), shared.get(keyOf("mirror", id))]
  const lead = Math.max(Number(own ?? 0), Number(mirror ?? 0))
  const agrees = (changes: number): boolean => (changes % 2 === 1) === isWork
  // A channel that is heard for the first time joins where it fits.
  const before = Number((channel === "own" ? own : mirror) ?? (isWork && lead > 0 && !agrees(lead) ? lead - 1 : lead))
  const after = agrees(before) ? before : before + 1
  shared.set(keyOf(channel, id), String(after))
  return after < lead ? null : { run: Math.ceil(after / 2), isChange: after > lead }
}

export function beginRun(context: Context, number: number): Array<Signal> {
  const { shared, local, id } = context
  local.set(keyOf("begunHere", id), String(number))
  if (isRootSession(context)) return isInTurn(context) ? [] : beginTurn(context)
  const earlier = number > 1 ? flush(context) : []
  if (number > 1) forgetWords(context)
  const key = `run-${number}`
  const rootTurnId = shared.get(keyOf("rootTurn", parentOf(context) ?? ""))
  shared.set(keyOf("run", id), key)
  if (rootTurnId !== undefined) shared.set(keyOf("rootTurn", id), rootTurnId)
  return [...earlier, { type: "active", id }, { type: "run", id, run: { key, sorts: false }, rootTurnId }]
}

/** The end may come first with no message, and again with one. That replaces the words which stood in for it. */
function reportOf(stopReason: string, { error }: State, context: Context, run: number): ReportSignal {
  const { shared, id } = context
  const report: ReportSignal = { type: "report", id, ...outcomeOf(stopReason, error), draft: lastWords(context) }
  const key = keyOf("explained", id)
  if (!messageIn(error) || shared.get(key) === String(run)) return report
  shared.set(key, String(run))
  return { ...report, replacesError: true }
}

/** A run that was not seen, or that completed without a word, is of an agent that has not sent all. */
function lacksWords({ stopReason }: State, channel: StateChannel, context: Context, run: number): boolean {
  if (!stopReason || isRootSession(context)) return false
  const mayRunAhead = channel === "mirror" && tellsOwnState(context)
  // A load tells the words of its runs, and not their starts.
  const wasUnseen = run === 0 && loadOf(context) === undefined
  return wasUnseen || (stopReason === "end_turn" && !mayRunAhead && lastWords(context) === undefined)
}

function onIdle(state: State, channel: StateChannel, context: Context, run: number): Array<Signal> {
  const { id } = context
  const signals = [...flush(context), ...spent(state, context, run)]
  if (lacksWords(state, channel, context, run)) signals.push({ type: "unheard", id })
  if (state.stopReason && !state.background?.length) dropWaitingCancel(context)
  signals.push(
    state.stopReason
      ? reportOf(state.stopReason, state, context, run)
      : { type: "hint", id, source: "idle", status: "completed", draft: lastWords(context) },
  )
  // A root's turn is over when it says so, whatever it left running.
  if (isRootSession(context)) closeTurn(context)
  else if (state.background) signals.push({ type: "linger", id, waiting: state.background.length > 0 })
  return signals
}

export function onState(state: State, channel: StateChannel, context: Context): Array<Signal> {
  const signals = onForeground(state, channel, context)
  // A mirror that lags would end a task that has just begun.
  const isFresh = channel === "own" || !tellsOwnState(context)
  return state.background && isFresh ? [...onBackground(state.background, context), ...signals] : signals
}

function onForeground(state: State, channel: StateChannel, context: Context): Array<Signal> {
  const { local, id } = context
  const restKey = keyOf("rest", id)
  if (state.state === "unknown") {
    local.set(restKey, "unknown")
    const hint: Signal = { type: "hint", id, source: "lost_sight", status: "unknown" }
    return [...flush(context), hint, unseenSpend(context), { type: "unheard", id }]
  }
  const isWork = state.state === "running" || state.state === "requires_action"
  // A state from a later version tells nothing that can be relied on.
  if (!isWork && state.state !== "idle") return []
  const counted = count(context, channel, isWork)
  if (counted === null) return []
  const { run, isChange } = counted
  if (!isWork) {
    // A repeat of the idle before a prompt is not that prompt's end. Until then, it may tell more of the last one's.
    const tellsMore = local.get(restKey) === "idle" && Boolean(state.stopReason)
    if (!isChange && isRootSession(context) && !tellsMore)
      return run === 0 && state.stopReason ? [unseenSpend(context)] : []
    // Only a report would correct `unknown`, so a bare idle first brings the run back in sight.
    const wasLost = local.get(restKey) === "unknown" && isChange && !state.stopReason
    local.set(restKey, "idle")
    return [...(wasLost ? [{ type: "active", id } as const] : []), ...onIdle(state, channel, context, run)]
  }
  local.delete(restKey)
  const active: Signal = { type: "active", id, waitingOn: state.state === "running" ? undefined : "input" }
  return [...(isChange ? beginRun(context, run) : []), active]
}
