// Sums and differences of token counts. A part that is zero, such as cache writes, is left out.

import type { Tokens, Usage } from "../model.ts"

/** Adds the parts that a provider has reported. The usual shapes are written out, since a spread makes a larger object. */
export function withParts(
  { inputTokens, cachedInputTokens, outputTokens }: Tokens,
  cacheWriteTokens: number | null | undefined,
  reasoningTokens: number | null | undefined,
  hourCacheWriteTokens?: number | null | undefined,
): Tokens {
  if (!cacheWriteTokens) {
    return reasoningTokens
      ? { inputTokens, cachedInputTokens, outputTokens, reasoningTokens }
      : { inputTokens, cachedInputTokens, outputTokens }
  }
  const written = { inputTokens, cachedInputTokens, outputTokens, cacheWriteTokens }
  return hourCacheWriteTokens || reasoningTokens
    ? { ...written, ...(hourCacheWriteTokens && { hourCacheWriteTokens }), ...(reasoningTokens && { reasoningTokens }) }
    : written
}

export const hasParts = (tokens: Tokens): boolean =>
  tokens.cacheWriteTokens !== undefined || tokens.reasoningTokens !== undefined

const fieldwise =
  (combine: (a: number, b: number) => number) =>
  (a: Tokens, b: Tokens): Tokens => {
    const tokens = {
      inputTokens: combine(a.inputTokens, b.inputTokens),
      cachedInputTokens: combine(a.cachedInputTokens, b.cachedInputTokens),
      outputTokens: combine(a.outputTokens, b.outputTokens),
    }
    if (!hasParts(a) && !hasParts(b)) return tokens
    return withParts(
      tokens,
      combine(a.cacheWriteTokens ?? 0, b.cacheWriteTokens ?? 0),
      combine(a.reasoningTokens ?? 0, b.reasoningTokens ?? 0),
      combine(a.hourCacheWriteTokens ?? 0, b.hourCacheWriteTokens ?? 0),
    )
  }

export const addTokens = fieldwise((a, b) => a + b)
export const subtractTokens = fieldwise((a, b) => Math.max(0, a - b))
export const maxTokens = fieldwise(Math.max)

export const exceeds = (a: Tokens, b: Tokens): boolean =>
  a.inputTokens > b.inputTokens || a.outputTokens > b.outputTokens

export const sameTokens = (a: Tokens, b: Tokens): boolean =>
  a.inputTokens === b.inputTokens && a.outputTokens === b.outputTokens

export const countOf = ({ inputTokens, outputTokens }: Tokens): number => inputTokens + outputTokens

export const spentOf = (usage: Usage): number => countOf(usage) + (usage.unsplitTokens ?? 0)
