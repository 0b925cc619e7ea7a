// Rule 7: usage is never overstated.

import type { IncompleteReason, Tokens, Usage } from "../model.ts"
import type { CallSignal, GapSignal, TallySignal, TotalSignal } from "../signal.ts"
import { appendBounded } from "./bounded.ts"
import { type Counter, readCounter } from "./counter.ts"
import type { Life } from "./life.ts"
import { addTokens, exceeds, maxTokens, noTokens, subtractTokens } from "./tokens.ts"

interface CountedCall {
  readonly id: string | null
  readonly tokens: Tokens
  readonly wire: number | null
}

export interface Spend {
  /** The highest cumulative total, with what was inherited still in it. */
  readonly total: Tokens | null
  /** Where the provider's own counter stands, if its totals name their latest call. */
  readonly counter?: Counter | undefined
  readonly inherited: Tokens
  readonly sumOfCalls: Tokens
  readonly calls: ReadonlyArray<CountedCall>
  /** The time of the latest forgotten call. A call from then or before may already be counted. */
  readonly forgottenUntil: number | null
  readonly steps: number
  /** Whether a figure came after the latest thing that the model did. */
  readonly isCurrent: boolean
  /** The wire time of the latest thing that the model did. A total from before it leaves that call out. */
  readonly workedAt?: number | undefined
  /** Earlier runs whose own report has not come. Any of them may have ended in a call that was cut short. */
  readonly unreportedRuns?: ReadonlyArray<string> | undefined
  /** A hole that no later figure can fill. */
  readonly gap: IncompleteReason | null
  /** A hole that an adapter told of. Unlike the others, it outlasts a tally. */
  readonly unseen?: GapSignal["reason"] | undefined
  readonly tally?: Omit<TallySignal, "type" | "id" | "part" | "bill"> | undefined
}

export const initialSpend: Spend = {
  total: null,
  inherited: noTokens,
  sumOfCalls: noTokens,
  calls: [],
  forgottenUntil: null,
  steps: 0,
  isCurrent: false,
  gap: null,
}

/** Written out for the same reason as `lifeWith`. */
export function spendWith(spend: Spend, changes: Partial<Spend>): Spend {
  const copy = {
    total: spend.total,
    counter: spend.counter,
    inherited: spend.inherited,
    sumOfCalls: spend.sumOfCalls,
    calls: spend.calls,
    forgottenUntil: spend.forgottenUntil,
    steps: spend.steps,
    isCurrent: spend.isCurrent,
    workedAt: spend.workedAt,
    unreportedRuns: spend.unreportedRuns,
    gap: spend.gap,
    unseen: spend.unseen,
    tally: spend.tally,
  } satisfies Record<keyof Spend, unknown>
  return Object.assign(copy, changes)
}

export const withGap = (spend: Spend, gap: IncompleteReason): Spend =>
  spend.gap === null ? spendWith(spend, { gap }) : spend

export const onGap = (spend: Spend, reason: GapSignal["reason"]): Spend =>
  spend.unseen === undefined ? spendWith(spend, { gap: spend.gap ?? reason, unseen: reason }) : spend

export const outdated = (spend: Spend): Spend => (spend.isCurrent ? spendWith(spend, { isCurrent: false }) : spend)

/** A tally knows nothing of a later run. */
export const withOldTally = (spend: Spend): Spend =>
  spend.tally?.incompleteReason === null
    ? spendWith(spend, { tally: { ...spend.tally, incompleteReason: "partly_reported" } })
    : spend

export const withWork = (spend: Spend, wire: number | null): Spend =>
  wire === null || wire <= (spend.workedAt ?? -Infinity)
    ? outdated(spend)
    : spendWith(spend, { isCurrent: false, workedAt: wire })

export function withUnreportedRun(spend: Spend, key: string, remembered: number): Spend {
  const runs = spend.unreportedRuns ?? []
  if (runs.length >= remembered) return withGap(spend, "end_not_seen")
  return spendWith(spend, { unreportedRuns: [...runs, key] })
}

export const withReportedRun = (spend: Spend, key: string): Spend =>
  spend.unreportedRuns?.includes(key)
    ? spendWith(spend, { unreportedRuns: spend.unreportedRuns.filter((other) => other !== key) })
    : spend

/** A call that is known to have begun, and whose figure has not come. */
const isOwed = ({ id, tokens }: Pick<CountedCall, "id" | "tokens">): boolean =>
  id !== null && !exceeds(tokens, noTokens)

export function onTotal(before: Spend, signal: TotalSignal, wire: number | null, runKey: string | null): Spend {
  const { counter, total: tokens, isInDoubt } = readCounter(before, signal, wire, runKey)
  const spend = isInDoubt ? withGap(before, "partly_reported") : before
  if (spend.total !== null && !exceeds(tokens, spend.total)) {
    return counter === spend.counter ? spend : spendWith(spend, { counter })
  }
  const inherited = spend.total === null ? (signal.inherited ?? noTokens) : spend.inherited
  const grew = exceeds(tokens, spend.total ?? inherited)
  return spendWith(exceeds(inherited, noTokens) ? withGap(spend, "inherited_estimated") : spend, {
    total: maxTokens(tokens, spend.total ?? noTokens),
    counter,
    inherited,
    steps: spend.steps + (grew ? 1 : 0),
    isCurrent: grew && (wire === null || wire >= (spend.workedAt ?? wire)),
  })
}

export function onCall(before: Spend, signal: CallSignal, wire: number | null, remembered: number): Spend {
  const { messageId: id, tokens } = signal
  const spend = signal.exact ? before : withGap(before, "partly_reported")
  const known = spend.calls.findLast((call) =>
    call.id === null || id === null ? call.tokens.inputTokens === tokens.inputTokens : call.id === id,
  )
  if (known !== undefined) {
    if (!exceeds(tokens, known.tokens)) return spend
    const highest = maxTokens(tokens, known.tokens)
    return spendWith(spend, {
      sumOfCalls: addTokens(spend.sumOfCalls, subtractTokens(highest, known.tokens)),
      calls: spend.calls.map((call) => (call === known ? { ...call, tokens: highest } : call)),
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
    calls: appendBounded(spend.calls, { id, tokens, wire }, remembered),
    forgottenUntil: forgotten === null ? spend.forgottenUntil : Math.max(forgotten, spend.forgottenUntil ?? 0),
    steps: spend.steps + (isCounted ? 1 : 0),
    isCurrent: spend.isCurrent || isCounted,
  })
}

function whyIncomplete(spend: Spend, { end, phase }: Life): IncompleteReason | null {
  if (end === null) return "still_open"
  if (phase === "inferred") return "end_not_seen"
  if (spend.tally !== undefined) return spend.tally.incompleteReason ?? spend.unseen ?? null
  if (end.status !== "completed") return "call_abandoned"
  if (spend.steps === 0) return "not_reported"
  if (spend.gap === null && spend.unreportedRuns?.length) return "end_not_seen"
  return spend.gap ?? (spend.isCurrent && !spend.calls.some(isOwed) ? null : "partly_reported")
}

export function usageOf(spend: Spend, life: Life): Usage {
  // Totals and calls are two views of the same spend.
  const tokens =
    spend.tally?.tokens ??
    (spend.total === null
      ? spend.sumOfCalls
      : maxTokens(subtractTokens(spend.total, spend.inherited), spend.sumOfCalls))
  const incompleteReason = whyIncomplete(spend, life)
  return {
    inputTokens: tokens.inputTokens,
    cachedInputTokens: tokens.cachedInputTokens,
    outputTokens: tokens.outputTokens,
    complete: incompleteReason === null,
    incompleteReason,
  }
}
