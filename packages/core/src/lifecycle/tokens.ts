import type { Tokens } from "../model.ts"

export const noTokens: Tokens = { inputTokens: 0, cachedInputTokens: 0, outputTokens: 0 }

const fieldwise =
  (combine: (a: number, b: number) => number) =>
  (a: Tokens, b: Tokens): Tokens => ({
    inputTokens: combine(a.inputTokens, b.inputTokens),
    cachedInputTokens: combine(a.cachedInputTokens, b.cachedInputTokens),
    outputTokens: combine(a.outputTokens, b.outputTokens),
  })

export const addTokens = fieldwise((a, b) => a + b)
export const subtractTokens = fieldwise((a, b) => Math.max(0, a - b))
export const maxTokens = fieldwise(Math.max)

export const exceeds = (a: Tokens, b: Tokens): boolean =>
  a.inputTokens > b.inputTokens || a.outputTokens > b.outputTokens

export const sameTokens = (a: Tokens, b: Tokens): boolean =>
  a.inputTokens === b.inputTokens && a.outputTokens === b.outputTokens

export const isZero = (tokens: Tokens): boolean => sameTokens(tokens, noTokens)
