// A tally replaces the one before it. But an adapter that has lost its memory, as in a new host on the same store, can
// tally only a part of the thread's life. Parts add up.

import type { Limits } from "../limits.ts"
import type { IncompleteReason, Tokens } from "../model.ts"
import type { TallySignal } from "../signal.ts"
import { type Bill, onBill, sumOf } from "./bill.ts"
import { appendBounded } from "./bounded.ts"
import { isStale, type Moment } from "./life.ts"
import { spendWith } from "./spend.ts"
import type { Step } from "./step.ts"
import { type Thread, threadWith } from "./thread.ts"
import { addTokens, maxTokens, noTokens } from "./tokens.ts"

export interface Books {
  /** The latest comes last. */
  readonly parts: ReadonlyArray<string>
  /** The sum of the parts before the latest. */
  readonly carried: { readonly tokens: Tokens; readonly steps: number } | null
  readonly gap: IncompleteReason | null
  readonly bill?: Bill | undefined
}

const BLANK: Books = { parts: [], carried: null, gap: null }

function withPart(
  { books = BLANK, spend, life }: Thread,
  key: string,
  own: TallySignal,
  moment: Moment,
  limits: Limits,
): Books {
  if (books.parts.at(-1) === key) return books
  const parts = appendBounded(books.parts, key, limits.rememberedIds)
  if (spend.tally === undefined) return { ...books, parts }
  const { tokens, steps, incompleteReason } = spend.tally
  if (own.steps === 0 && own.tokens.inputTokens === 0 && !isStale(life, moment)) {
    return { ...books, parts, carried: { tokens, steps }, gap: books.gap ?? incompleteReason }
  }
  // A part that begins with spend may overlap the last. If that one had no name, it may be the very same.
  const isSame = books.parts.length === 0 && own.steps >= steps
  return { ...books, parts, gap: books.gap ?? (isSame ? null : "partly_reported") }
}

function onPart(thread: Thread, signal: TallySignal, key: string, moment: Moment, limits: Limits): Step {
  if (thread.books?.parts.slice(0, -1).includes(key)) return { thread, reason: "stale" }
  const before = thread.spend.tally
  let books = withPart(thread, key, signal, moment, limits)
  if (signal.bill !== undefined) {
    const { bill, hasMissed } = onBill(books.bill, before?.costUsd ?? 0, signal.bill, moment.wire)
    books = { ...books, bill, gap: books.gap ?? (hasMissed ? "partly_reported" : null) }
  }
  const { carried, gap, bill } = books
  const lacksPast = signal.part?.follows && carried === null
  const tally = {
    tokens: maxTokens(addTokens(carried?.tokens ?? noTokens, signal.tokens), before?.tokens ?? noTokens),
    steps: Math.max((carried?.steps ?? 0) + signal.steps, before?.steps ?? 0),
    costUsd: bill === undefined ? (before?.costUsd ?? signal.costUsd) : sumOf(bill),
    incompleteReason: signal.incompleteReason ?? gap ?? (lacksPast ? "partly_reported" : null),
  }
  return { thread: threadWith(thread, { books, spend: spendWith(thread.spend, { tally }) }), reason: "counted" }
}

export function onTally(thread: Thread, signal: TallySignal, moment: Moment, limits: Limits): Step {
  const { tokens, steps, costUsd, incompleteReason, part } = signal
  const allSteps = steps + (part === undefined ? 0 : (thread.books?.carried?.steps ?? 0))
  // A file that is read again goes through its earlier sums.
  const known = thread.spend.tally
  const isNoHigher = known !== undefined && allSteps <= known.steps && tokens.outputTokens <= known.tokens.outputTokens
  if (isNoHigher && isStale(thread.life, moment)) return { thread, reason: "stale" }
  if (part !== undefined) return onPart(thread, signal, part.key, moment, limits)
  const tally = { tokens, steps, costUsd, incompleteReason }
  return { thread: threadWith(thread, { spend: spendWith(thread.spend, { tally }) }), reason: "counted" }
}
