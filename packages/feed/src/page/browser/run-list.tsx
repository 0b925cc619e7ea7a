// Each run of a child. Its record has the texts of the first and the latest runs, and the feed has their waits.

import { type EarlierRun, isOpen, type Subagent } from "@agent-rollcall/core"
import { type Ending, endOfWork, formatDuration, WAITS, wasLost, whyItEnded } from "../../display.ts"
import { KEPT_SPANS, type Run } from "../../runs.ts"
import type { Scale } from "../scale.ts"
import { HostGone } from "./notices.tsx"
import { Badge, counted, LongText, Section } from "./parts.tsx"

interface Told extends Ending, Partial<Pick<EarlierRun, "result" | "startedAt" | "endedAt">> {
  readonly run: number
  readonly error?: string | null | undefined
  readonly bar?: Run | undefined
}

function runsOf(subagent: Subagent, bars: ReadonlyArray<Run>): ReadonlyArray<Told> {
  const byNumber = new Map<number, Told>(bars.map((bar) => [bar.run, { ...bar, bar }]))
  const { run, status, cause, stoppedBy, runStartedAt } = subagent
  const current = { run, status, cause, stoppedBy, startedAt: runStartedAt, endedAt: endOfWork(subagent) }
  const earlier = subagent.earlierRuns.map((each) => (wasLost(each) ? { ...each, endedAt: null } : each))
  for (const each of [...earlier, current]) {
    byNumber.set(each.run, { ...each, bar: byNumber.get(each.run)?.bar })
  }
  const all = [...byNumber.values()].sort((a, b) => a.run - b.run)
  // With a gap after it, the first run would read as the one before the next.
  const gap = all.findLastIndex((each, index) => index > 0 && each.run !== (all[index - 1]?.run ?? 0) + 1)
  return all.slice(Math.max(0, gap)).slice(-KEPT_SPANS)
}

const shown = (milliseconds: number | null) => (milliseconds === null ? "" : formatDuration(Math.max(0, milliseconds)))

interface RunListProps {
  readonly subagent: Subagent
  readonly bars: ReadonlyArray<Run>
  readonly scale: Scale
  readonly isHostGone: boolean
}

export function RunList({ subagent, bars, scale, isHostGone }: RunListProps) {
  const runs = runsOf(subagent, bars)
  const omitted = (runs[0]?.run ?? 1) - 1
  const timeOfRun = ({ startedAt, endedAt, bar }: Told) => {
    const from = startedAt ? { seq: 0, at: startedAt } : bar?.from
    return startedAt && endedAt ? endedAt - startedAt : from && bar ? scale.duration({ from, to: bar.to }) : null
  }
  return (
    <Section title="Runs">
      {omitted > 0 && <p class="note">Not shown: {counted(omitted, "earlier run")}. Its time counts them all.</p>}
      <ol class="runs">
        {runs.map((told) => {
          const { run, status, error, result, bar } = told
          const isCurrent = run === subagent.run
          return (
            <li key={run}>
              Run {run}{" "}
              {isOpen(status) && isHostGone ? (
                <HostGone />
              ) : (
                <Badge
                  status={status}
                  inferred={isCurrent ? subagent.inferred : bar?.status === status && bar.inferred}
                />
              )}{" "}
              {shown(timeOfRun(told))}
              {runs.length > 1 && <p class="note">{whyItEnded(told)}</p>}
              {error && <LongText text={error} kind="error" />}
              {result && <LongText text={result} />}
              {bar?.earlierWaits && <p class="note">Not shown: {counted(bar.earlierWaits, "earlier wait")}.</p>}
              {bar?.waits.map((wait) => (
                <p class="note">
                  Wait: {WAITS[wait.reason]} {shown(scale.duration(wait))}
                </p>
              ))}
            </li>
          )
        })}
      </ol>
    </Section>
  )
}
