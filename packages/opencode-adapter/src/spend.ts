// A session's spend: one figure for each step, and the signs that it spent more than its steps show.

import type { Memory, Signal, Tokens } from "@agent-rollcall/core/adapter"
import { note, runKey, sessions } from "./memory.ts"
import type * as Wire from "./wire.ts"

export const NO_TITLE = /^New session - /

export function tokensOf({ total, input, output, reasoning, cache }: Wire.Tokens): Tokens {
  const cachedInputTokens = cache?.read ?? 0
  const inputTokens = (input ?? 0) + cachedInputTokens + (cache?.write ?? 0)
  // Only the total shows whether `output` already holds the reasoning.
  const holdsReasoning = total === inputTokens + (output ?? 0)
  const outputTokens = (output ?? 0) + (holdsReasoning ? 0 : (reasoning ?? 0))
  const [cacheWriteTokens, reasoningTokens] = [cache?.write, Math.min(reasoning ?? 0, outputTokens)]
  return {
    inputTokens,
    cachedInputTokens,
    outputTokens,
    ...(cacheWriteTokens ? { cacheWriteTokens } : undefined),
    ...(reasoningTokens ? { reasoningTokens } : undefined),
  }
}

/** Far above any real cost, and so low that no sum overflows. */
const HIGHEST_USD = 1e6

/** OpenCode says 0 for a model whose price it does not know, so that is no figure. */
export const usdOf = (cost: unknown): number | undefined =>
  typeof cost === "number" && cost > 0 && cost <= HIGHEST_USD ? cost : undefined

/** A child's sum also holds the steps that were not seen. A root's is not read, since a fork's holds those that it copied. */
export function costOfChild({ id, cost }: Wire.Session): Array<Signal> {
  const totalUsd = usdOf(cost)
  return totalUsd === undefined ? [] : [{ type: "cost", id, totalUsd }]
}

/** A session bears the sum of its steps. They may still be read back, so it is only checked when a run ends. */
export function noteSessionSpend(shared: Memory, { id, parentID, title, tokens, time }: Wire.Session): void {
  const { run, counted = 0, shortfall } = sessions.get(shared, id) ?? {}
  const { inputTokens } = tokensOf(tokens ?? {})
  // Once a root has worked, nothing tells whether its title was a model's.
  const mayBeUntitled = NO_TITLE.test(title ?? "") || (run === undefined && inputTokens > 0)
  if (!parentID && mayBeUntitled) note(shared, id, { wasUntitled: true })
  if (time?.created) note(shared, id, { createdAt: time.created })
  const at = time?.updated
  if (at && inputTokens > counted && shortfall === undefined) {
    note(shared, id, { shortfall: { inputTokens: inputTokens - counted, at } })
  }
}

/** Only a step from before the session's sum can make up for what that sum showed to be missing. */
function countStep(shared: Memory, { sessionID: id, time }: Wire.Message, inputTokens: number): void {
  const { counted, shortfall } = sessions.get(shared, id) ?? {}
  if (counted === undefined) return
  note(shared, id, { counted: counted + inputTokens })
  if (shortfall === undefined || time.created > shortfall.at) return
  const left = shortfall.inputTokens - inputTokens
  note(shared, id, { shortfall: left > 0 ? { ...shortfall, inputTokens: left } : undefined })
}

/** Whether, before its latest step, the session had spent more than the steps that were seen. */
export function hasMissedSteps(shared: Memory, id: string): boolean {
  const { run, counted, shortfall } = sessions.get(shared, id) ?? {}
  return shortfall !== undefined && counted !== undefined && run?.step !== undefined && shortfall.at <= run.step.at
}

export function spendOfStep(shared: Memory, message: Wire.Message, key: string, isRepeat: boolean): Array<Signal> {
  const { sessionID: id, id: messageId, tokens, error, modelID: model } = message
  const facts = sessions.get(shared, id)
  const run = runKey(key, facts?.run)
  const spent = tokensOf(tokens ?? {})
  const contextTokens = spent.inputTokens
  if (!isRepeat) countStep(shared, message, contextTokens)
  if (isCopied(shared, message)) return []
  // With a key, it would open a second run if the first ended before it was named.
  if (contextTokens === 0 && error) return [{ type: "output", id, passive: true, retrying: true }]
  const exact = contextTokens > 0 && !facts?.wasUntitled
  return [
    { type: "call", id, run, messageId, tokens: spent, exact, model, costUsd: usdOf(message.cost) },
    { type: "output", id, run, passive: true, contextTokens },
  ]
}

/** A fork begins with copies of another session's steps, which keep their times and their tokens. */
export const isCopied = (shared: Memory, { sessionID, time }: Wire.Message): boolean =>
  time.created < (sessions.get(shared, sessionID)?.createdAt ?? 0)

/** Each try of a step that got an answer begins with a part of its own. Only the last one's tokens are kept. */
export function readStepStart(shared: Memory, { sessionID: id, messageID, id: partId }: Wire.Part): Array<Signal> {
  const first = shared.get(`step-start:${messageID}`) ?? partId
  shared.set(`step-start:${messageID}`, first)
  return first === partId ? [] : [{ type: "gap", id, reason: "call_abandoned" }]
}
