// How the command and the page show a tree. It is not published, and a browser runs it: no Effect and no Node.

import {
  type DiagnosticCode,
  type EndCause,
  type EndStatus,
  type IncompleteReason,
  isOpen,
  type RootRecord,
  type Spending,
  type Status,
  type Stopper,
  type Subagent,
  type WaitReason,
  type Usage,
} from "@agent-rollcall/core"
import { endOfWork, wasLost } from "./runs.ts"

export { endOfWork, wasLost }

/** Whole CSI and OSC sequences, so that coloured output reads as its text. */
// oxlint-disable-next-line no-control-regex
const SEQUENCES = /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|(?:\x1b\]|\x9d)[^\x07\x1b\x9c\x9d\n]*(?:\x07|\x1b\\|\x9c)/g
const CONTROLS = /[\p{Cc}\p{Bidi_Control}]/gu
const LINE_BREAKS = /\r\n|[\n\r\u2028\u2029]/

/** Text as one line that a terminal or a page can only print. */
export const safeLine = (text: string): string =>
  text.replace(SEQUENCES, "").replace(/\s+/g, " ").replace(CONTROLS, "\ufffd").trim()

/** As `safeLine`, but keeps line breaks and indentation. */
export const safeLines = (text: string): Array<string> =>
  text
    .replace(SEQUENCES, "")
    .trimEnd()
    .split(LINE_BREAKS)
    .map((line) => line.replaceAll("\t", "    ").replace(CONTROLS, "\ufffd"))

export interface Placed {
  readonly subagent: Subagent
  /** 0 directly under a root. */
  readonly depth: number
  readonly isLast: boolean
  readonly hasChildren: boolean
}

function append(groups: Map<string, Array<Subagent>>, key: string, subagent: Subagent): void {
  const group = groups.get(key)
  if (group) group.push(subagent)
  else groups.set(key, [subagent])
}

/** One list a root, in which each subagent is followed by its descendants. One whose parent is absent is at the top. */
export function inTreeOrder(subagents: ReadonlyArray<Subagent>): Array<Array<Placed>> {
  const seen = new Set<string>()
  const underRoot = new Map<string, Array<Subagent>>()
  const underParent = new Map<string, Array<Subagent>>()
  for (const subagent of subagents) {
    const { id, parentId, provider, rootId } = subagent
    if (parentId !== null && seen.has(parentId)) append(underParent, parentId, subagent)
    else append(underRoot, `${provider} ${rootId}`, subagent)
    seen.add(id)
  }

  return Array.from(underRoot.values(), (top) => {
    const placed: Array<Placed> = []
    const stack: Array<Placed> = []
    const stackUp = (siblings: ReadonlyArray<Subagent>, depth: number) => {
      for (const [index, subagent] of siblings.toReversed().entries()) {
        stack.push({ subagent, depth, isLast: index === 0, hasChildren: underParent.has(subagent.id) })
      }
    }
    stackUp(top, 0)
    for (let next = stack.pop(); next; next = stack.pop()) {
      placed.push(next)
      stackUp(underParent.get(next.subagent.id) ?? [], next.depth + 1)
    }
    return placed
  })
}

export const STATUSES = {
  pending: { symbol: "○", colour: "cyan" },
  running: { symbol: "●", colour: "cyan" },
  waiting: { symbol: "◐", colour: "yellow" },
  completed: { symbol: "✓", colour: "green" },
  failed: { symbol: "✗", colour: "red" },
  interrupted: { symbol: "■", colour: "yellow" },
  cancelled: { symbol: "⊘", colour: "yellow" },
  unknown: { symbol: "?", colour: "magenta" },
} as const satisfies Record<Status, { symbol: string; colour: string }>

const CAUSES = {
  reported: null,
  cancel_requested: "the app cancelled it",
  timeout: "it ran out of time",
  budget_exhausted: "its budget was spent",
  superseded: "another took its place",
  dependency_failed: "a child that it depends on did not complete",
  shutdown: "the app shut down",
  idle: "went quiet",
  system_error: "its agent had an error",
  unloaded: "its agent closed it",
  lost_sight: "its agent lost sight of it",
  parent_interrupted: "its parent interrupted it",
  status_patch: "its agent said so",
  call_returned: "its parent got its answer",
  hearsay: "its parent said so",
  stop_unconfirmed: "stop was not confirmed",
  process_exited: "its agent exited",
  connection_lost: "its end was not seen",
  host_restarted: "its host went away",
} satisfies Record<EndCause, string | null>

/** How a run, a root's turn or a background task ended. */
export interface Ending {
  readonly status: Status
  readonly cause: EndCause | null
  readonly stoppedBy?: Stopper | null | undefined
}

export const STOPPED = { app: "stopped on request", guard: "stopped at a limit" } satisfies Record<Stopper, string>

/** These tell more than that a Stop was asked for. */
const TELLING_CAUSES = new Set<EndCause | null>([
  "timeout",
  "budget_exhausted",
  "superseded",
  "dependency_failed",
  "shutdown",
  "stop_unconfirmed",
  "process_exited",
  "host_restarted",
])

/** Set if a Stop is what ended it. One that was asked may still have finished or failed first. */
const stoppedText = ({ status, cause, stoppedBy }: Ending) =>
  stoppedBy && (status === "interrupted" || status === "cancelled") && !TELLING_CAUSES.has(cause)
    ? STOPPED[stoppedBy]
    : null

export const WAITS = {
  approval: "needs approval",
  input: "needs input",
  children: "waits for its children",
  background: "waits for background work",
  dependencies: "waits for its dependencies",
} satisfies Record<WaitReason, string>

/** More than any terminal shows on a line. */
const GLIMPSE_LENGTH = 1000

const glimpse = (text: string) => safeLine(text.trimStart().slice(0, GLIMPSE_LENGTH))

/** The end of an id: Codex's begin with the time, so siblings share their start. */
export const shortId = (id: string) => safeLine(id.slice(-8))

/** A name or a title. Empty if it was blanked, as in a recording or a saved page, since it then tells no rows apart. */
export const labelOf = (text: string | null | undefined): string =>
  !text || /^\[blanked\]\d*$/.test(text) ? "" : glimpse(text)

export const nameOf = ({ name, id }: Subagent) => labelOf(name) || shortId(id)

export const statusText = ({ status, inferred }: Subagent) => (inferred ? `${status}*` : status)

/** What a child is doing, or its result, or why it ended. */
export function detailOf(subagent: Subagent): string {
  const { status, run, waitingOn, activity, cause, result, error } = subagent
  const parts = isOpen(status)
    ? [waitingOn && WAITS[waitingOn], activity]
    : [stoppedText(subagent) ?? (cause && CAUSES[cause]), status === "completed" ? result : (error ?? result)]
  return [run > 1 ? `run ${run}` : null, ...parts]
    .map((part) => glimpse(part ?? ""))
    .filter((part) => part !== "")
    .join(" · ")
}

/** Rounds down, since usage is never overstated. */
export function formatCount(count: number): string {
  if (count < 1e3) return String(count)
  const [size, unit] = count < 1e6 ? [1e3, "k"] : count < 1e9 ? [1e6, "M"] : [1e9, "G"]
  const tenths = Math.floor((count * 10) / size)
  return (tenths < 1000 ? (tenths / 10).toFixed(1) : Math.floor(tenths / 10)) + unit
}

export const subagentCount = (count: number): string => `${count} subagent${count === 1 ? "" : "s"}`

export const formatTokens = (count: number, complete: boolean) => `${complete ? "" : "≥"}${formatCount(count)}`

export const formatSpent = ({ inputTokens, outputTokens, unsplitTokens = 0, complete }: Usage) =>
  formatTokens(inputTokens + outputTokens + unsplitTokens, complete)

/** What a provider has reported comes before an estimate, and neither is ever rounded up. */
export interface Cost {
  readonly usd: number
  readonly isEstimate: boolean
  readonly isComplete: boolean
}

/** "At least nothing" is no figure. */
const ifTelling = (cost: Cost): Cost | undefined => (cost.usd === 0 && !cost.isComplete ? undefined : cost)

/** An agent on a subscription, or with no price of its own, reports zero for tokens that do have a price. */
export const needsEstimate = ({ costUsd, estimatedCostUsd }: Pick<Spending, "costUsd" | "estimatedCostUsd">): boolean =>
  costUsd === null || (costUsd === 0 && (estimatedCostUsd ?? 0) > 0)

export function costOfChild(subagent: Subagent): Cost | undefined {
  const isEstimate = needsEstimate(subagent)
  const usd = isEstimate ? subagent.estimatedCostUsd : subagent.costUsd
  return usd === null ? undefined : ifTelling({ usd, isEstimate, isComplete: subagent.usage.complete })
}

/** A bill may lag behind the tokens, and then the estimate says more. */
export function costOfTree(spending: Spending): Cost | undefined {
  const { costUsd, costComplete, estimatedCostUsd, estimateComplete } = spending
  if (costUsd !== null && !needsEstimate(spending) && (costComplete || costUsd >= (estimatedCostUsd ?? 0))) {
    return ifTelling({ usd: costUsd, isEstimate: false, isComplete: costComplete })
  }
  return estimatedCostUsd === null
    ? undefined
    : ifTelling({ usd: estimatedCostUsd, isEstimate: true, isComplete: estimateComplete })
}

/** A part with no cost makes the sum a lower bound. */
export function sumOfCosts(parts: ReadonlyArray<Cost | undefined>, lacksSome: boolean): Cost | undefined {
  const costs = parts.filter((cost) => cost !== undefined)
  if (costs.length === 0) return undefined
  return ifTelling({
    usd: costs.reduce((sum, { usd }) => sum + usd, 0),
    isEstimate: costs.some(({ isEstimate }) => isEstimate),
    isComplete: !lacksSome && costs.length === parts.length && costs.every(({ isComplete }) => isComplete),
  })
}

export const costOfAll = (subagents: ReadonlyArray<Subagent>, lacksSome: boolean): Cost | undefined =>
  sumOfCosts(subagents.map(costOfChild), lacksSome)

/** Such as `$1.25` or `≥~$0.0042`. Empty for none. */
export function formatCost(cost: Cost | undefined): string {
  if (cost === undefined) return ""
  const { usd, isEstimate, isComplete } = cost
  const places = usd >= 1 || usd === 0 ? 2 : usd >= 0.0001 ? 4 : 7
  // Whole billionths first, or 0.29 would be floored to 0.2899.
  const floored = Math.floor(Math.round(usd * 1e9) / 10 ** (9 - places)) / 10 ** places
  return `${isComplete ? "" : "≥"}${isEstimate ? "~" : ""}$${floored.toFixed(places)}`
}

/** What a record calls a model that its provider has not named. */
export const UNNAMED = "unknown"

export function noPriceFor(models: Iterable<string>): string {
  const names = Array.from(new Set(models), (model) => (model === UNNAMED ? "an unnamed model" : model))
  return names.length === 0 ? "" : safeLine(`no price for ${names.join(", ")}`)
}

/** The models whose lack of a price leaves one of these without a cost. */
export const unpricedIn = (records: ReadonlyArray<Subagent | RootRecord>): Array<string> =>
  records.flatMap(({ costUsd, unpricedModels }) => (costUsd === null ? unpricedModels : []))

export const UNSEEN = "There may be subagents that the agent has not reported."

export function formatDuration(milliseconds: number): string {
  if (milliseconds < 1000) return `${Math.floor(milliseconds)}ms`
  if (milliseconds < 60_000) return `${(Math.floor(milliseconds / 100) / 10).toFixed(1)}s`
  const seconds = Math.floor(milliseconds / 1000)
  const [count, large, small] = seconds < 3600 ? [seconds, "m", "s"] : [Math.floor(seconds / 60), "h", "m"]
  return `${Math.floor(count / 60)}${large}${String(count % 60).padStart(2, "0")}${small}`
}

interface Stretch {
  readonly from: number
  readonly ms: number
}

const between = (from: number | null, to: number | null): Array<Stretch> =>
  from === null || to === null || to < from ? [] : [{ from, ms: to - from }]

/** When a child has worked, as far as that is known. An open run lasts until `now`. */
export function workOf(subagent: Subagent, now?: number | null): Array<Stretch> {
  const { status, run, earlierRuns, startedAt, runStartedAt } = subagent
  const end = isOpen(status) ? (now ?? null) : endOfWork(subagent)
  // A record of the first release tells only its first start and its last end.
  if (run === 1 || earlierRuns.length === 0) return between(startedAt, end)
  const earlier = earlierRuns.flatMap((each, index) => {
    const next = earlierRuns[index + 1] ?? { run, startedAt: runStartedAt }
    // A run whose end was not seen lasted until the next began.
    const overtakenAt = next.run === each.run + 1 ? next.startedAt : null
    const omitted = each.omittedMs === undefined ? [] : [{ from: each.endedAt ?? startedAt ?? 0, ms: each.omittedMs }]
    // Only the current run's last sign of work is kept.
    return wasLost(each) ? omitted : [...between(each.startedAt, each.endedAt ?? overtakenAt), ...omitted]
  })
  return [...earlier, ...between(runStartedAt, end)]
}

/** How long a child has worked: the sum of its runs, of which an open one lasts until `now`. Null if that is not known. */
export function timeOf(subagent: Subagent, now?: number | null): number | null {
  const work = workOf(subagent, now)
  return work.length === 0 ? null : work.reduce((sum, { ms }) => sum + ms, 0)
}

/** From its start to the latest work in its tree. */
export function timeOfRoot({ state, startedAt, lastActivityAt }: RootRecord, now?: number | null): number | null {
  const end = state === "idle" || now == null ? lastActivityAt : Math.max(now, lastActivityAt ?? 0)
  return startedAt === null || end === null || end < startedAt ? null : end - startedAt
}

export const tellsOfMissingChild = (code: DiagnosticCode): boolean =>
  code === "unlisted_child" || code === "missing_file" || code === "never_visible"

export const WHY_A_LOWER_BOUND = {
  still_open: "it is still at work",
  end_not_seen: "its end was not seen, so the last figure may be missing",
  call_abandoned: "a model call failed or was cut short, and agents report nothing for those",
  not_reported: "its agent gave no figure",
  partly_reported: "its agent gave figures for only some model calls, or before a call had finished",
  inherited_estimated: "its agent's total included its parent's spend, and that part was taken off",
} satisfies Record<IncompleteReason, string>

const AS_IT_SAID = {
  completed: "It finished its work.",
  failed: "It ended with an error.",
  interrupted: "It was interrupted before it had finished.",
  cancelled: "It was cancelled before it had finished.",
  unknown: "It ended, and its agent did not say how.",
} satisfies Record<EndStatus, string>

/** Each stays true however long ago that was, so none says what the child may be doing now. */
const WHY_IT_ENDED = {
  cancel_requested: "The app cancelled it, or its parent ended first.",
  timeout: "It ran past its time limit.",
  budget_exhausted: "Its budget was spent, or its parent could not afford it.",
  superseded: "Another subagent was started in its place.",
  dependency_failed: "A subagent that it depends on did not complete.",
  shutdown: "The app shut down.",
  idle: "It did its work and went quiet, without saying that it had finished.",
  system_error: "Its agent ran into an error.",
  unloaded: "Its agent closed it before it had finished.",
  lost_sight: "Its agent lost sight of it, so how it ended is not known.",
  parent_interrupted: "Its parent interrupted it.",
  status_patch: "Its agent marked it as ended, and said no more.",
  call_returned: "Its parent got its answer, and nothing more was heard from it.",
  hearsay: "Its parent said that it had ended.",
  stop_unconfirmed: "It was asked to stop, and did not confirm in time.",
  process_exited: "Its agent's process exited before it had finished.",
  connection_lost: "The connection was lost, or the recording ends here, so how it ended is not known.",
  host_restarted: "The app that ran it went away before it had finished.",
} satisfies Record<Exclude<EndCause, "reported">, string>

/** A sentence or two. Empty while it is open. */
export function whyItEnded(ending: Ending): string {
  const { status, cause, stoppedBy } = ending
  if (isOpen(status)) return ""
  if (cause === null) return "The next run began before the end of this one was seen."
  const stopped = stoppedText(ending)
  if (stopped) return stoppedBy === "guard" ? "It was stopped because a limit was passed." : `It was ${stopped}.`
  const why = cause === "reported" ? AS_IT_SAID[status] : WHY_IT_ENDED[cause]
  return stoppedBy && cause !== "stop_unconfirmed" ? `${why} It had been asked to stop.` : why
}
