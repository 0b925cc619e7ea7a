// In old versions a forked child's total begins with its parent's. It shows in one of two ways: a first total that
// is more than its last call, or a first total that is a copy of one that the parent reported.

import type { Signal, Tokens } from "@agent-rollcall/core/adapter"
import { subtractTokens } from "@agent-rollcall/core/internal"
import { type Context } from "./context.ts"
import { noteHeard } from "./watch.ts"
import type { TokenCounts, UsageUpdated } from "./wire.ts"

/** The oldest minor version in which forked children were seen to count from zero. */
const COUNTS_FROM_ZERO_SINCE = 177

export function noteVersion({ local }: Context, text: string | null | undefined): void {
  const [, major, minor] = /(?:^|\/)(\d+)\.(\d+)\.\d+/.exec(text ?? "") ?? []
  if (major === undefined) return
  if (Number(major) > 0 || Number(minor) >= COUNTS_FROM_ZERO_SINCE) local.set("counts-from-zero", "yes")
  else local.delete("counts-from-zero")
}

const mayInherit = ({ local }: Context): boolean => local.get("counts-from-zero") === undefined

export function noteSpawner(context: Context, threadId: string): void {
  if (mayInherit(context)) context.shared.set(`spawner:${threadId}`, "yes")
}

const tokensOf = ({ inputTokens, cachedInputTokens, outputTokens }: TokenCounts): Tokens => ({
  inputTokens,
  cachedInputTokens: cachedInputTokens ?? 0,
  outputTokens,
})

function inheritedPart({ shared }: Context, threadId: string, total: Tokens, last: Tokens): Tokens {
  const key = `total:${total.inputTokens}/${total.cachedInputTokens}/${total.outputTokens}`
  const owner = shared.get(key)
  if (owner === undefined) shared.set(key, threadId)
  const isCopy = owner !== undefined && owner !== threadId && shared.get(`spawner:${owner}`) !== undefined
  return isCopy ? total : subtractTokens(total, last)
}

/** It names no run: the total that follows a resume can bear the id of a turn that never starts or ends. */
export function readUsage({ threadId, tokenUsage }: UsageUpdated, context: Context): ReadonlyArray<Signal> {
  noteHeard(context, "usage", threadId)
  const tokens = tokensOf(tokenUsage.total)
  const last = tokenUsage.last ? tokensOf(tokenUsage.last) : undefined
  const inherited = mayInherit(context) ? inheritedPart(context, threadId, tokens, last ?? tokens) : undefined
  const contextTokens = last && last.inputTokens + last.outputTokens
  return [{ type: "total", id: threadId, tokens, inherited, contextTokens }]
}
