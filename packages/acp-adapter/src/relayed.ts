// An agent that is built on Rollcall adds `_meta.rollcall` to each `subagent_update`. It says more than the state does:
// which run this is, whether an end was inferred, and what was spent.

import { type CancelCause, type EndCause, type EndStatus, isOpen } from "@agent-rollcall/core"
import { fieldsOf, type HintSource, type Outcome, type Signal } from "@agent-rollcall/core/adapter"
import { shapeChecker, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { type Context, keyOf } from "./context.ts"
import { flush } from "./items.ts"
import { beginRun } from "./states.ts"
import { Relayed } from "./wire.ts"

const checkRelayed = shapeChecker(Relayed)

/** Undefined also for a shape that is not known, since ACP's own fields still tell the most of it. */
export function relayedIn(update: unknown): Relayed | undefined {
  const meta = fieldsOf(fieldsOf(update)._meta).rollcall
  const relayed = meta === undefined ? undefined : checkRelayed(meta)
  return relayed instanceof WrongShape ? undefined : relayed
}

/** A run number that leaps further than this is followed only so far. */
const MOST_UNSEEN_RUNS = 1000

// Any other inferred cause is about the agent's own connection, or needs that connection's end to apply.
const HINTS = ["idle", "system_error", "unloaded", "parent_interrupted", "status_patch", "call_returned"] as const
const CANCELS = [
  "cancel_requested",
  "timeout",
  "budget_exhausted",
  "superseded",
  "dependency_failed",
  "shutdown",
] as const

const hintOf = (cause: EndCause | null): HintSource => HINTS.find((hint) => hint === cause) ?? "lost_sight"
const cancelOf = (cause: EndCause | null): CancelCause | undefined => CANCELS.find((cancel) => cancel === cause)

function unseenRuns(run: number, context: Context): Array<Signal> {
  const key = keyOf("relayedRun", context.id)
  const seen = Number(context.shared.get(key) ?? 0)
  const count = Math.min(run - seen, MOST_UNSEEN_RUNS)
  if (count <= 0) return []
  context.shared.set(key, String(run))
  context.local.delete(keyOf("draft", context.id))
  return Array.from({ length: count }, (_, index) => beginRun(context, run - count + index + 1)).flat()
}

/** A result may be replaced once, as a draft is. So the first goes as a draft. */
function outcomeOf(status: EndStatus, { result, error }: Relayed, { local, id }: Context): Outcome {
  if (status !== "completed" || result === null) return { status, result, error }
  const draft = local.get(keyOf("draft", id)) ?? result
  local.set(keyOf("draft", id), draft)
  return draft === result ? { status, draft, error } : { status, result, error }
}

function standing(relayed: Relayed, context: Context): Array<Signal> {
  const { shared, local, id } = context
  const { run, status, waitingOn, cause, inferred } = relayed
  if (status === "pending") return []
  const begun = unseenRuns(run, context)
  const wasReported = shared.get(keyOf("reportedRun", id)) === String(run)
  if (isOpen(status)) {
    // Only background work opens a reported run again.
    if (wasReported) return [{ type: "linger", id, waiting: true }]
    local.delete(keyOf("rest", id))
    return [...begun, { type: "active", id, waitingOn: waitingOn ?? undefined }]
  }
  local.set(keyOf("rest", id), "idle")
  const before = [...begun, ...flush(context)]
  const outcome = outcomeOf(status, relayed, context)
  if (!inferred) {
    shared.set(keyOf("reportedRun", id), String(run))
    return [...before, { type: "report", id, ...outcome, cause: cancelOf(cause) }]
  }
  shared.delete(keyOf("reportedRun", id))
  if (wasReported && status === "completed") before.push({ type: "linger", id, waiting: false })
  return [...before, { type: "hint", id, source: hintOf(cause), ...outcome }]
}

export function onRelayed(relayed: Relayed, context: Context): Array<Signal> {
  const { id, shared } = context
  const { run, nickname, model, spawnCallId, usage, steps, costUsd } = relayed
  if (run < Number(shared.get(keyOf("relayedRun", id)) ?? 0)) return []
  const { effort, cwd, summary, phase, outputFile, contextWindow } = relayed
  const { inputTokens, cachedInputTokens, outputTokens, incompleteReason } = usage
  const { cacheWriteTokens, hourCacheWriteTokens, reasoningTokens } = usage
  const tokens = {
    inputTokens,
    cachedInputTokens,
    outputTokens,
    ...(cacheWriteTokens ? { cacheWriteTokens } : undefined),
    ...(hourCacheWriteTokens ? { hourCacheWriteTokens } : undefined),
    ...(reasoningTokens ? { reasoningTokens } : undefined),
  }
  return [
    { type: "describe", id, nickname, model, spawnCallId },
    ...standing(relayed, context),
    // After a new run, which clears the summary.
    { type: "describe", id, effort, cwd, summary, phase, outputFile, contextWindow },
    // Only its prompt and its results are sent.
    { type: "unheard", id },
    { type: "tally", id, tokens, steps, costUsd, incompleteReason },
  ]
}
