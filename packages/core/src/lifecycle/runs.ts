// What is kept of a child's earlier runs. It records what `status.ts` decided, and decides nothing.

import { boundText, type Limits } from "../limits.ts"
import type { EarlierRun, EndCause } from "../model.ts"
import type { HintSignal, ReportSignal } from "../signal.ts"
import type { Input } from "./reduce.ts"
import { type Arrival, lastWordOf, resultOf, stopperOf } from "./status.ts"
import { type PastRun, type Thread, threadWith, withExtras } from "./thread.ts"

export const runStartOf = ({ life, extras }: Thread): number | null =>
  extras?.runStartedAt ?? (life.run === 1 ? life.startedAt : null)

const OUT_OF_SIGHT = new Set<EndCause | undefined>(["connection_lost", "host_restarted", "lost_sight"])

/** Gives `after`, with what one input has told of the runs before its current one. */
export function withPastRuns(before: Thread, after: Thread, input: Input, { at }: Arrival, limits: Limits): Thread {
  const { life } = after
  const key = "run" in input ? input.run?.key : undefined
  if (key !== undefined && key !== life.key) return withOlderRun(before, after, key, input, at, limits)
  if (life === before.life) return after
  // It has turned out to live on, so it worked while nobody listened.
  const wasLost = life.end !== before.life.end && OUT_OF_SIGHT.has(before.life.end?.cause)
  const thread = wasLost && life.run === before.life.run ? withExtras(after, { isUnheard: true }) : after
  return life.run === before.life.run ? thread : withNewRun(before, thread, wasLost, at, limits)
}

function withNewRun(before: Thread, after: Thread, wasLost: boolean, at: number | null, limits: Limits): Thread {
  const { life } = before
  const { status, cause, error, endedAt } = lastWordOf(life)
  const closed: PastRun = {
    key: life.key,
    run: life.run,
    status,
    cause,
    stoppedBy: stopperOf(before),
    result: life.held?.result ?? resultOf(life, status),
    error,
    startedAt: runStartOf(before),
    endedAt,
    ...(cause === null && life.draft !== null && { draft: life.draft }),
  }
  const { facts, extras } = after
  return withExtras(facts?.summary ? threadWith(after, { facts: { ...facts, summary: null } }) : after, {
    runs: bounded([...(extras?.runs ?? []), closed], limits),
    runStartedAt: at ?? undefined,
    isGuardStop: undefined,
    isUnheard: wasLost || extras?.isUnheard,
  })
}

function bounded(runs: Array<PastRun>, { earlierRuns }: Limits): Array<PastRun> {
  const [first, ...later] = runs
  const count = Math.max(0, runs.length - earlierRuns)
  if (first === undefined || count === 0) return runs
  let omittedMs = first.omittedMs ?? 0
  for (const [index, { startedAt, endedAt }] of later.slice(0, count).entries()) {
    const end = endedAt ?? later[index + 1]?.startedAt ?? null
    if (startedAt !== null && end !== null) omittedMs += Math.max(0, end - startedAt)
  }
  return [omittedMs > 0 ? { ...first, omittedMs } : first, ...later.slice(count)]
}

const NOT_SEEN = { status: "unknown", cause: null, stoppedBy: null, result: null, error: null, endedAt: null } as const

/** The frames of a run may come after the next has begun. */
function withOlderRun(before: Thread, after: Thread, key: string, input: Input, at: number | null, limits: Limits) {
  const kept = after.extras?.runs ?? []
  let runs = kept
  if (after.life.run > before.life.run) {
    const next = kept.find((run) => run.key !== null && run.key > key)?.run ?? before.life.run
    const later = kept.filter(({ run }) => run >= next).map((past) => ({ ...past, run: past.run + 1 }))
    const found = { ...NOT_SEEN, key, run: next, startedAt: at }
    runs = bounded([...kept.filter(({ run }) => run < next), found, ...later], limits)
  } else if (after.life.earlierKeys !== before.life.earlierKeys) {
    const unnamed = kept.findLast((run) => run.key === null)
    runs = kept.map((run) => (run === unnamed ? { ...run, key } : run))
  }
  const known = runs.find((run) => run.key === key)
  const told = known && withWord(known, input, at, limits.textBytes)
  if (told !== undefined && told !== known) runs = runs.map((run) => (run === known ? told : run))
  if (runs === kept) return after
  return withExtras(after, { runs, runStartedAt: runStartOf(before) ?? undefined })
}

function withWord(run: PastRun, input: Input, at: number | null, textBytes: number): PastRun {
  if (input.type === "report" || input.type === "hint") return withEnd(run, input, at, textBytes)
  const item = input.type === "output" ? input.item : undefined
  if (item?.kind !== "text" || item.role !== "assistant" || run.result !== null) return run
  const draft = boundText(item.text, textBytes)
  return run.status === "completed" ? { ...run, result: draft } : { ...run, draft }
}

function withEnd(run: PastRun, signal: ReportSignal | HintSignal, at: number | null, textBytes: number): PastRun {
  const isBetter = run.cause === null || (signal.type === "report" && run.cause !== "reported")
  const isSameEnd = signal.status === run.status
  if (!isBetter && !isSameEnd) return run
  const { draft, ...known } = isSameEnd ? run : { ...run, result: null, error: null }
  const said = signal.result ?? (signal.status === "completed" ? (signal.draft ?? draft) : null)
  const result = known.result ?? boundText(said, textBytes)
  const error = known.error ?? boundText(signal.error, textBytes)
  if (!isBetter) return result === run.result && error === run.error ? run : { ...known, result, error }
  const cause = signal.type === "hint" ? signal.source : (signal.cause ?? "reported")
  return { ...known, status: signal.status, cause, result, error, endedAt: at }
}

/** The number of the run that a key names. */
export const runNumberOf = ({ life, extras }: Thread, key: string | undefined): number =>
  key === undefined || key === life.key ? life.run : (extras?.runs?.find((run) => run.key === key)?.run ?? life.run)

const noRuns: ReadonlyArray<EarlierRun> = Object.freeze([])
const shown = new WeakMap<ReadonlyArray<PastRun>, ReadonlyArray<EarlierRun>>()

/** The list keeps its identity while the runs do. */
export function earlierRunsOf({ extras }: Thread): ReadonlyArray<EarlierRun> {
  const runs = extras?.runs
  if (runs === undefined) return noRuns
  const list =
    shown.get(runs) ??
    Object.freeze(
      runs.map(({ run, status, cause, stoppedBy, result, error, startedAt, endedAt, omittedMs }) =>
        Object.freeze({
          run,
          status,
          cause,
          stoppedBy,
          result,
          error,
          startedAt,
          endedAt,
          ...(omittedMs && { omittedMs }),
        }),
      ),
    )
  shown.set(runs, list)
  return list
}
