// What the views of one child share: whom a person means, and where that child stands.

import { type EarlierRun, isOpen, type Subagent } from "@agent-rollcall/core"
import {
  costOfChild,
  detailOf,
  formatCost,
  formatCount,
  formatDuration,
  formatTokens,
  nameOf,
  noPriceFor,
  safeLine,
  STATUSES,
  statusText,
  STOPPED,
  wasLost,
} from "@agent-rollcall/feed/internal/display"
import { CommandFailure } from "../failure.ts"
import { type ColouredText, fit, flow, type Style } from "../terminal/style.ts"

interface Named {
  readonly id: string
  readonly name: string | null
}

const LISTED = 5

function describe(candidates: ReadonlyArray<Named>): string {
  const listed = candidates.slice(0, LISTED).map(({ id, name }) => (name === null ? id : `${id} (${name})`))
  return listed.join(", ") + (candidates.length > LISTED ? ` and ${candidates.length - LISTED} more` : "")
}

/** Finds what a person means by an id, a name as the tree shows it, or the start or end of an id. */
export function lookUp<A extends Named>(query: string, candidates: ReadonlyArray<A>): A | undefined {
  const shown = (name: string | null) => safeLine(name ?? "")
  const fromBestToWorst: ReadonlyArray<(candidate: Named) => boolean> = [
    ({ id }) => id === query,
    ({ name }) => shown(name) === query,
    ({ name }) => query.endsWith("…") && shown(name).startsWith(query.slice(0, -1)),
    ({ id }) => id.startsWith(query) || id.endsWith(query),
  ]
  for (const matches of fromBestToWorst) {
    const found = candidates.filter(matches)
    if (found.length > 1) throw new CommandFailure(`"${query}" matches ${found.length} subagents: ${describe(found)}.`)
    if (found.length === 1) return found[0]
  }
  return undefined
}

export const noMatch = (query: string, subagents: ReadonlyArray<Named>, place: string) =>
  new CommandFailure(
    `No subagent matches "${query}"; ${place} has ${subagents.length === 0 ? "none" : describe(subagents)}.`,
  )

export function findChild(query: string, subagents: ReadonlyArray<Subagent>, place: string): Subagent {
  const found = lookUp(query, subagents)
  if (found === undefined) throw noMatch(query, subagents, place)
  return found
}

export const HOST_GONE = { symbol: "◌", colour: "magenta", status: "host gone", detail: "its host is gone" } as const

/** How a child is said to stand. What a gone host left open is not at work, whatever its record says. */
export const standingOf = (subagent: Subagent, isHostGone: boolean) =>
  isHostGone && isOpen(subagent.status)
    ? HOST_GONE
    : { ...STATUSES[subagent.status], status: statusText(subagent), detail: detailOf(subagent) }

/** Which child a page is about. */
export const heading = (subagent: Subagent, { paint }: Style) =>
  `${paint("bold", nameOf(subagent))} ${paint("dim", safeLine(`${subagent.provider} ${subagent.id}`))}`

function earlierRunLine(earlier: EarlierRun, style: Style): string {
  const { run, status, stoppedBy, result, error, startedAt, endedAt } = earlier
  const { symbol, colour } = STATUSES[status]
  const parts = [
    `run ${run}`,
    !wasLost(earlier) &&
      startedAt !== null &&
      endedAt !== null &&
      endedAt >= startedAt &&
      formatDuration(endedAt - startedAt),
    stoppedBy && STOPPED[stoppedBy],
    safeLine((status === "completed" ? result : (error ?? result)) ?? ""),
  ]
  return fit([[`${symbol} ${status}`, colour], [`  ${parts.filter(Boolean).join(" · ")}`]], style)
}

/** Only what is known. */
function factsOf(subagent: Subagent): Array<ColouredText> {
  const { model, effort, usage, contextTokens, contextWindow, stoppedBy, phase, cwd, outputFile, summary } = subagent
  const { inputTokens, outputTokens, cacheWriteTokens, reasoningTokens, complete } = usage
  const facts = [
    model,
    effort && `${effort} effort`,
    inputTokens + outputTokens > 0 &&
      `${formatTokens(inputTokens, complete)} tokens in, ${formatTokens(outputTokens, complete)} out`,
    usage.unsplitTokens && `${formatTokens(usage.unsplitTokens, complete)} tokens not split into in and out`,
    cacheWriteTokens && `${formatTokens(cacheWriteTokens, complete)} written to cache`,
    reasoningTokens && `${formatTokens(reasoningTokens, complete)} of reasoning`,
    formatCost(costOfChild(subagent)) || noPriceFor(subagent.unpricedModels),
    contextTokens && contextWindow && `context ${formatCount(contextTokens)} of ${formatCount(contextWindow)}`,
    stoppedBy && STOPPED[stoppedBy],
    phase && `phase ${phase}`,
    cwd && `in ${cwd}`,
    outputFile && `output in ${outputFile}`,
    summary,
  ]
  return facts.flatMap((fact): Array<ColouredText> => (fact ? [[safeLine(fact), "dim"]] : []))
}

/** How its earlier runs ended, where it stands now, and what else is known of it. */
export function* renderOutcome(subagent: Subagent, style: Style, isHostGone = false): Generator<string> {
  for (const earlier of subagent.earlierRuns) yield earlierRunLine(earlier, style)
  const { symbol, colour, status, detail } = standingOf(subagent, isHostGone)
  yield `${style.paint(colour, `${symbol} ${status}`)}  ${detail}`.trimEnd()
  yield* flow(factsOf(subagent), " · ", style)
}
