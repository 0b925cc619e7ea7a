// A fork's total may begin with its origin's: in old versions, with legacy history, and after `thread/fork`. It shows
// as a first total that is more than its last call, or that is a copy of one that the origin reported.

import type { Signal, Tokens } from "@agent-rollcall/core/adapter"
import { noTokens, subtractTokens, withParts, textEntries } from "@agent-rollcall/core/internal"
import { type Context, isRecent, noteHeard, predates } from "./context.ts"
import { modelOfTurn } from "./settings.ts"
import type { Counts, Thread, TokenCounts, UsageUpdated } from "./wire.ts"

const heirs = textEntries("inherits:")

export function noteHistory({ local }: Context, { id, forkedFromId, parentThreadId, historyMode }: Thread): void {
  const isLegacy = historyMode === "legacy"
  if (isLegacy) local.set("legacy-history", "yes")
  if (forkedFromId && (isLegacy || !parentThreadId)) heirs.set(local, id, "yes")
  else if (historyMode && local.get("legacy-history") !== undefined) heirs.set(local, id, "no")
}

const mayHaveHeirs = (context: Context): boolean =>
  !isRecent(context) || context.local.get("legacy-history") !== undefined

function mayInherit(context: Context, threadId: string): boolean {
  const known = isRecent(context) ? heirs.get(context.local, threadId) : undefined
  return known === undefined ? mayHaveHeirs(context) : known === "yes"
}

export function noteSpawner(context: Context, threadId: string): void {
  if (mayHaveHeirs(context)) context.shared.set(`spawner:${threadId}`, "yes")
}

const tokensOf = (counts: TokenCounts): Tokens =>
  withParts(
    {
      inputTokens: counts.inputTokens,
      cachedInputTokens: counts.cachedInputTokens ?? 0,
      outputTokens: counts.outputTokens,
    },
    counts.cacheWriteInputTokens,
    counts.reasoningOutputTokens,
  )

function inheritedPart({ shared }: Context, threadId: string, total: Tokens, last: Tokens): Tokens {
  const key = `total:${total.inputTokens}/${total.cachedInputTokens}/${total.outputTokens}`
  const owner = shared.get(key)
  if (owner === undefined) shared.set(key, threadId)
  const isCopy = owner !== undefined && owner !== threadId && shared.get(`spawner:${owner}`) !== undefined
  return isCopy ? total : subtractTokens(total, last)
}

/** It names no run: the total that follows a resume can bear the id of a turn that never starts or ends. */
export function readUsage({ threadId, turnId, tokenUsage }: UsageUpdated, context: Context): ReadonlyArray<Signal> {
  noteHeard(context, "usage", threadId)
  const tokens = tokensOf(tokenUsage.total)
  const call = tokenUsage.last ? tokensOf(tokenUsage.last) : undefined
  const own = predates(turnId, threadId) ? noTokens : (call ?? tokens)
  const inherited = mayInherit(context, threadId) ? inheritedPart(context, threadId, tokens, own) : undefined
  const last = call && { tokens: call, runKey: turnId ?? null }
  const contextTokens = (call && call.inputTokens + call.outputTokens) || undefined
  const contextWindow = tokenUsage.modelContextWindow
  const model = modelOfTurn(context, threadId, turnId)
  return [{ type: "total", id: threadId, tokens, inherited, last, contextTokens, contextWindow, model }]
}

export const tokensOfCounts = (counts: Counts): Tokens =>
  withParts(
    {
      inputTokens: counts.input_tokens,
      cachedInputTokens: counts.cached_input_tokens ?? 0,
      outputTokens: counts.output_tokens,
    },
    counts.cache_write_input_tokens,
    counts.reasoning_output_tokens,
  )
