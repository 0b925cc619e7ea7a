// What the end of a run tells: how it stopped, and what it spent. ACP gives one figure for each run, and it covers that
// run's foreground work only.

import { fieldsOf, type Outcome, type Signal, textOf, type Tokens } from "@agent-rollcall/core/adapter"
import { shapeChecker, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { type Context, keyOf } from "./context.ts"
import { type State, Usage } from "./wire.ts"

const FAILURES = new Map([
  ["max_tokens", "It reached its limit of tokens."],
  ["max_turn_requests", "It reached its limit of model requests."],
  ["refusal", "The model refused to go on."],
  ["error", "It failed, and the agent did not say why."],
])

export const messageIn = (error: unknown): string | undefined => textOf(error) || textOf(fieldsOf(error).message)

export function outcomeOf(stopReason: string, error: unknown): Outcome {
  if (stopReason === "end_turn") return { status: "completed" }
  if (stopReason === "cancelled") return { status: "interrupted" }
  const failure = FAILURES.get(stopReason)
  if (failure !== undefined) return { status: "failed", error: messageIn(error) || failure }
  return { status: "unknown", error: `It stopped for a reason that Rollcall does not know: ${stopReason}` }
}

const checkUsage = shapeChecker(Usage)

interface Figure {
  readonly tokens: Tokens
  /** False if the total holds tokens that none of its parts does. */
  readonly isWhole: boolean
}

/** ACP leaves open whether input holds the cached tokens, and output the thoughts. The total tells. */
export function figureIn(value: unknown): Figure | undefined {
  const usage = value ? checkUsage(value) : undefined
  if (usage === undefined || usage instanceof WrongShape) return undefined
  const cachedInputTokens = usage.cachedReadTokens ?? 0
  const cached = cachedInputTokens + (usage.cachedWriteTokens ?? 0)
  const thoughts = usage.thoughtTokens ?? 0
  const rest = usage.totalTokens - usage.inputTokens - usage.outputTokens
  const tokens = {
    inputTokens: usage.inputTokens + (rest === cached || rest === cached + thoughts ? cached : 0),
    cachedInputTokens,
    outputTokens:
      usage.outputTokens + (rest === cached + thoughts || (rest !== cached && rest === thoughts) ? thoughts : 0),
  }
  const uncached = Math.max(0, tokens.inputTokens - cachedInputTokens)
  const cacheWriteTokens = Math.min(usage.cachedWriteTokens ?? 0, uncached)
  const reasoningTokens = Math.min(thoughts, tokens.outputTokens)
  return {
    tokens: {
      ...tokens,
      ...(cacheWriteTokens > 0 && { cacheWriteTokens }),
      ...(reasoningTokens > 0 && { reasoningTokens }),
    },
    isWhole: tokens.inputTokens + tokens.outputTokens >= usage.totalTokens,
  }
}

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
