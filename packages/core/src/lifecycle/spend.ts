// What a thread has spent. Rule 7: usage is never overstated, and is called complete only when it is exact.
// A provider tells it in one of three ways: as running totals, call by call, or as a tally of its own.

import { appendBounded, type Limits } from "../limits.ts"
import type { IncompleteReason, Tokens, Usage } from "../model.ts"
import type { BillReading, CallSignal, GapSignal, TallySignal, TotalSignal } from "../signal.ts"
import { mayHold, succeeding } from "./sieve.ts"
import {
  type Bill,
  type Books,
  type CountedCall,
  type Counter,
  endOf,
  type Life,
  lifeWith,
  noTokens,
  spendWith,
  type Thread,
  type ThreadSpend,
  threadWith,
} from "./thread.ts"
import { addTokens, countOf, exceeds, hasParts, maxTokens, sameTokens, subtractTokens, withParts } from "./tokens.ts"

const isZero = (tokens: Tokens): boolean => sameTokens(tokens, noTokens)

// ---- Holes in the figure

export const withGap = (spend: ThreadSpend, gap: IncompleteReason): ThreadSpend =>
  spend.gap === null ? spendWith(spend, { gap }) : spend

export const onGap = (spend: ThreadSpend, reason: GapSignal["reason"]): ThreadSpend =>
  spend.unseen === undefined ? spendWith(spend, { gap: spend.gap ?? reason, unseen: reason }) : spend

export const outdated = (spend: ThreadSpend): ThreadSpend =>
  spend.isCurrent ? spendWith(spend, { isCurrent: false }) : spend

/** A tally knows nothing of a later run. */
export const withOldTally = (spend: ThreadSpend): ThreadSpend =>
  spend.tally?.incompleteReason === null
    ? spendWith(spend, { tally: { ...spend.tally, incompleteReason: "partly_reported" } })
    : spend

export const withWork = (spend: ThreadSpend, wire: number | null): ThreadSpend =>
  wire === null || wire <= (spend.workedAt ?? -Infinity)
    ? outdated(spend)
    : spendWith(spend, { isCurrent: false, workedAt: wire })

export function withUnreportedRun(spend: ThreadSpend, key: string, remembered: number): ThreadSpend {
  const runs = spend.unreportedRuns ?? []
  if (runs.length >= remembered) return withGap(spend, "end_not_seen")
  return spendWith(spend, { unreportedRuns: [...runs, key] })
}

export const withReportedRun = (spend: ThreadSpend, key: string): ThreadSpend =>
  spend.unreportedRuns?.includes(key)
    ? spendWith(spend, { unreportedRuns: spend.unreportedRuns.filter((other) => other !== key) })
    : spend

// ---- Totals. A provider's counter may start again, or be rewound. Its readings become a total that only grows.

interface Counted {
  readonly counter: Counter | undefined
  /** At least this much was spent. */
  readonly total: Tokens
  /** The counter moved in a way that may hide a call. */
  readonly isInDoubt?: boolean
}

function readCounter(
  { counter, total }: ThreadSpend,
  { tokens, last }: TotalSignal,
  wire: number | null,
  currentKey: string | null,
): Counted {
  const asItStands = { counter, total: tokens }
  if (last === undefined) return asItStands
  // The thread's own copy of the text, so that the frame's is not kept too.
  const runKey = last.runKey === currentKey ? currentKey : last.runKey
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

export function onTotal(
  before: ThreadSpend,
  signal: TotalSignal,
  wire: number | null,
  runKey: string | null,
): ThreadSpend {
  const { counter, total: tokens, isInDoubt } = readCounter(before, signal, wire, runKey)
  const spend = isInDoubt ? withGap(before, "partly_reported") : before
  if (spend.total !== null && !exceeds(tokens, spend.total)) {
    return counter === spend.counter ? spend : spendWith(spend, { counter })
  }
  const inherited = spend.total === null ? (signal.inherited ?? noTokens) : spend.inherited
  const grew = exceeds(tokens, spend.total ?? inherited)
  return spendWith(exceeds(inherited, noTokens) ? withGap(spend, "inherited_estimated") : spend, {
    total: spend.total === null ? tokens : maxTokens(tokens, spend.total),
    counter,
    inherited,
    steps: spend.steps + (grew ? 1 : 0),
    isCurrent: grew && (wire === null || wire >= (spend.workedAt ?? wire)),
  })
}

export const onUnsplit = (spend: ThreadSpend, totalTokens: number): ThreadSpend =>
  totalTokens > (spend.unsplit ?? 0) ? spendWith(spend, { unsplit: totalTokens }) : spend

// ---- Calls

/** A call that is known to have begun, and whose figure has not come. */
const isOwed = ({ id, tokens }: Pick<CountedCall, "id" | "tokens">): boolean =>
  id !== null && !exceeds(tokens, noTokens)

/** The remembered call that this signal tells of. */
const idOfCall = ({ id }: CountedCall): string | null => id

export function countedAs({ calls }: ThreadSpend, { messageId: id, tokens }: CallSignal): CountedCall | undefined {
  if (id !== null && calls.at(-1)?.id !== id && !mayHold(calls, id, idOfCall)) return undefined
  return calls.findLast((call) =>
    call.id === null || id === null ? call.tokens.inputTokens === tokens.inputTokens : call.id === id,
  )
}

export const replacingCall = (calls: ThreadSpend["calls"], call: CountedCall, changed: CountedCall) =>
  succeeding(calls, calls.with(calls.lastIndexOf(call), changed))

export function onCall(before: ThreadSpend, signal: CallSignal, wire: number | null, remembered: number): ThreadSpend {
  const { messageId: id, tokens } = signal
  const spend = signal.exact ? before : withGap(before, "partly_reported")
  const known = countedAs(spend, signal)
  if (known !== undefined) {
    if (!exceeds(tokens, known.tokens)) return spend
    const highest = maxTokens(tokens, known.tokens)
    return spendWith(spend, {
      sumOfCalls: addTokens(spend.sumOfCalls, subtractTokens(highest, known.tokens)),
      calls: replacingCall(spend.calls, known, { ...known, tokens: highest }),
      steps: spend.steps + (isOwed(known) ? 1 : 0),
      isCurrent: true,
    })
  }
  if (wire !== null && spend.forgottenUntil !== null && wire <= spend.forgottenUntil) {
    return withGap(spend, "partly_reported")
  }
  // The call's last block may be stamped as late as the next call's first.
  const forgotten = spend.calls.length < remembered ? null : (spend.calls[1]?.wire ?? wire)
  const [oldest] = spend.calls
  const isCounted = !isOwed({ id, tokens })
  const forgetsOwed = spend.calls.length >= remembered && oldest !== undefined && isOwed(oldest)
  return spendWith(forgetsOwed ? withGap(spend, "partly_reported") : spend, {
    sumOfCalls: spend.sumOfCalls === noTokens ? tokens : addTokens(spend.sumOfCalls, tokens),
    calls: succeeding(spend.calls, appendBounded(spend.calls, { id, tokens, wire }, remembered), id),
    forgottenUntil: forgotten === null ? spend.forgottenUntil : Math.max(forgotten, spend.forgottenUntil ?? 0),
    steps: spend.steps + (isCounted ? 1 : 0),
    isCurrent: spend.isCurrent || isCounted,
  })
}

// ---- Dollars. A running total may start again from zero, or from any figure that was saved.

interface Billed {
  readonly bill: Bill
  /** The total has grown by more than this reading accounts for, so an earlier one was missed. */
  readonly hasMissed: boolean
}

export const ROUNDING_USD = 1e-9

const sumOf = ({ latest, offsetUsd }: Bill): number => latest.totalUsd + offsetUsd

function isBilled({ latest, wire: latestWire }: Bill, reading: BillReading, wire: number | null): boolean {
  if (reading.key === latest.key) return true
  if (wire === null || latestWire === null) return false
  return (
    wire < latestWire ||
    (wire === latestWire && reading.counter === latest.counter && reading.totalUsd <= latest.totalUsd)
  )
}

/** The least that was spent between two readings, as the totals alone show. */
function growthOf(before: Bill, { counter, totalUsd, addedUsd }: BillReading): number {
  if (counter !== before.latest.counter) return Math.max(0, totalUsd - sumOf(before))
  return totalUsd >= before.latest.totalUsd ? totalUsd - before.latest.totalUsd : (addedUsd ?? totalUsd)
}

/** `knownUsd` is a cost from before there was a bill. It is taken for this counter's. */
function onBill(known: Bill | undefined, knownUsd: number, reading: BillReading, wire: number | null): Billed {
  const { key, counter, totalUsd, addedUsd } = reading
  if (known !== undefined && isBilled(known, reading, wire)) return { bill: known, hasMissed: false }
  const before = known ?? { latest: { key, counter, totalUsd: knownUsd }, offsetUsd: 0, wire: null }
  const growth = growthOf(before, reading)
  const offsetUsd = sumOf(before) + Math.max(growth, addedUsd ?? 0) - totalUsd
  const isUnbroken = Math.abs(offsetUsd - before.offsetUsd) < ROUNDING_USD
  return {
    bill: { latest: { key, counter, totalUsd }, offsetUsd: isUnbroken ? before.offsetUsd : offsetUsd, wire },
    hasMissed: addedUsd !== undefined && growth > addedUsd + ROUNDING_USD,
  }
}

// ---- Tallies. One replaces the one before it. But an adapter that has lost its memory, as in a new host on the same
// store, can tally only a part of the thread's life. Parts add up.

interface TallyTime {
  readonly wire: number | null
  /** It is from before the thread's latest notice of state. */
  readonly isStale: boolean
}

const BLANK: Books = { parts: [], carried: null, gap: null }

function withPart(
  { books = BLANK, spend }: Thread,
  key: string,
  own: TallySignal,
  isStale: boolean,
  limits: Limits,
): Books {
  if (books.parts.at(-1) === key) return books
  const parts = appendBounded(books.parts, key, limits.rememberedIds)
  if (spend.tally === undefined) return { ...books, parts }
  const { tokens, steps, incompleteReason } = spend.tally
  if (own.steps === 0 && own.tokens.inputTokens === 0 && !isStale) {
    return { ...books, parts, carried: { tokens, steps }, gap: books.gap ?? incompleteReason }
  }
  // A part that begins with spend may overlap the last. If that one had no name, it may be the very same.
  const isSame = books.parts.length === 0 && own.steps >= steps
  return { ...books, parts, gap: books.gap ?? (isSame ? null : "partly_reported") }
}

function onPart(
  thread: Thread,
  signal: TallySignal,
  key: string,
  { wire, isStale }: TallyTime,
  limits: Limits,
): Thread {
  if (thread.books?.parts.slice(0, -1).includes(key)) return thread
  const before = thread.spend.tally
  let books = withPart(thread, key, signal, isStale, limits)
  if (signal.bill !== undefined) {
    const { bill, hasMissed } = onBill(books.bill, before?.costUsd ?? 0, signal.bill, wire)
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
  return threadWith(thread, { books, spend: spendWith(thread.spend, { tally }) })
}

/** Gives the same thread for a tally that is out of date. */
export function onTally(thread: Thread, signal: TallySignal, time: TallyTime, limits: Limits): Thread {
  const { tokens, steps, costUsd, incompleteReason, part } = signal
  const allSteps = steps + (part === undefined ? 0 : (thread.books?.carried?.steps ?? 0))
  // A file that is read again goes through its earlier sums.
  const known = thread.spend.tally
  const isNoHigher = known !== undefined && allSteps <= known.steps && tokens.outputTokens <= known.tokens.outputTokens
  if (isNoHigher && time.isStale) return thread
  if (part !== undefined) return onPart(thread, signal, part.key, time, limits)
  const tally = { tokens, steps, costUsd, incompleteReason }
  return threadWith(thread, { spend: spendWith(thread.spend, { tally }) })
}

// ---- The figure that users see

function whyIncomplete(spend: ThreadSpend, { end, phase }: Life): IncompleteReason | null {
  if (end === null) return "still_open"
  if (phase === "inferred") return "end_not_seen"
  if (spend.tally !== undefined) return spend.tally.incompleteReason ?? spend.unseen ?? null
  if (end.status !== "completed") return "call_abandoned"
  if (spend.steps === 0) return "not_reported"
  if (spend.gap === null && spend.unreportedRuns?.length) return "end_not_seen"
  return spend.gap ?? (spend.isCurrent && !spend.calls.some(isOwed) ? null : "partly_reported")
}

/** What usage would lack if the run completed now. */
export function gapOf(spend: ThreadSpend, life: Life): IncompleteReason | undefined {
  const completed = lifeWith(life, { phase: "reported", end: endOf("completed", "reported") })
  return (spend.tally === undefined ? spend.gap : null) ?? whyIncomplete(spend, completed) ?? undefined
}

/** Totals and calls are two views of the same spend. */
export const tokensOf = (spend: ThreadSpend): Tokens =>
  spend.tally?.tokens ??
  (spend.total === null ? spend.sumOfCalls : maxTokens(subtractTokens(spend.total, spend.inherited), spend.sumOfCalls))

export function usageFrom(tokens: Tokens, incompleteReason: IncompleteReason | null): Usage {
  const { inputTokens, cachedInputTokens, outputTokens, cacheWriteTokens, reasoningTokens } = tokens
  const complete = incompleteReason === null
  if (!hasParts(tokens)) return { inputTokens, cachedInputTokens, outputTokens, complete, incompleteReason }
  // The usual shapes are written out, as in `withParts`.
  if (cacheWriteTokens && !reasoningTokens && !tokens.hourCacheWriteTokens) {
    return { inputTokens, cachedInputTokens, outputTokens, cacheWriteTokens, complete, incompleteReason }
  }
  if (reasoningTokens && !cacheWriteTokens) {
    return { inputTokens, cachedInputTokens, outputTokens, reasoningTokens, complete, incompleteReason }
  }
  return {
    ...withParts(tokens, cacheWriteTokens, reasoningTokens, tokens.hourCacheWriteTokens),
    complete,
    incompleteReason,
  }
}

export const withUnsplit = (usage: Usage, unsplitTokens: number): Usage =>
  unsplitTokens > 0 ? { ...usage, unsplitTokens } : usage

export function usageOf(spend: ThreadSpend, life: Life): Usage {
  const tokens = tokensOf(spend)
  const reason = whyIncomplete(spend, life)
  const unsplit = (spend.unsplit ?? 0) - countOf(tokens)
  if (unsplit <= 0) return usageFrom(tokens, reason)
  return withUnsplit(
    usageFrom(tokens, reason === null || reason === "not_reported" ? "partly_reported" : reason),
    unsplit,
  )
}
