// A provider's counter may start again, or be rewound. This turns its readings into a total that only grows.

import type { Tokens } from "../model.ts"
import type { TotalSignal } from "../signal.ts"
import { addTokens, exceeds, isZero, noTokens, sameTokens, subtractTokens } from "./tokens.ts"

export interface Counter {
  readonly reading: Tokens
  /** The wire time and the run of that reading. */
  readonly at: number | null
  readonly runKey: string | null
  /** The first reading since it started. To be rewound to it looks like a restart. */
  readonly first: Tokens
  /** What was spent, and is no longer in the reading. */
  readonly carried: Tokens
}

export interface Counted {
  readonly counter: Counter | undefined
  /** At least this much was spent. */
  readonly total: Tokens
  /** The counter moved in a way that may hide a call. */
  readonly isInDoubt?: boolean
}

export interface Before {
  readonly counter?: Counter | undefined
  readonly total: Tokens | null
}

export function readCounter(
  { counter, total }: Before,
  { tokens, last }: TotalSignal,
  wire: number | null,
  currentKey: string | null,
): Counted {
  const asItStands = { counter, total: tokens }
  if (last === undefined) return asItStands
  const { runKey } = last
  const moved = (first: Tokens, carried: Tokens, isInDoubt = false): Counted => ({
    counter: { reading: tokens, at: wire, runKey, first, carried },
    total: carried === noTokens ? tokens : addTokens(tokens, carried),
    isInDoubt,
  })
  const spent = total ?? noTokens
  if (counter === undefined) return exceeds(spent, tokens) ? asItStands : moved(tokens, noTokens)

  const { reading, first, carried } = counter
  const age = wire === null || counter.at === null ? undefined : counter.at - wire
  const isOlder = age === undefined ? runKey !== currentKey : age > 0
  if (isOlder || sameTokens(tokens, reading)) return asItStands

  const isSameRun = runKey === counter.runKey
  const previous = subtractTokens(tokens, last.tokens)
  if (sameTokens(previous, reading)) return moved(isZero(reading) ? tokens : first, carried)
  // Readings were missed, which a counter that has never fallen makes up for.
  if (isZero(carried) && !exceeds(reading, isSameRun ? tokens : previous)) return moved(first, noTokens)

  const mayBeRepeat = isSameRun && !age
  if (mayBeRepeat) return asItStands
  const opensRun = !isSameRun && runKey === currentKey
  const hasRestarted = isZero(tokens) || (opensRun && isZero(previous) && !sameTokens(tokens, first))
  return hasRestarted ? moved(tokens, spent) : moved(first, subtractTokens(spent, tokens), true)
}
